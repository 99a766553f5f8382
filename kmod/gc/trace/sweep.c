// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/holes.h"
#include "gc/heap/space.h"
#include "gc/trace/evacuate.h"
#include "gc/trace/shade.h"
#include "gc/trace/sweep.h"

static void keep(struct shmgc_gc *gc, struct shmgc_region *region, u32 live)
{
	gc->stats.reclaimed_bytes += (region->live - min(live, region->live)) * SHMGC_WORD_SIZE;
	shmgc_space_set_live(gc, region, live);
	if (live)
		return;
	shmgc_evacuate_drop(gc, region);
	shmgc_shade_forgive(region);
	shmgc_space_free(gc, region);
}

/* All of its regions at once, since only the first says whether it lives. */
static void sweep_large(struct shmgc_gc *gc, struct shmgc_region *head)
{
	long count = shmgc_large_regions(gc, head), i;
	size_t first = shmgc_table_index(&gc->regions, head->address);
	bool lives = head->trace.bits[0];
	struct shmgc_region *region;

	head->trace.bits[0] = 0;
	for (i = 0; i < count; i++) {
		region = shmgc_region_number(gc, first + i);
		region->trace.sweeps = gc->space->sweeps;
		keep(gc, region, lives ? region->live : 0);
	}
}

static void sweep_small(struct shmgc_gc *gc, struct shmgc_region *region)
{
	bool is_old = region->state == SHMGC_REGION_OLD;
	u32 live = 0, block;
	u64 traced;

	shmgc_for_each_block(block, 0, region->floor) {
		traced = region->trace.bits[block];
		region->trace.bits[block] = 0;
		region->blocks[block].starts &= traced | ~shmgc_old_words(gc, region, block);
		if (is_old)
			region->blocks[block].live = traced;
		live += hweight64(traced);
	}
	region->trace.sweeps = gc->space->sweeps;

	/* One that lends buffers counts its dead objects' room as live until the next trace. */
	if (!is_old)
		return;
	shmgc_holes_withdraw(gc, region);
	keep(gc, region, live);
	if (shmgc_table_get(&gc->ages, region->address) == SHMGC_AGE_OLD)
		shmgc_holes_offer(gc, region);
}

/* Takes any region that has old objects. Needs the gate, or is for the start of a cycle. */
void shmgc_trace_sweep(struct shmgc_gc *gc, struct shmgc_region *region)
{
	if (!shmgc_region_unswept(gc, region))
		return;
	if (region->head)
		sweep_large(gc, region->head);
	else
		sweep_small(gc, region);
}
