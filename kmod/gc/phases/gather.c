// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/marks.h"
#include "gc/heap/object.h"
#include "gc/heap/space.h"
#include "gc/phases/census.h"
#include "gc/phases/gather.h"

/* Copies the handles that have been filled since the last cycle or, in a full cycle, all. */
bool shmgc_gather_handles(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_mutator *mutator;
	int budget = SHMGC_STEP_REGIONS;

	if (!cycle->entered) {
		cycle->cursor = gc->mutators->list.next;
		cycle->index = 0;
	}
	while (cycle->cursor != &gc->mutators->list && budget--) {
		mutator = list_entry(cycle->cursor, struct shmgc_mutator, link);
		if (!shmgc_handles_snapshot(mutator, &cycle->index, shmgc_cycle_full(cycle))) {
			cycle->cursor = cycle->cursor->next;
			cycle->index = 0;
		}
	}
	return cycle->cursor == &gc->mutators->list;
}

static struct shmgc_worker *deal(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	scratch_of(region)->owner = cycle->dealt++ % cycle->nr_workers;
	return cycle->workers[scratch_of(region)->owner];
}

static void add_scan(struct shmgc_worker *worker, struct shmgc_region *region)
{
	scratch_of(region)->next_scan = worker->scans;
	worker->scans = region;
}

/* Gives all young objects their mark bits. They are old from now on, and need no cards. */
static void keep_all(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_damage damage;

	if (region->head) {
		region->live = region->top;
		if (region == region->head)
			region->blocks[0] = (struct shmgc_block){ .starts = 1, .live = 1 };
	} else if (!shmgc_object_walk(cycle->gc, region, true, &damage)) {
		shmgc_cycle_fail(cycle, damage.cause, damage.address, damage.value);
	}
}

/* Stands in for marking and the plan: every object lives, and stays where it is. */
static void tenure(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);

	keep_all(cycle, region);
	scratch->used = region->head ? region->top : max(shmgc_marks_end(region), region->floor);
	scratch->fill = scratch->used;
	scratch->kept = region->live;
}

static void select_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	struct shmgc_worker *worker = deal(cycle, region);
	struct shmgc_gc *gc = cycle->gc;
	u8 role = scratch->owner + 1;

	shmgc_space_select(gc, region);
	shmgc_object_forget_walks(gc, region);
	shmgc_census_map(cycle, region);
	scratch->frozen = shmgc_region_frozen(gc, region);
	scratch->pinned = false;
	scratch->moves = false;
	scratch->scattered = false;
	scratch->waits = 1;
	scratch->bound = 0;
	scratch->first_source = NULL;
	scratch->has_old = !shmgc_cycle_full(cycle) && (region->live || region->floor);

	if (scratch->frozen) {
		keep_all(cycle, region);
		cycle->frozen++;
		role = SHMGC_ROLE_FROZEN;
	} else if (shmgc_cycle_tenures(cycle)) {
		tenure(cycle, region);
	} else {
		/* Marking clears the bits when it first comes here, if it ever does. */
		if (shmgc_cycle_full(cycle)) {
			region->live = 0;
			list_del_init(&region->lending);
		}
		scratch->next_owned = worker->owned;
		worker->owned = region;
	}
	if (scratch->frozen || scratch->has_old)
		add_scan(worker, region);
	shmgc_table_at(&gc->roles, u8, region->address) = role;
}

/* Chooses the regions: the young ones, or all. */
bool shmgc_gather_regions(struct shmgc_cycle *cycle)
{
	int budget = 8 * SHMGC_STEP_REGIONS;
	struct shmgc_region *region;

	if (!cycle->entered) {
		/* With an empty region in front, everything has somewhere to go. */
		if ((cycle->flags & SHMGC_COLLECT_SHUFFLE) &&
		    shmgc_reservation_room(cycle->gc, NULL, 0) > 0) {
			region = shmgc_space_take(cycle->gc);
			if (region)
				list_move(&region->link, &cycle->set);
		}
		shmgc_space_begin_cycle(cycle->gc, shmgc_cycle_full(cycle), &cycle->set);
		cycle->cursor = cycle->set.next;
	}

	for (; cycle->cursor != &cycle->set && budget > 0; cycle->cursor = cycle->cursor->next) {
		region = list_entry(cycle->cursor, struct shmgc_region, link);
		select_region(cycle, region);
		/* Freezing and tenuring walk the young objects. */
		if ((scratch_of(region)->frozen || shmgc_cycle_tenures(cycle)) &&
		    shmgc_first_buffer(cycle->gc, region) < region->top)
			budget -= 4 * SHMGC_STEP_REGIONS;
		else
			budget--;
	}
	return cycle->cursor == &cycle->set;
}

/*
 * Has the workers see to the old regions that the census has listed since the last call, in
 * the stages that are yet to come. Those that have joined the collection set have owners.
 */
bool shmgc_gather_dirty(struct shmgc_cycle *cycle)
{
	int budget = 8 * SHMGC_STEP_REGIONS;
	struct shmgc_region *region;

	while (budget-- && (region = shmgc_queue_pop(&cycle->census.undealt))) {
		if (region->state != SHMGC_REGION_OLD)
			continue;
		scratch_of(region)->frozen = shmgc_region_frozen(cycle->gc, region);
		add_scan(deal(cycle, region), region);
	}
	return !cycle->census.undealt.first;
}

/* A region that holds a pinned object stays where it is. */
bool shmgc_gather_pins(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	int budget = SHMGC_STEP_UNITS;
	struct shmgc_anchor *anchor;
	struct shmgc_region *region;

	if (!cycle->entered) {
		cycle->index = SHMGC_ANCHORS_NEW;
		cycle->cursor = gc->roots->anchors[SHMGC_ANCHORS_NEW].next;
	}
	while (budget--) {
		if (cycle->cursor == &gc->roots->anchors[cycle->index]) {
			if (cycle->index++ == SHMGC_ANCHORS_OLD || !shmgc_cycle_full(cycle))
				return true;
			cycle->cursor = gc->roots->anchors[SHMGC_ANCHORS_OLD].next;
			continue;
		}

		anchor = list_entry(cycle->cursor, struct shmgc_anchor, link);
		cycle->cursor = cycle->cursor->next;
		if (anchor->kind != SHMGC_HELD_PIN || !shmgc_is_pointer(anchor->ref))
			continue;
		region = shmgc_region_at(gc, anchor->ref - SHMGC_HEADER_SIZE);
		if (region)
			scratch_of(region)->pinned = true;
	}
	return false;
}
