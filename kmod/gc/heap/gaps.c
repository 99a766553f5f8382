// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gaps.h"
#include "gc/heap/gate.h"
#include "gc/heap/marks.h"
#include "gc/heap/space.h"

/* A region with fewer free granules is left to promotion. */
#define WORTH_LENDING 8

/* Lenders that one allocation looks at. */
#define TRIES 32

/* The mask of the granules below the floor that are free. */
static u64 free_granules(const struct shmgc_gc *gc, const struct shmgc_region *region)
{
	u32 granule = shmgc_granule(gc), end, i;
	u64 free = 0;

	for (i = 0; (end = (i + 1) * granule) <= region->floor; i++) {
		if (shmgc_marks_find(region, end - granule, end, true) == end)
			free |= BIT_ULL(i);
	}
	return free & ~region->gaps;
}

/* A trimmed region has less than a page there. */
static u32 room_at_end(const struct shmgc_gc *gc, const struct shmgc_region *region)
{
	return region->capacity < gc->region_words ? 0 : region->capacity - region->top;
}

static bool is_worth_lending(const struct shmgc_gc *gc, const struct shmgc_region *region, u64 free)
{
	return hweight64(free) + room_at_end(gc, region) / shmgc_granule(gc) >= WORTH_LENDING;
}

/* @region has just become old. It holds small objects, and its live bits are exact. */
void shmgc_gaps_offer(struct shmgc_gc *gc, struct shmgc_region *region)
{
	list_del_init(&region->lending);
	if (is_worth_lending(gc, region, free_granules(gc, region)))
		list_add(&region->lending, &gc->space->lenders);
}

/* The mask of the first run in @free that has @least bits, up to @most of them, or 0. */
static u64 find_run(u64 free, unsigned int least, unsigned int most)
{
	unsigned int first, length;
	u64 run;

	for (; free; free &= ~run) {
		first = __ffs64(free);
		run = free & ~(free + BIT_ULL(first));
		length = hweight64(run);
		if (length >= least)
			return shmgc_low_bits(min(length, most)) << first;
	}
	return 0;
}

static void lend_run(struct shmgc_gc *gc, u64 run, struct shmgc_buffer *buffer)
{
	struct shmgc_region *region = buffer->region;

	/* A tracer that finds a reference into the buffer has to know that it is young. */
	write_lock(&gc->gate->pass);
	region->gaps |= run;
	write_unlock(&gc->gate->pass);
	region->buffers |= BIT_ULL(__ffs64(run));
	buffer->start = __ffs64(run) * shmgc_granule(gc);
	buffer->end = fls64(run) * shmgc_granule(gc);
}

static bool cut_from(struct shmgc_gc *gc, u32 least, u32 wanted, long room,
		     struct shmgc_buffer *buffer)
{
	struct shmgc_region *region = buffer->region;
	u32 granule = shmgc_granule(gc);
	u64 free, run;

	if (shmgc_region_frozen(gc, region) ||
	    READ_ONCE(shmgc_table_at(&gc->ages, u8, region->address)) == SHMGC_AGE_CANDIDATE)
		return false;
	free = free_granules(gc, region);
	if (region->state == SHMGC_REGION_OLD && !is_worth_lending(gc, region, free)) {
		list_del_init(&region->lending);
		return false;
	}
	run = find_run(free, DIV_ROUND_UP(least, granule), DIV_ROUND_UP(wanted, granule));
	if (!run && room_at_end(gc, region) < least)
		return false;
	if (region->state == SHMGC_REGION_OLD && !shmgc_space_try_reopen(gc, region, room))
		return false;

	if (run) {
		lend_run(gc, run, buffer);
	} else {
		buffer->start = shmgc_space_cut(gc, region, wanted, false);
		buffer->end = region->top;
	}
	return true;
}

/*
 * Cuts a buffer of about @wanted words, and at least @least, from some lender. Its slack then
 * counts as used, which may take up to @room regions. Returns false if it has found none.
 */
bool shmgc_gaps_cut(struct shmgc_gc *gc, u32 least, u32 wanted, long room,
		    struct shmgc_buffer *buffer)
{
	struct list_head *lenders = &gc->space->lenders;
	int tries;

	shmgc_assert_behind_gate(gc);

	for (tries = 0; tries < TRIES && !list_empty(lenders); tries++) {
		buffer->region = list_first_entry(lenders, struct shmgc_region, lending);
		if (cut_from(gc, least, wanted, room, buffer))
			return true;
		if (shmgc_region_lends(buffer->region))
			list_move_tail(&buffer->region->lending, lenders);
	}
	return false;
}
