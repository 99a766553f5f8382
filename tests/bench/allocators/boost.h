/* SPDX-License-Identifier: MIT */
/* These three are in boost.cc. */
void heap_open(size_t limit);
void *segment_allocate(size_t size);
void segment_release(void *memory);

#define ALLOCATE segment_allocate
#define RELEASE segment_release
#include "manual.h"
