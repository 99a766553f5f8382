// SPDX-License-Identifier: MIT
/* The C library's open(), close() and read() are cancellation points, so these go around it. */
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <shmgc.h>

#include "sys.h"

int shmgc__sys_open_device(void)
{
	return syscall(SYS_openat, AT_FDCWD, SHMGC_DEVICE, O_RDWR | O_CLOEXEC);
}

int shmgc__sys_ioctl(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument);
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
