/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_SLAB_H
#define HOST_LINUX_SLAB_H

#include <stdlib.h>

#define GFP_KERNEL 0

#define kvcalloc(count, size, flags) ((void)(flags), calloc(count, size))
#define kvfree(memory) free(memory)

#endif /* HOST_LINUX_SLAB_H */
