/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_DEBUG_RACES_H
#define SHMGC_DEBUG_RACES_H

#include <shmgc.h>

/* Under ThreadSanitizer, sets heap->checker unless it has one. Call it before attaching. */
int shmgc__races_init(shmgc_heap *heap);

#endif /* SHMGC_DEBUG_RACES_H */
