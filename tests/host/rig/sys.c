// SPDX-License-Identifier: MIT
/*
 * The native rig: the module's source and the library in one process, which trusts itself. This
 * takes the place of the library's sys.c and of the daemon's server. A descriptor is an eventfd,
 * for the sake of its number.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/cred.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "base/arena.h"
#include "core/client.h"
#include "files/mapping.h"
#include "userlib/src/sys.h"

#define DESCRIPTORS 4096
/* ThreadSanitizer leaves a program little more. */
#define ARENA_SIZE (512ULL * SZ_1G)

static struct file *files[DESCRIPTORS];

static int with_errno(long result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

/* SHMGC_RIG_NAME sets the parameter NAME. */
static void set_parameter(const struct kernel_param *param)
{
	char variable[64];
	const char *text;

	snprintf(variable, sizeof(variable), "SHMGC_RIG_%s", param->name);
	for (char *letter = variable; *letter; letter++)
		*letter = toupper(*letter);
	text = getenv(variable);
	if (text && *text && param->ops->set(text, param)) {
		pr_err("%s cannot be \"%s\"\n", variable, text);
		exit(2);
	}
}

static void load(void)
{
	void *arena = mmap(NULL, ARENA_SIZE + BIT(SHMGC_ARENA_SHIFT), PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	shmgc_arena_base = ALIGN((unsigned long)arena, BIT(SHMGC_ARENA_SHIFT));
	shmgc_arena_size = ARENA_SIZE;
	for (const struct kernel_param *param = host_params; param; param = param->next)
		set_parameter(param);
	if (arena == MAP_FAILED || host_module_init()) {
		pr_err("cannot start the native rig\n");
		exit(2);
	}
}

static void put_task(void *task)
{
	current = NULL;
	put_task_struct(task);
}

static pthread_key_t task_key;

static void start(void)
{
	WARN_ON_ONCE(pthread_key_create(&task_key, put_task));
	load();
}

/* Makes the calling thread the current task. It counts as root, so no quota applies. */
static void enter(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (current)
		return;
	pthread_once(&once, start);
	current = host_task_get(getpid(), 0, gettid(), gettid());
	WARN_ON_ONCE(!current || pthread_setspecific(task_key, current));
}

/* What the module asks of its caller */

unsigned long copy_from_user(void *to, const void __user *from, unsigned long size)
{
	memcpy(to, from, size);
	return 0;
}

unsigned long copy_to_user(void __user *to, const void *from, unsigned long size)
{
	return copy_from_user(to, from, size);
}

struct file *fget(unsigned int fd)
{
	/* Pairs with the exchange in fd_install(). */
	struct file *file = fd < DESCRIPTORS ? smp_load_acquire(&files[fd]) : NULL;

	return file ? get_file(file) : NULL;
}

int get_unused_fd_flags(unsigned int flags)
{
	int fd = eventfd(0, EFD_CLOEXEC);

	if (fd >= DESCRIPTORS)
		close(fd);
	return fd < 0 || fd >= DESCRIPTORS ? -EMFILE : fd;
}

/* The program closes exported descriptors itself, and reuse is the first sign of that. */
void fd_install(unsigned int fd, struct file *file)
{
	struct file *old = xchg(&files[fd], file);

	if (old)
		fput(old);
}

bool in_egroup_p(kgid_t gid)
{
	return gid == current_egid();
}

bool signal_pending(struct task_struct *task)
{
	return false;
}

bool fatal_signal_pending(struct task_struct *task)
{
	return false;
}

int host_sleep(wait_queue_head_t *queue, u32 wakes, u64 deadline, enum host_sleep_kind kind)
{
	return host_sleep_soundly(queue, wakes, deadline);
}

int shmgc_mapping_mmap(struct file *file, struct vm_area_struct *vma)
{
	return -ENODEV;
}

struct file *shmgc_mapping_find_file(struct shmgc_heap *heap)
{
	return ERR_PTR(-EOPNOTSUPP);
}

/* What the library asks of its host */

const char *shmgc__sys_daemon(void)
{
	return NULL;
}

int shmgc__sys_open_device(void)
{
	struct file *file;
	int fd;

	enter();
	file = host_open_device();
	if (IS_ERR(file))
		return with_errno(PTR_ERR(file));
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return with_errno(fd);
}

/* A clone would share its parent's pages, and checking and watching need faults and polls. */
static bool is_possible(unsigned long request, const struct shmgc_ioc_flags *argument)
{
	return request != SHMGC_IOC_CLONE && request != SHMGC_IOC_CLONE_FOR &&
	       request != SHMGC_IOC_ROOT_WATCH &&
	       !(request == SHMGC_IOC_ATTACH && (argument->flags & SHMGC_ATTACH_CHECK));
}

int shmgc__sys_ioctl(int fd, unsigned long request, void *argument)
{
	struct file *file = fget(fd);
	int saved = errno;
	long result = -EOPNOTSUPP;

	if (!file)
		return with_errno(-EBADF);
	enter();
	if (is_possible(request, argument))
		result = file->f_op->unlocked_ioctl(file, request, (uintptr_t)argument);
	fput(file);
	errno = saved;
	return with_errno(result);
}

/* The memory is there already, and writable even for a read-only client. */
void *shmgc__sys_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	struct shmgc_client *client = files[fd]->private_data;

	enter();
	mutex_lock(&client->lock);
	if (!client->mm)
		shmgc_client_bind_locked(client, current->mm);
	mutex_unlock(&client->lock);
	return address;
}

/* The client ends when its descriptor is closed. */
int shmgc__sys_munmap(void *address, size_t size)
{
	return 0;
}

int shmgc__sys_close(int fd)
{
	fd_install(fd, NULL);
	return close(fd);
}

ssize_t shmgc__sys_read(int fd, void *buffer, size_t size)
{
	return with_errno(-EOPNOTSUPP);
}

int shmgc__sys_poll(int fd, short events, uint64_t deadline)
{
	return with_errno(-EOPNOTSUPP);
}
