/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_DEBUG_CHECK_H
#define SHMGC_DEBUG_CHECK_H

#include <shmgc.h>

/* Installs the handlers of faults and of exit, if the mode is on. Call it without a lock. */
void shmgc__check_prepare(void);
/* Reads SHMGC_DEBUG and sets heap->checker, before the heap is attached. Can fail. */
int shmgc__check_init(shmgc_heap *heap);

#endif /* SHMGC_DEBUG_CHECK_H */
