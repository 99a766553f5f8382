/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Emptying sparse regions, a few in each young cycle.
 *
 * A trace chooses its candidates before it marks, and remembers each card on which it finds
 * a reference into one. To evacuate a candidate, a cycle scans those cards and treats the
 * region as young. A candidate is dropped if a root, a handle or an anchor leads into it, or
 * more cards than it has itself, which bounds the work.
 */
#ifndef _SHMGC_GC_TRACE_EVACUATE_H
#define _SHMGC_GC_TRACE_EVACUATE_H

#include "gc/trace/state.h"

void shmgc_evacuate_consider(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_evacuate_remember(struct shmgc_gc *gc, struct shmgc_region *region, u64 place);
void shmgc_evacuate_drop(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_evacuate_give_up_some(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_TRACE_EVACUATE_H */
