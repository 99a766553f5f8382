/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Setting trace bits, and owing cards. It is for the tracer, with the gate's pass or behind
 * the gate, and for a cycle.
 */
#ifndef _SHMGC_GC_TRACE_SHADE_H
#define _SHMGC_GC_TRACE_SHADE_H

#include "gc/mutator/roots.h"
#include "gc/trace/state.h"

bool shmgc_shade_step(struct shmgc_gc *gc);
void shmgc_shade_roots(struct shmgc_gc *gc, const struct shmgc_root_run *run);
void shmgc_shade_promoted(struct shmgc_gc *gc, struct shmgc_region *region, u32 first, u32 end,
			  bool is_dense);
void shmgc_shade_queue(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_shade_owe_dirty(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_shade_forgive(struct shmgc_region *region);

#endif /* _SHMGC_GC_TRACE_SHADE_H */
