// SPDX-License-Identifier: GPL-2.0
/*
 * Large objects are not copied. When no run of addresses is long enough for a new
 * one, a cycle packs them against the top of the slice by exchanging entries of the
 * region table, while no client has them mapped. Only a host that cannot move pages copies them.
 */
#include "gc/heap/space.h"
#include "gc/phases/remap.h"

/* Looks at the entry below @index, and returns the index to go on from. */
static size_t plan_entry(struct shmgc_cycle *cycle, size_t index)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_plan *plan = &cycle->plan;
	struct shmgc_region *region = shmgc_region_number(gc, index - 1);
	struct shmgc_region *head = region ? region->head : NULL;
	bool vacant = !shmgc_region_in_use(region) ||
		      (head && !scratch_of(head)->frozen && !head->live);
	long count;

	if (vacant && shmgc_table_get(&gc->card_pages, shmgc_table_first(&gc->regions, index - 1)))
		return index - 1;
	if (!head || scratch_of(head)->frozen || scratch_of(head)->pinned) {
		plan->large_end = index - 1;
		return index - 1;
	}

	count = shmgc_large_regions(gc, head);
	plan->large_end -= count;
	if (plan->large_end != index - count) {
		scratch_of(head)->moves = true;
		scratch_of(head)->split = U32_MAX;
		scratch_of(head)->to[0] = shmgc_table_first(&gc->regions, plan->large_end) +
					  SHMGC_HEADER_SIZE;
		shmgc_queue_push(&plan->remaps, head);
	}
	return index - count;
}

/* Gives the live large objects their new addresses. */
bool shmgc_remap_plan(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	int budget = 8 * SHMGC_STEP_REGIONS;

	if (!(cycle->flags & SHMGC_CYCLE_REMAP) || !cycle->plan.large_words)
		return true;
	if (!cycle->entered) {
		cycle->index = gc->regions.count;
		cycle->plan.large_end = cycle->index;
	}

	while (budget-- && cycle->index > gc->space->high_start)
		cycle->index = plan_entry(cycle, cycle->index);
	return cycle->index <= gc->space->high_start;
}

/* Moves one large object up. The sweep has freed what was in the way. */
bool shmgc_remap(struct shmgc_cycle *cycle)
{
	struct shmgc_region *head = shmgc_queue_pop(&cycle->plan.remaps);
	struct shmgc_gc *gc = cycle->gc;
	size_t from, to;
	long i;

	if (!head)
		return true;

	from = shmgc_table_index(&gc->regions, head->address);
	to = shmgc_table_index(&gc->regions, scratch_of(head)->to[0]);
	for (i = shmgc_large_regions(gc, head) - 1; i >= 0; i--)
		shmgc_space_exchange(gc, from + i, to + i);
	cycle->moved_words += head->size;
	return false;
}
