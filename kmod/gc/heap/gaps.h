/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Buffers between the objects of regions that pins have kept from being compacted. A gap is a
 * run of granules with no live object. Without them, each small pin would take a region's worth
 * of room from allocation, since only survivors go into holes.
 *
 * A lender's live bits stay exact, so nothing slides into it. What is made in a gap is young
 * although it lies below the floor, and stays where it is. All of it needs the GC lock.
 */
#ifndef _SHMGC_GC_GAPS_H
#define _SHMGC_GC_GAPS_H

#include "gc/heap/heap.h"
#include "gc/heap/region.h"

/* The words of @region from @start up to @end. */
struct shmgc_buffer {
	struct shmgc_region *region;
	u32 start;
	u32 end;
};

void shmgc_gaps_offer(struct shmgc_gc *gc, struct shmgc_region *region);
bool shmgc_gaps_cut(struct shmgc_gc *gc, u32 least, u32 wanted, long room,
		    struct shmgc_buffer *buffer);

#endif /* _SHMGC_GC_GAPS_H */
