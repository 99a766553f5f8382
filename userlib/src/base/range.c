// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/range.h"

static bool reserve(void *address, size_t size)
{
	void *start = mmap(address, size, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
			   0);

	/* Sanitizers and emulators may take the address as a hint. */
	if (start != address && start != MAP_FAILED) {
		munmap(start, size);
		errno = EEXIST;
	}
	return start == address;
}

/* Takes a free range of addresses, with a mapping that has no memory. */
static bool claim(void *address, size_t size)
{
	size_t page = getpagesize();

	if (reserve(address, size))
		return true;
	if (errno != EAGAIN || !reserve(address, page))
		return false;
	/* Sanitizers make the C library's munlock() do nothing. */
	if (!syscall(SYS_munlock, address, page) && mremap(address, page, size, 0) == address)
		return true;
	munmap(address, page);
	return false;
}

/* mremap() cannot refuse to replace another mapping, so the addresses are claimed first. */
void *shmgc__range_grow(void *page, void *address, size_t size, bool replace)
{
	if (replace || claim(address, size)) {
		if (mremap(page, getpagesize(), size, MREMAP_MAYMOVE | MREMAP_FIXED, address) ==
		    address)
			return address;
		if (!replace)
			munmap(address, size);
	}
	munmap(page, getpagesize());
	return MAP_FAILED;
}

bool shmgc__range_is_taken(void *address, size_t size)
{
	long start = syscall(SYS_mmap, address, size, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
			     0L);

	if (start == -1)
		return errno == EEXIST;
	syscall(SYS_munmap, start, size);
	return false;
}
