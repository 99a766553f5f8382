// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/holes.h"
#include "gc/heap/space.h"
#include "gc/trace/evacuate.h"

/* Candidates that one cycle gives up. */
#define GIVE_UP_REGIONS 64

/* Makes the region a candidate if it is at most half full. Needs the gate. */
void shmgc_evacuate_consider(struct shmgc_gc *gc, struct shmgc_region *region)
{
	if (region->state != SHMGC_REGION_OLD || region->head || region->live > region->floor / 2)
		return;
	shmgc_space_set_aside(gc, region);
	shmgc_table_set(&gc->ages, region->address, SHMGC_AGE_CANDIDATE);
	region->trace.nr_remembered = 0;
	list_add_tail(&region->trace.candidate, &gc->trace->candidates);
}

/* Takes any region that has old objects. */
void shmgc_evacuate_drop(struct shmgc_gc *gc, struct shmgc_region *region)
{
	WRITE_ONCE(shmgc_table_at(&gc->ages, u8, region->address), SHMGC_AGE_OLD);
	list_del_init(&region->trace.candidate);
}

static void remember_locked(struct shmgc_gc *gc, struct shmgc_region *region, u64 place)
{
	u64 card = (place - gc->host.base) >> SHMGC_CARD_SHIFT;
	struct shmgc_region_trace *trace = &region->trace;

	if (place && trace->nr_remembered && trace->remembered[trace->nr_remembered - 1] == card)
		return;
	if (!place || card > U32_MAX || trace->nr_remembered == shmgc_region_blocks(gc))
		shmgc_evacuate_drop(gc, region);
	else
		trace->remembered[trace->nr_remembered++] = card;
}

/* The slot at @place refers into the candidate @region. A root has the place 0. */
void shmgc_evacuate_remember(struct shmgc_gc *gc, struct shmgc_region *region, u64 place)
{
	if (place - region->address < shmgc_region_size(gc))
		return;
	spin_lock(&gc->trace->remembering);
	remember_locked(gc, region, place);
	spin_unlock(&gc->trace->remembering);
}

/* Some candidates offer their holes after all. They have been swept. */
void shmgc_evacuate_give_up_some(struct shmgc_gc *gc)
{
	struct shmgc_region *region, *next;
	int budget = GIVE_UP_REGIONS;

	list_for_each_entry_safe(region, next, &gc->trace->candidates, trace.candidate) {
		if (!budget--)
			break;
		shmgc_evacuate_drop(gc, region);
		shmgc_holes_offer(gc, region);
	}
}
