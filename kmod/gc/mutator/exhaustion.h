/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Failing at once in a heap that is known to be full.
 *
 * A thorough cycle stops every thread for as long as it takes to compact the heap. Once
 * one has left too little room for somebody, the next can find more only if a reference
 * has been dropped. Most drops leave a trace: a dirty card on an old object, a changed root
 * or handle, an anchor or a straggler that has gone. While there is none, allocations that
 * need more than that cycle found fail without another.
 *
 * Other clients' handles are not looked at, since busy readers drop some all the time. So
 * the finding also expires, after a multiple of the cycle's pause.
 *
 * All of it needs the GC lock.
 */
#ifndef _SHMGC_GC_EXHAUSTION_H
#define _SHMGC_GC_EXHAUSTION_H

#include "gc/heap/heap.h"

enum shmgc_exhaustion_state {
	SHMGC_EXHAUSTION_UNKNOWN,
	SHMGC_EXHAUSTION_MEASURED, /* the last cycle was a thorough one */
	SHMGC_EXHAUSTION_CONFIRMED, /* and an allocation has failed for good since */
};

/**
 * struct shmgc_exhaustion - how the last cycle left the heap; sizes are in regions
 * @state: whether the rest means anything
 * @expires: when it no longer does
 * @room: under the limit
 * @free: committed and not in use
 * @roots: the signature of the roots and anchors
 */
struct shmgc_exhaustion {
	enum shmgc_exhaustion_state state;
	u64 expires;
	long room;
	long free;
	u64 roots;
};

void shmgc_exhaustion_measure(struct shmgc_gc *gc, u64 pause_ns);
void shmgc_exhaustion_confirm(struct shmgc_gc *gc);
void shmgc_exhaustion_forget(struct shmgc_gc *gc);
int shmgc_exhaustion_error(struct shmgc_mutator *mutator, u64 bytes, u32 flags, int err);

#endif /* _SHMGC_GC_EXHAUSTION_H */
