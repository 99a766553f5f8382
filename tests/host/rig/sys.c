// SPDX-License-Identifier: MIT
/* Takes the place of the library's sys.c. A descriptor is an eventfd, for the sake of its number. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "rig.h"
#include "userlib/src/sys.h"

#define DESCRIPTORS 4096

/* Without a heap, it is the device. */
static struct descriptor {
	bool open;
	bool writable;
	struct rig_heap *heap;
	struct rig_client *client;
} descriptors[DESCRIPTORS];

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(named_heaps);

static int with_errno(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

static void release(struct descriptor descriptor)
{
	if (descriptor.client)
		rig_client_destroy(descriptor.client);
	if (descriptor.heap && !--descriptor.heap->users)
		rig_heap_destroy(descriptor.heap);
}

static int install(struct descriptor descriptor)
{
	int fd = eventfd(0, EFD_CLOEXEC);

	descriptor.open = true;
	if (descriptor.heap)
		descriptor.heap->users++;
	if (fd < 0 || fd >= DESCRIPTORS) {
		close(fd);
		release(descriptor);
		return -EMFILE;
	}
	/* The program closes exported descriptors itself, and this is the first sign of it. */
	swap(descriptors[fd], descriptor);
	release(descriptor);
	return fd;
}

static struct rig_heap *find_heap(u64 id, const char *name)
{
	struct rig_heap *heap;

	list_for_each_entry(heap, &named_heaps, link) {
		if (id ? heap->params.id == id : !strcmp(heap->name, name))
			return heap;
	}
	return NULL;
}

static int open_heap(const struct shmgc_ioc_open *request)
{
	struct rig_heap *heap = find_heap(request->id, request->name);

	if (heap && (request->flags & SHMGC_OPEN_EXCLUSIVE))
		return -EEXIST;
	if (!heap && !(request->flags & SHMGC_OPEN_CREATE))
		return -ENOENT;
	if (!heap) {
		heap = rig_heap_create(request->config);
		if (IS_ERR(heap))
			return PTR_ERR(heap);
		memcpy(heap->name, request->name, sizeof(heap->name));
		heap->linked = heap->name[0];
		heap->users = heap->linked;
		if (heap->linked)
			list_add_tail(&heap->link, &named_heaps);
	}
	return install((struct descriptor){
		.heap = heap,
		.writable = !(request->flags & SHMGC_OPEN_READ_ONLY),
	});
}

static int unlink_heap(const struct shmgc_ioc_unlink *request)
{
	struct rig_heap *heap = find_heap(request->id, request->name);

	if (!heap)
		return -ENOENT;
	list_del(&heap->link);
	WRITE_ONCE(heap->linked, false);
	release((struct descriptor){ .heap = heap });
	return 0;
}

static int device_ioctl(unsigned long request, void *argument)
{
	switch (request) {
	case SHMGC_IOC_VERSION:
		*(struct shmgc_ioc_version *)argument = (struct shmgc_ioc_version){
			.abi = SHMGC_ABI_VERSION,
			.features = SHMGC_FEATURE_YOUNG_CYCLES,
		};
		return 0;
	case SHMGC_IOC_OPEN:
		return open_heap(argument);
	case SHMGC_IOC_UNLINK:
		return unlink_heap(argument);
	default:
		return -ENOTTY;
	}
}

static int derive(struct descriptor from, unsigned long request, const struct shmgc_ioc_flags *how)
{
	u32 read_only = request == SHMGC_IOC_ATTACH ? SHMGC_ATTACH_READ_ONLY : SHMGC_OPEN_READ_ONLY;

	if (how->flags & ~read_only)
		return -EOPNOTSUPP;
	if (!from.writable && !how->flags)
		return -EROFS;
	from.writable = !how->flags;
	if (request == SHMGC_IOC_ATTACH)
		from.client = rig_client_create(from.heap, !from.writable);
	return IS_ERR(from.client) ? PTR_ERR(from.client) : install(from);
}

static int dispatch(int fd, unsigned long request, void *argument)
{
	struct descriptor *descriptor;
	int result;

	if (fd < 0 || fd >= DESCRIPTORS || !descriptors[fd].open)
		return -EBADF;
	descriptor = &descriptors[fd];
	if (descriptor->client)
		return rig_client_ioctl(descriptor->client, request, argument);
	if (descriptor->heap && request != SHMGC_IOC_ATTACH && request != SHMGC_IOC_REOPEN)
		return rig_heap_ioctl(descriptor->heap, descriptor->writable, request, argument);

	pthread_mutex_lock(&table_lock);
	result = descriptor->heap ? derive(*descriptor, request, argument) :
				    device_ioctl(request, argument);
	pthread_mutex_unlock(&table_lock);
	return result;
}

int shmgc__sys_open_device(void)
{
	int fd;

	pthread_mutex_lock(&table_lock);
	fd = install((struct descriptor){});
	pthread_mutex_unlock(&table_lock);
	return with_errno(fd);
}

int shmgc__sys_ioctl(int fd, unsigned long request, void *argument)
{
	int saved = errno, result = dispatch(fd, request, argument);

	errno = saved;
	return with_errno(result);
}

/* The memory is there already, and writable even for a read-only client. */
void *shmgc__sys_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return address;
}

int shmgc__sys_munmap(void *address, size_t size)
{
	return 0;
}

int shmgc__sys_close(int fd)
{
	pthread_mutex_lock(&table_lock);
	release(descriptors[fd]);
	descriptors[fd] = (struct descriptor){};
	pthread_mutex_unlock(&table_lock);
	return close(fd);
}

/* Only watches and channels are read or polled, and the rig has neither. */
ssize_t shmgc__sys_read(int fd, void *buffer, size_t size)
{
	return with_errno(-EBADF);
}

int shmgc__sys_poll(int fd, short events, uint64_t deadline)
{
	return with_errno(-EBADF);
}
