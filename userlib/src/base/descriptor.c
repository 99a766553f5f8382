// SPDX-License-Identifier: MIT
/*
 * Telling whether a number still stands for a descriptor of the library's.
 *
 * Inode numbers cannot tell, since the kernel gives most anonymous files the same one. Instead the
 * library marks each open file that it keeps, and a table says which of its descriptors had each
 * number last. A file of the program's lacks the mark, and a later one of the library's has another
 * serial number in the table. That takes one system call, of the cheapest kind.
 */
#include <errno.h>
#include <fcntl.h>

#include "base/descriptor.h"
#include "base/pages.h"
#include "sys.h"

/*
 * The mark is the file's F_SETSIG signal. It is never sent, since the file has no owner and no
 * O_ASYNC. This is the kernel's first real-time signal. glibc and musl reserve it for themselves, so
 * no program sets it on a file.
 */
#define MARK 32

/* Level n has the serial numbers for descriptors 2^n to 2^(n+1) - 1. It is made when needed. */
static uint32_t *levels[31];
static uint32_t last_serial;

static unsigned int level_of(int number)
{
	return 31 - __builtin_clz(number | 1);
}

/* The number's entry in the table, or NULL if its level has not been made. */
static uint32_t *entry_of(int number)
{
	unsigned int level = level_of(number);
	uint32_t *entries = __atomic_load_n(&levels[level], __ATOMIC_ACQUIRE);

	return entries ? &entries[number & ((1U << level) - 1)] : NULL;
}

static uint32_t *make_entry(int number)
{
	unsigned int level = level_of(number);
	size_t size = sizeof(uint32_t) << level;
	uint32_t *entries, *none = NULL;

	if (!entry_of(number)) {
		entries = shmgc__pages_alloc(size);
		if (!__atomic_compare_exchange_n(&levels[level], &none, entries, false,
						 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			shmgc__pages_free(entries, size);
	}
	return entry_of(number);
}

static struct shmgc__fd load(const struct shmgc__fd *fd)
{
	struct shmgc__fd copy;

	__atomic_load(fd, &copy, __ATOMIC_ACQUIRE);
	return copy;
}

static bool is_latest(struct shmgc__fd fd)
{
	return fd.serial && __atomic_load_n(entry_of(fd.number), __ATOMIC_ACQUIRE) == fd.serial;
}

/* A new descriptor enters the table before it gets the mark, so the mark is read first. */
static bool is_ours(struct shmgc__fd fd)
{
	return fd.serial && fcntl(fd.number, F_GETSIG) == MARK && is_latest(fd);
}

static void replace(struct shmgc__fd *fd, struct shmgc__fd next)
{
	struct shmgc__fd old;
	int saved = errno;

	__atomic_exchange(fd, &next, &old, __ATOMIC_ACQ_REL);
	if (is_ours(old))
		shmgc__sys_close(old.number);
	errno = saved;
}

int shmgc__fd_keep(struct shmgc__fd *fd, int number)
{
	uint32_t serial = __atomic_add_fetch(&last_serial, 2, __ATOMIC_RELAXED) | 1;
	uint32_t *entry = number < 0 ? NULL : make_entry(number);

	if (entry)
		__atomic_store_n(entry, serial, __ATOMIC_RELEASE);
	if (!entry || fcntl(number, F_SETSIG, MARK)) {
		shmgc__close_number(number);
		return -1;
	}
	replace(fd, (struct shmgc__fd){ number, serial });
	return 0;
}

static int fail_lost(void)
{
	errno = EBADF;
	return -1;
}

int shmgc__fd_number(const struct shmgc__fd *fd)
{
	struct shmgc__fd copy = load(fd);

	return is_ours(copy) ? copy.number : fail_lost();
}

int shmgc__fd_argument(const struct shmgc__fd *fd)
{
	struct shmgc__fd copy = load(fd);

	return is_latest(copy) ? copy.number : fail_lost();
}

void shmgc__fd_close(struct shmgc__fd *fd)
{
	replace(fd, (struct shmgc__fd){});
}

int shmgc__ioctl_once(const struct shmgc__fd *fd, unsigned long request, void *argument)
{
	int number = shmgc__fd_number(fd);

	return number < 0 ? -1 : shmgc__sys_ioctl(number, request, argument);
}

int shmgc__ioctl(const struct shmgc__fd *fd, unsigned long request, void *argument)
{
	int saved = errno, result;

	while ((result = shmgc__ioctl_once(fd, request, argument)) < 0 && errno == EINTR)
		errno = saved;
	return result;
}

int shmgc__ioctl_number(int number, unsigned long request, void *argument)
{
	int saved = errno, result;

	while ((result = shmgc__sys_ioctl(number, request, argument)) < 0 && errno == EINTR)
		errno = saved;
	return result;
}

void shmgc__close_number(int number)
{
	int saved = errno;

	if (number >= 0)
		shmgc__sys_close(number);
	errno = saved;
}
