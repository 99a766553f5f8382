// SPDX-License-Identifier: MIT
/* The C library's open(), close() and read() are cancellation points, so these go around it. */
#include <errno.h>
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
	case SHMGC_IOC_FIND_CLIENT:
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

/* Takes a free range of addresses, with a mapping that is not locked and has no memory. */
static bool claim_range(void *address, size_t size)
{
	size_t page = getpagesize();
	void *start = mmap(address, page, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (start == MAP_FAILED)
		return false;
	/* Sanitizers make the C library's munlock() do nothing. */
	if (start == address && !syscall(SYS_munlock, start, page) &&
	    mremap(start, page, size, 0) == address)
		return true;
	munmap(start, page);
	return false;
}

/*
 * After mlockall(MCL_FUTURE), mmap() checks the whole size against RLIMIT_MEMLOCK, although the
 * module's mappings are never counted as locked. mremap() checks only mappings that are. It cannot
 * refuse to replace another mapping, so the addresses are claimed first.
 */
static void *map_by_placeholder(void *address, size_t size, int protection, int flags, int fd,
				off_t offset)
{
	size_t page = getpagesize();
	void *placeholder = mmap(NULL, page, protection, MAP_SHARED, fd, offset);
	bool replaces = flags & MAP_FIXED;

	if (placeholder == MAP_FAILED) {
		errno = EAGAIN; /* an older module says EINVAL, but the cause is still the limit */
		return MAP_FAILED;
	}
	if (replaces || claim_range(address, size)) {
		if (mremap(placeholder, page, size, MREMAP_MAYMOVE | MREMAP_FIXED, address) ==
		    address)
			return address;
		if (!replaces)
			munmap(address, size);
	}
	munmap(placeholder, page);
	return MAP_FAILED;
}

void *shmgc__sys_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *mapped = mmap(address, size, protection, flags, fd, offset);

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
