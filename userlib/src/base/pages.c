// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/mman.h>

#include "base/pages.h"

void *shmgc__pages_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory != MAP_FAILED)
		return memory;
	errno = ENOMEM; /* the limit of locked memory gives EAGAIN */
	return NULL;
}

void shmgc__pages_free(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}
