// SPDX-License-Identifier: MIT
/* The C library's open(), close() and read() are cancellation points, so these go around it. */
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <shmgc.h>

#include "base/standard.h"
#include "sys.h"

int shmgc__sys_open_device(void)
{
	return shmgc__avoid_standard_fds(
		syscall(SYS_openat, AT_FDCWD, SHMGC_DEVICE, O_RDWR | O_CLOEXEC));
}

static bool gives_descriptor(unsigned long request, const void *argument)
{
	switch (request) {
	case SHMGC_IOC_OPEN:
	case SHMGC_IOC_TICKET_OPEN:
	case SHMGC_IOC_REOPEN:
	case SHMGC_IOC_ATTACH:
	case SHMGC_IOC_CLONE:
	case SHMGC_IOC_ROOT_WATCH:
	case SHMGC_IOC_CHANNEL_OPEN:
		return true;
	case SHMGC_IOC_ENDPOINT:
		return ((const struct shmgc_ioc_endpoint *)argument)->action == SHMGC_ENDPOINT_COPY;
	default:
		return false;
	}
}

int shmgc__sys_ioctl(int fd, unsigned long request, void *argument)
{
	int result = ioctl(fd, request, argument);

	return gives_descriptor(request, argument) ? shmgc__avoid_standard_fds(result) : result;
}

void *shmgc__sys_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return mmap(address, size, protection, flags, fd, offset);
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
	return syscall(SYS_read, fd, buffer, size);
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
