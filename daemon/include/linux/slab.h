/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_SLAB_H
#define HOST_LINUX_SLAB_H

#include <stdlib.h>
#include <string.h>

#include <linux/gfp.h>

/* Aligned to a cache line, as the kernel's larger objects are. */
static inline void *kzalloc(size_t size, int flags)
{
	void *memory;

	return posix_memalign(&memory, 64, size) ? NULL : memset(memory, 0, size);
}

#define cpu_to_node(cpu) ((void)(cpu), 0)
#define kzalloc_node(size, flags, node) ((void)(node), kzalloc(size, flags))
#define kfree(memory) free(memory)
#define kvcalloc(count, size, flags) ((void)(flags), calloc(count, size))
#define kvzalloc kzalloc
#define kvfree(memory) free(memory)

#endif /* HOST_LINUX_SLAB_H */
