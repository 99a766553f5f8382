/* SPDX-License-Identifier: MIT */
#define ALLOCATE malloc
#define RELEASE free
#include "manual.h"

static inline void heap_open(size_t limit)
{
}
