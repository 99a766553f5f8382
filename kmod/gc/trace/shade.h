/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Setting trace bits, and owing cards. What takes a tracer is for that tracer, with the gate's
 * pass. The rest is for a cycle, or needs the pass for writing.
 */
#ifndef _SHMGC_GC_TRACE_SHADE_H
#define _SHMGC_GC_TRACE_SHADE_H

#include "gc/mutator/roots.h"
#include "gc/trace/state.h"

bool shmgc_shade_step(struct shmgc_tracer *tracer, bool alone);
void shmgc_shade_batch(struct shmgc_tracer *tracer, const u64 *refs, unsigned int count);

void shmgc_shade_frozen(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_shade_spare(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_shade_roots(struct shmgc_gc *gc, const struct shmgc_root_run *run);
void shmgc_shade_promoted(struct shmgc_gc *gc, struct shmgc_region *region, u32 first, u32 end,
			  bool is_dense);
void shmgc_shade_owe(struct shmgc_gc *gc, struct shmgc_region *region, const u64 *map);
void shmgc_shade_forgive(struct shmgc_region *region);

#endif /* _SHMGC_GC_TRACE_SHADE_H */
