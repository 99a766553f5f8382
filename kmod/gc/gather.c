// SPDX-License-Identifier: GPL-2.0
/* What the coordinator does before marking: it finds the roots and deals out the regions. */
#include "cycle.h"

/* Bytes of a dirty or summary table that one step passes over. */
#define STEP_BYTES SZ_64K

static void copy_chunk(struct shmgc_gc *gc, struct shmgc_mutator *mutator, u32 chunk)
{
	struct shmgc_handles *handles = &mutator->handles;
	u32 i = chunk * SHMGC_HANDLE_CHUNK, end = i + SHMGC_HANDLE_CHUNK;
	u64 ref, any = 0;

	WRITE_ONCE(handles->dirty[chunk], 0);
	for (; i < end; i++) {
		ref = READ_ONCE(handles->shared[i]);
		if (mutator->read_only && ref != handles->copy[i] && shmgc_is_pointer(ref) &&
		    !shmgc_object_exists(gc, ref)) {
			cmpxchg(&handles->shared[i], ref, 0);
			ref = 0;
		}
		handles->copy[i] = ref;
		any |= ref;
	}
	if (any)
		handles->chunks[handles->nr_chunks++] = chunk;
}

/* The next chunk from @chunk on that the cycle needs, or the number of chunks. */
static u32 next_chunk(const struct shmgc_cycle *cycle, const struct shmgc_handles *handles,
		      u32 chunk)
{
	u32 chunks = handles->count / SHMGC_HANDLE_CHUNK;
	const u8 *dirty;

	if (shmgc_cycle_full(cycle) || chunk == chunks)
		return chunk;
	dirty = memchr_inv(handles->dirty + chunk, 0, chunks - chunk);
	return dirty ? dirty - handles->dirty : chunks;
}

/* Copies the handles that have been filled since the last cycle or, in a full cycle, all. */
bool shmgc_gather_handles(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_mutator *mutator;
	int budget = SHMGC_STEP_REGIONS;

	if (!cycle->entered) {
		cycle->cursor = gc->mutators.next;
		cycle->index = 0;
	}
	while (cycle->cursor != &gc->mutators && budget--) {
		mutator = list_entry(cycle->cursor, struct shmgc_mutator, link);
		if (!cycle->index)
			mutator->handles.nr_chunks = 0;

		cycle->index = next_chunk(cycle, &mutator->handles, cycle->index);
		if (cycle->index < mutator->handles.count / SHMGC_HANDLE_CHUNK) {
			copy_chunk(gc, mutator, cycle->index++);
		} else {
			cycle->cursor = cycle->cursor->next;
			cycle->index = 0;
		}
	}
	return cycle->cursor == &gc->mutators;
}

static struct shmgc_worker *deal(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	region->owner = cycle->dealt++ % cycle->nr_workers;
	return cycle->workers[region->owner];
}

static void add_scan(struct shmgc_worker *worker, struct shmgc_region *region)
{
	region->next_scan = worker->scans;
	worker->scans = region;
}

/*
 * Every object in a frozen region is live. The young ones get their mark bits
 * here and are old from now on, so no card has to remember them.
 */
static void freeze(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_damage damage;

	if (region->head) {
		region->live = region->top;
		if (region == region->head)
			region->blocks[0] = (struct shmgc_block){ .starts = 1, .live = 1 };
	} else if (!shmgc_object_walk(cycle->gc, region, true, &damage)) {
		shmgc_cycle_fail(cycle, damage.cause, damage.address, damage.value);
	}
	cycle->frozen++;
}

static void select_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_worker *worker = deal(cycle, region);
	struct shmgc_gc *gc = cycle->gc;
	u8 role = region->owner + 1;

	gc->space.live_words -= region->live;
	list_del_init(&region->spare);
	shmgc_object_forget_walks(region);
	region->frozen = shmgc_region_frozen(gc, region);
	region->pinned = false;
	region->moves = false;
	region->waits = 1;
	region->bound = 0;
	region->first_source = NULL;
	region->sticky = !shmgc_cycle_full(cycle) && (region->live || region->floor);

	if (region->frozen) {
		freeze(cycle, region);
		role = SHMGC_ROLE_FROZEN;
	} else {
		/* Marking clears the bits when it first comes here, if it ever does. */
		if (shmgc_cycle_full(cycle))
			region->live = 0;
		region->next_owned = worker->owned;
		worker->owned = region;
	}
	if (region->frozen || region->sticky)
		add_scan(worker, region);
	shmgc_table_at(&gc->roles, u8, region->address) = role;
}

/* Puts the region that survivors should fill up first at the head of the young list. */
static void open_first_destination(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_region *region = gc->space.partial;

	gc->space.partial = NULL;
	if (!shmgc_cycle_full(cycle) && region && region->state == SHMGC_REGION_OLD &&
	    !shmgc_region_frozen(gc, region))
		shmgc_space_reopen(gc, region);
}

/* Chooses the regions: the young ones, or all. */
bool shmgc_gather_regions(struct shmgc_cycle *cycle)
{
	struct shmgc_space *space = &cycle->gc->space;
	int budget = 8 * SHMGC_STEP_REGIONS;
	struct shmgc_region *region;

	if (!cycle->entered) {
		open_first_destination(cycle);
		/* With an empty region in front, everything has somewhere to go. */
		if ((cycle->flags & SHMGC_COLLECT_SHUFFLE) &&
		    shmgc_space_room(cycle->gc, NULL, 0) > 0) {
			region = shmgc_space_take(cycle->gc);
			if (region)
				list_move(&region->link, &cycle->set);
		}
		if (shmgc_cycle_full(cycle))
			list_splice_tail_init(&space->old, &cycle->set);
		list_splice_tail_init(&space->young, &cycle->set);
		cycle->cursor = cycle->set.next;
	}

	for (; cycle->cursor != &cycle->set && budget > 0; cycle->cursor = cycle->cursor->next) {
		region = list_entry(cycle->cursor, struct shmgc_region, link);
		select_region(cycle, region);
		budget -= region->frozen && region->floor < region->top ? SHMGC_STEP_REGIONS * 4 :
									  1;
	}
	return cycle->cursor == &cycle->set;
}

static void take_dirty_group(struct shmgc_cycle *cycle, size_t group)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_region *region = shmgc_region_at(gc, shmgc_table_first(&gc->summary, group));

	/* A straggler may have dirtied a card and not made its store yet. */
	if (!shmgc_region_in_use(region) || !shmgc_region_frozen(gc, region))
		shmgc_table_set_index(&gc->summary, group, 0);

	if (!region || region->state != SHMGC_REGION_OLD || shmgc_cycle_full(cycle) ||
	    region == cycle->last_dirty)
		return;
	cycle->last_dirty = region;
	region->frozen = shmgc_region_frozen(gc, region);
	add_scan(deal(cycle, region), region);
}

/* Finds the old regions that have dirty cards, and clears the summary. */
bool shmgc_gather_cards(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	unsigned int shift = gc->region_shift - SHMGC_GROUP_SHIFT;
	size_t low_end = gc->space.low_end << shift, high_start = gc->space.high_start << shift;
	const u8 *summary = shmgc_table_element(&gc->summary, 0), *dirty;
	int budget = 8 * SHMGC_STEP_REGIONS;
	size_t length;

	if (!cycle->entered) {
		cycle->index = 0;
		cycle->last_dirty = NULL;
	}
	while (budget > 0) {
		/* No region has ever been between the two ends of the slice. */
		if (cycle->index >= low_end)
			cycle->index = max(cycle->index, high_start);
		if (cycle->index == gc->summary.count)
			return true;

		length = (cycle->index < low_end ? low_end : gc->summary.count) - cycle->index;
		length = min_t(size_t, length, STEP_BYTES);
		dirty = memchr_inv(summary + cycle->index, 0, length);
		if (dirty) {
			take_dirty_group(cycle, dirty - summary);
			length = dirty - summary - cycle->index + 1;
		}
		cycle->index += length;
		budget -= 1 + length / 256;
	}
	return false;
}

/* A region that holds a pinned object stays where it is. */
bool shmgc_gather_pins(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	int budget = SHMGC_STEP_UNITS;
	struct shmgc_anchor *anchor;
	struct shmgc_region *region;

	if (!cycle->entered) {
		cycle->index = 0;
		cycle->cursor = gc->anchors[0].next;
	}
	while (budget--) {
		if (cycle->cursor == &gc->anchors[cycle->index]) {
			if (cycle->index++ || !shmgc_cycle_full(cycle))
				return true;
			cycle->cursor = gc->anchors[1].next;
			continue;
		}

		anchor = list_entry(cycle->cursor, struct shmgc_anchor, link);
		cycle->cursor = cycle->cursor->next;
		if (anchor->kind != SHMGC_HELD_PIN || !shmgc_is_pointer(anchor->ref))
			continue;
		region = shmgc_region_at(gc, anchor->ref - SHMGC_HEADER_SIZE);
		if (region)
			region->pinned = true;
	}
	return false;
}
