// SPDX-License-Identifier: MIT
/*
 * Takes the place of the daemon's memfds. The collector and the program use the same addresses, so
 * that ThreadSanitizer sees their races, and memory that is not committed faults.
 */
#include <sys/mman.h>

#include "host/memory.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED)

/* sys.c has reserved the whole arena. */
int shmgc_memory_create(struct shmgc_memory *memory, u64 address, u64 size)
{
	*memory = (struct shmgc_memory){ address, size, (void *)address, -1 };
	return 0;
}

void shmgc_memory_destroy(struct shmgc_memory *memory)
{
	shmgc_memory_decommit(memory, memory->address, memory->size);
}

int shmgc_memory_commit(struct shmgc_memory *memory, u64 address, size_t size)
{
	void *mapped = mmap((void *)address, size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_POPULATE,
			    -1, 0);

	return mapped == MAP_FAILED ? -ENOMEM : 0;
}

void shmgc_memory_decommit(struct shmgc_memory *memory, u64 address, size_t size)
{
	(void)mmap((void *)address, size, PROT_NONE, ANONYMOUS, -1, 0);
}
