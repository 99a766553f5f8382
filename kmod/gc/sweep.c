// SPDX-License-Identifier: GPL-2.0
/* Putting the cycle's regions back: empty ones become free and the rest old. */
#include "cycle.h"

/* The least room at the end of a region that is worth offering. */
#define SPARE_MIN_WORDS 2

static void promote(struct shmgc_gc *gc, struct shmgc_region *region)
{
	region->state = SHMGC_REGION_OLD;
	region->live = region->kept;
	region->top = region->fill;
	region->floor = region->fill;
	region->buffers = 0;
	region->fresh = false;
	if (region->head || gc->region_words - region->top < SPARE_MIN_WORDS)
		return;

	/* Those with much room are tried first. */
	if (gc->region_words - region->top >= shmgc_granule(gc))
		list_add(&region->spare, &gc->space.spare);
	else
		list_add_tail(&region->spare, &gc->space.spare);
}

static void sweep_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_space *space = &cycle->gc->space;

	shmgc_table_at(&cycle->gc->roles, u8, region->address) = SHMGC_ROLE_NONE;

	/* A straggler's buffer may be in a frozen region, and a damaged heap is left as it is. */
	if (!region->frozen && !shmgc_cycle_failed(cycle)) {
		if (!region->fill)
			return shmgc_space_free(cycle->gc, region, region->head);
		promote(cycle->gc, region);
	}
	space->live_words += region->live;
	list_move_tail(&region->link,
		       region->state == SHMGC_REGION_OLD ? &space->old : &space->young);
}

bool shmgc_sweep(struct shmgc_cycle *cycle)
{
	int budget = 8 * SHMGC_STEP_REGIONS;

	if (!cycle->entered)
		cycle->gc->space.partial = cycle->plan.dest;
	while (!list_empty(&cycle->set) && budget--)
		sweep_region(cycle, list_first_entry(&cycle->set, struct shmgc_region, link));
	return list_empty(&cycle->set);
}
