/* SPDX-License-Identifier: MIT */
#include <mimalloc.h>

#define ALLOCATE mi_malloc_small
#define RELEASE mi_free
#include "manual.h"

static inline void heap_open(size_t limit)
{
}
