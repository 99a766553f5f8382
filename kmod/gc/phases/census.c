// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/cards.h"
#include "gc/heap/space.h"
#include "gc/phases/census.h"
#include "gc/trace/shade.h"

/* Regions whose summary bytes one search passes over. */
#define SEARCH_REGIONS SZ_16K

/* For each microsecond of the pause goal, a cycle scans this many cards at most. */
#define CARDS_PER_US 4

/* The region's dirty blocks in this cycle. At first there are none. */
u64 *shmgc_census_map(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);

	if (scratch->listed != cycle->number) {
		scratch->listed = cycle->number;
		memset(scratch->dirty, 0, sizeof(scratch->dirty));
		if (region->state == SHMGC_REGION_OLD && !shmgc_cycle_full(cycle))
			shmgc_queue_push(&cycle->census.undealt, region);
	}
	return scratch->dirty;
}

/* Has the cycle treat the words from @first up to @end as if their cards had been dirty. */
void shmgc_census_add(struct shmgc_cycle *cycle, struct shmgc_region *region, u32 first, u32 end)
{
	shmgc_block_map_add(shmgc_census_map(cycle, region), first, end);
}

/* What a heap that is small enough for full cycles can have dirty takes no longer than they do. */
static bool may_tenure(const struct shmgc_cycle *cycle)
{
	return !(cycle->flags & (SHMGC_CYCLE_FULL | SHMGC_COLLECT_SHUFFLE)) &&
	       shmgc_pace_prefers_trace(cycle->gc);
}

/* Makes the cycle tenure if it has seen too many cards. Returns whether it should take no more. */
static bool is_overwhelmed(struct shmgc_cycle *cycle)
{
	struct shmgc_census *census = &cycle->census;
	u64 time = shmgc_cycle_allowance_us(cycle);

	if (census->cards + census->regions <= CARDS_PER_US * time || !may_tenure(cycle))
		return false;
	cycle->flags |= SHMGC_CYCLE_TENURE;
	return census->regions > time;
}

/* Makes the parked cards dirty again if a straggler has run. */
bool shmgc_census_unpark(struct shmgc_cycle *cycle)
{
	struct shmgc_census *census = &cycle->census;
	int budget = SHMGC_STEP_REGIONS;
	struct shmgc_straggler_sum sum;

	if (!cycle->entered) {
		sum = shmgc_stragglers_sum(cycle->gc);
		shmgc_cards_note_stragglers(cycle->gc, sum.horizon, sum.count);
		*census = (struct shmgc_census){ .must_park = sum.writers };
	}
	while (budget--) {
		if (!shmgc_cards_unpark_one(cycle->gc))
			return true;
		if (++census->unparked > shmgc_cycle_allowance_us(cycle) && may_tenure(cycle)) {
			cycle->flags |= SHMGC_CYCLE_TENURE;
			census->is_partial = true;
			return true;
		}
	}
	return false;
}

/* New objects in gaps have no marks yet, and are scanned whole if they live. */
static void skip_gaps(const struct shmgc_gc *gc, const struct shmgc_region *region, u64 *map)
{
	u32 block;

	shmgc_for_each_block(block, shmgc_first_buffer(gc, region), region->floor) {
		if (!region->blocks[block].live)
			map[block / 64] &= ~BIT_ULL(block % 64);
	}
}

static void take_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	bool frozen = shmgc_region_frozen(cycle->gc, region);
	unsigned int i;
	u64 *map;

	/* New small objects are scanned whole. Their cards are cleaned when they become old. */
	if (!region->floor && !region->live && !region->head && !frozen)
		return;

	map = shmgc_census_map(cycle, region);
	shmgc_cards_take(cycle->gc, region, map);
	if (region->gaps && !frozen)
		skip_gaps(cycle->gc, region, map);
	for (i = 0; i < SHMGC_BLOCK_MAP_WORDS; i++)
		cycle->census.cards += hweight64(map[i]);
	cycle->census.regions++;
	if (frozen && (cycle->census.must_park || region->state == SHMGC_REGION_YOUNG))
		shmgc_cards_park(cycle->gc, region, map);
	if (region->floor && shmgc_trace_is_watching(cycle->gc))
		shmgc_shade_owe(cycle->gc, region, map);
}

/* Finds the regions that have dirty cards through the summary, and clears that. */
bool shmgc_census_take(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	unsigned int shift = gc->region_shift - SHMGC_GROUP_SHIFT;
	int budget = 8 * SHMGC_STEP_REGIONS;
	struct shmgc_region *region;
	size_t end, dirty;

	if (!cycle->entered)
		cycle->index = 0;
	while (budget > 0) {
		bool must_stop = is_overwhelmed(cycle);

		if (!shmgc_space_next_stretch(gc, &cycle->index, &end, SEARCH_REGIONS))
			return true;
		dirty = shmgc_table_find_set(&gc->summary, cycle->index << shift, end << shift) >>
			shift;
		if (dirty < end && must_stop) {
			cycle->census.is_partial = true;
			return true;
		}
		if (dirty < end) {
			region = shmgc_region_number(gc, dirty);
			if (shmgc_region_in_use(region))
				take_region(cycle, region);
			shmgc_table_fill(&gc->summary, shmgc_table_first(&gc->regions, dirty),
					 shmgc_region_size(gc), 0);
			end = dirty + 1;
		}
		budget -= 2 + (end - cycle->index) / 64;
		cycle->index = end;
	}
	return false;
}
