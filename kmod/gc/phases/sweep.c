// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/cards.h"
#include "gc/heap/gaps.h"
#include "gc/heap/holes.h"
#include "gc/heap/space.h"
#include "gc/phases/sweep.h"
#include "gc/trace/shade.h"

static void promote(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	/* Up to here its objects have stayed in place. Those beyond have slid in, end to end. */
	u32 stayed = region->head || scratch->moves || !region->live ? 0 : scratch->used;
	bool is_exact = stayed == scratch->fill &&
			(!scratch->has_old || shmgc_region_lends(region));
	u64 gaps = region->gaps;
	unsigned int i;

	/* The census has passed over such a region. */
	if (!scratch->has_old && !region->head)
		shmgc_cards_clean(gc, region);
	shmgc_for_each_bit(i, gaps)
		shmgc_shade_promoted(gc, region, i * shmgc_granule(gc), (i + 1) * shmgc_granule(gc),
				     false);
	shmgc_shade_promoted(gc, region, region->floor, stayed, false);
	shmgc_shade_promoted(gc, region, stayed, scratch->fill, true);
	shmgc_space_promote(gc, region, scratch->fill, scratch->kept);
	if (is_exact)
		shmgc_holes_offer(gc, region);
	if (is_exact && (scratch->pinned || shmgc_region_lends(region)))
		shmgc_gaps_offer(gc, region);
}

static void sweep_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	struct shmgc_gc *gc = cycle->gc;

	shmgc_table_at(&gc->roles, u8, region->address) = SHMGC_ROLE_NONE;

	/* A straggler's buffer may be in a frozen region, and a damaged heap is left as it is. */
	if (scratch->frozen || shmgc_cycle_failed(cycle))
		shmgc_space_put_back(gc, region);
	else if (scratch->fill)
		promote(gc, region);
	else
		shmgc_space_free(gc, region);
}

bool shmgc_sweep(struct shmgc_cycle *cycle)
{
	int budget = 8 * SHMGC_STEP_REGIONS;

	if (!cycle->entered)
		shmgc_space_set_survivors(cycle->gc, cycle->plan.dest);
	while (!list_empty(&cycle->set) && budget--)
		sweep_region(cycle, list_first_entry(&cycle->set, struct shmgc_region, link));
	return list_empty(&cycle->set);
}
