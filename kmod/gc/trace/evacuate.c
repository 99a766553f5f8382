// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/holes.h"
#include "gc/heap/space.h"
#include "gc/mutator/pace.h"
#include "gc/trace/evacuate.h"

/* A cycle takes about this long for a remembered card, or for a block of live objects. */
#define US_PER_BLOCK 2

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
	shmgc_table_set(&gc->ages, region->address, SHMGC_AGE_OLD);
	list_del_init(&region->trace.candidate);
}

/* The slot at @place refers into the candidate @region. A root has the place 0. */
void shmgc_evacuate_remember(struct shmgc_gc *gc, struct shmgc_region *region, u64 place)
{
	u64 card = (place - gc->host.base) >> SHMGC_CARD_SHIFT;
	struct shmgc_region_trace *trace = &region->trace;

	if (place &&
	    (place - region->address < shmgc_region_size(gc) ||
	     (trace->nr_remembered && trace->remembered[trace->nr_remembered - 1] == card)))
		return;
	if (!place || card > U32_MAX || trace->nr_remembered == shmgc_region_blocks(gc))
		shmgc_evacuate_drop(gc, region);
	else
		trace->remembered[trace->nr_remembered++] = card;
}

/* The holder of a remembered card may have moved or died since, which does no harm. */
static void dirty_remembered(struct shmgc_gc *gc, const struct shmgc_region *region)
{
	u64 place;
	u32 i;

	for (i = 0; i < region->trace.nr_remembered; i++) {
		place = gc->host.base + ((u64)region->trace.remembered[i] << SHMGC_CARD_SHIFT);
		if (!shmgc_region_at(gc, place))
			continue;
		WRITE_ONCE(*shmgc_cards_at(gc, place), 1);
		shmgc_table_set(&gc->summary, place, 1);
	}
}

/* Some candidates offer their holes after all. They have been swept. */
static void give_up_some(struct shmgc_gc *gc)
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

/*
 * For a young cycle that is starting: makes as many candidates young as take half of the
 * pause goal, and at least one, if all references to them are known. Returns their live words.
 */
u64 shmgc_evacuate_some(struct shmgc_gc *gc)
{
	long budget = gc->config.pause_goal_us / 2 / US_PER_BLOCK;
	struct shmgc_region *region, *next;
	u64 words = 0;

	if (gc->trace->state != SHMGC_TRACE_EVACUATING)
		return 0;
	/* The next trace must not wait for this one. */
	if (shmgc_pace_wants_major(gc))
		give_up_some(gc);
	if (gc->space->horizon || !shmgc_trace_has_caught_up(gc->trace))
		return 0;

	list_for_each_entry_safe(region, next, &gc->trace->candidates, trace.candidate) {
		budget -= 8 + region->trace.nr_remembered + shmgc_blocks_in(region->live);
		if (words && budget < 0)
			break;
		words += region->live;
		list_del_init(&region->trace.candidate);
		dirty_remembered(gc, region);
		shmgc_space_rejuvenate(gc, region);
	}
	return words;
}
