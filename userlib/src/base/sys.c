// SPDX-License-Identifier: MIT
/*
 * Each call goes to the module, or to shmgcd if SHMGC_SOCKET is set. The C library's open(),
 * close() and read() are cancellation points, so these go around it.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <shmgc.h>

#include "base/link.h"
#include "base/range.h"
#include "base/remote.h"
#include "base/standard.h"
#include "base/tools.h"
#include "sys.h"

const char *shmgc__sys_daemon(void)
{
	return shmgc__link_path();
}

int shmgc__sys_open_device(void)
{
	int fd = shmgc__sys_daemon() ?
			 shmgc__remote_open_device() :
			 syscall(SYS_openat, AT_FDCWD, SHMGC_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		shmgc__link_settle();
	return shmgc__avoid_standard_fds(fd);
}

static bool gives_descriptor(unsigned long request, const void *argument)
{
	switch (request) {
	case SHMGC_IOC_OPEN:
	case SHMGC_IOC_TICKET_OPEN:
	case SHMGC_IOC_REOPEN:
	case SHMGC_IOC_ATTACH:
	case SHMGC_IOC_FIND_CLIENT:
	case SHMGC_IOC_CLONE:
	case SHMGC_IOC_CLONE_FOR:
	case SHMGC_IOC_ROOT_WATCH:
	case SHMGC_IOC_CHANNEL_OPEN:
	case SHMGC_IOC_CLAIM_WATCH:
		return true;
	case SHMGC_IOC_ENDPOINT:
		return ((const struct shmgc_ioc_endpoint *)argument)->action == SHMGC_ENDPOINT_COPY;
	default:
		return false;
	}
}

int shmgc__sys_ioctl(int fd, unsigned long request, void *argument)
{
	int result;

	shmgc__will_publish();
	result = shmgc__sys_daemon() ? shmgc__remote_ioctl(fd, request, argument) :
				       ioctl(fd, request, argument);
	shmgc__has_observed();
	if (request & IOC_OUT)
		shmgc__has_filled(argument, _IOC_SIZE(request));

	/* A process that was given a heap descriptor need never open the device. */
	if (request == SHMGC_IOC_INFO && !result)
		shmgc__link_settle();
	return gives_descriptor(request, argument) ? shmgc__avoid_standard_fds(result) : result;
}

/* The module's mappings are never counted as locked, but mmap() refuses before it knows that. */
static void *map_by_placeholder(void *address, size_t size, int protection, int flags, int fd,
				off_t offset)
{
	void *placeholder = mmap(NULL, getpagesize(), protection, MAP_SHARED, fd, offset);

	if (placeholder != MAP_FAILED)
		return shmgc__range_grow(placeholder, address, size, flags & MAP_FIXED);
	errno = EAGAIN; /* an older module says EINVAL, but the cause is still the limit */
	return MAP_FAILED;
}

void *shmgc__sys_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *mapped;

	/* A sanitizer reserves the addresses that it forbids, and its mmap() would try address 0. */
	if (!(flags & MAP_FIXED) && shmgc__sanitizer() && shmgc__range_is_taken(address, size)) {
		errno = EEXIST;
		return MAP_FAILED;
	}
	/*
	 * Valgrind's leak check reads every mapping that is both readable and writable, holes and
	 * all. To the processor, one that is only writable can be read as well.
	 */
	if (shmgc__under_valgrind() && (protection & PROT_WRITE))
		protection = PROT_WRITE;
	if (shmgc__sys_daemon())
		return shmgc__remote_mmap(address, size, protection, flags, fd);
	mapped = mmap(address, size, protection, flags, fd, offset);
	if (mapped != MAP_FAILED || errno != EAGAIN)
		return mapped;
	return map_by_placeholder(address, size, protection, flags, fd, offset);
}

int shmgc__sys_munmap(void *address, size_t size)
{
	return munmap(address, size);
}

int shmgc__sys_close(int fd)
{
	return syscall(SYS_close, fd);
}

ssize_t shmgc__sys_read(int fd, void *buffer, size_t size)
{
	ssize_t result = shmgc__sys_daemon() ? shmgc__remote_read(fd, buffer, size) :
					       syscall(SYS_read, fd, buffer, size);

	shmgc__has_observed();
	shmgc__has_filled(buffer, result > 0 ? result : 0);
	return result;
}

int shmgc__sys_poll(int fd, short events, uint64_t deadline)
{
	uint64_t now = shmgc_deadline_after(0), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { .tv_sec = left / 1000000000, .tv_nsec = left % 1000000000 };
	struct pollfd entry = { .fd = fd, .events = events };

	if (ppoll(&entry, 1, deadline == SHMGC_FOREVER ? NULL : &timeout, NULL) < 0)
		return -1;
	return entry.revents;
}
