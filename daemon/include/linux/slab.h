/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_SLAB_H
#define HOST_LINUX_SLAB_H

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <linux/gfp.h>

/* Aligned to a cache line, as the kernel's larger objects are. */
static inline void *kzalloc(size_t size, int flags)
{
	void *memory;

	return posix_memalign(&memory, 64, size) ? NULL : memset(memory, 0, size);
}

/* One call commits a large allocation faster than a fault on each of its pages does. */
static inline void *kvzalloc(size_t size, int flags)
{
	char *memory;
	size_t skip;

	if (size < 16 * HOST_PAGE_SIZE)
		return kzalloc(size, flags);
	if (posix_memalign((void **)&memory, 64, size))
		return NULL;
	skip = -(unsigned long)memory % HOST_PAGE_SIZE;
	madvise(memory + skip, size - skip, MADV_POPULATE_WRITE);
	return memset(memory, 0, size);
}

#define cpu_to_node(cpu) ((void)(cpu), 0)
#define kzalloc_node(size, flags, node) ((void)(node), kzalloc(size, flags))
#define kfree(memory) free(memory)
#define kvcalloc(count, size, flags) ((void)(flags), calloc(count, size))
#define kvfree(memory) free(memory)

#endif /* HOST_LINUX_SLAB_H */
