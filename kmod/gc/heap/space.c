// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/cards.h"
#include "gc/heap/gate.h"
#include "gc/heap/holes.h"
#include "gc/heap/marks.h"
#include "gc/heap/space.h"

/* Recyclable regions that one allocation looks at. */
#define RECYCLE_TRIES 1024

/* The least room at the end of a region that is worth offering. */
#define RECYCLE_MIN_WORDS 2

#define PAGE_WORDS ((u32)(PAGE_SIZE / SHMGC_WORD_SIZE))

void shmgc_space_init(struct shmgc_gc *gc)
{
	struct shmgc_space *space = gc->space;
	unsigned int kind;

	for (kind = 0; kind < SHMGC_FREE_KINDS; kind++)
		INIT_LIST_HEAD(&space->free[kind]);
	INIT_LIST_HEAD(&space->young);
	INIT_LIST_HEAD(&space->old);
	INIT_LIST_HEAD(&space->recyclable);
	INIT_LIST_HEAD(&space->trimmable);
	INIT_LIST_HEAD(&space->lenders);
	space->high_hint = gc->regions.count;
	space->high_start = gc->regions.count;
}

/* Follows a change of the heap's settings. */
void shmgc_space_configure(struct shmgc_gc *gc)
{
	struct shmgc_space *space = gc->space;

	space->max = gc->config.max_size >> gc->region_shift;
	space->min = min(shmgc_bytes_to_regions(gc, gc->config.min_size), space->max);
	space->stall = min_t(u64, gc->config.stall_size, gc->host.span) >> gc->region_shift;
	space->emergency = space->max < 128 ? 1 : 2;
}

/* The most regions that the heap may have now. Statistics read it without the lock. */
long shmgc_space_limit(const struct shmgc_gc *gc)
{
	return min_t(long, gc->space->max + READ_ONCE(gc->space->allowance), gc->regions.count);
}

/* The regions that an allocation with @flags may still take. Negative over the limit. */
long shmgc_space_room(const struct shmgc_gc *gc, u32 flags)
{
	/* A trimmed region still takes the addresses of a whole one. */
	long room = min_t(long, shmgc_space_limit(gc) - shmgc_space_used(gc),
			  gc->regions.count - gc->space->used);

	return flags & SHMGC_ALLOC_RESERVE ? room : room - gc->space->emergency;
}

bool shmgc_space_has_free(const struct shmgc_gc *gc)
{
	unsigned int kind;

	for (kind = 0; kind < SHMGC_FREE_KINDS; kind++) {
		if (!list_empty(&gc->space->free[kind]))
			return true;
	}
	return false;
}

/* A timestamp that is later than the birth of every region so far, and earlier than the next. */
u64 shmgc_space_advance_clock(struct shmgc_gc *gc)
{
	return ++gc->space->clock;
}

void shmgc_space_allow(struct shmgc_gc *gc, long allowance)
{
	WRITE_ONCE(gc->space->allowance, allowance);
}

void shmgc_space_freeze(struct shmgc_gc *gc, u64 horizon)
{
	gc->space->horizon = horizon;
}

/*
 * For walks by address. Sets [*@first, *@end) to the next indexes from *@first on, at
 * most @most, and leaves out the middle of the slice, where no region has ever been.
 * Returns false if none is left.
 */
bool shmgc_space_next_stretch(const struct shmgc_gc *gc, size_t *first, size_t *end, size_t most)
{
	const struct shmgc_space *space = gc->space;

	if (*first >= space->low_end)
		*first = max(*first, space->high_start);
	*end = min(*first + most, *first < space->low_end ? space->low_end : gc->regions.count);
	return *first < *end;
}

/* Counts @regions more as used, or fewer if it is negative. */
static void use(struct shmgc_space *space, long regions)
{
	space->used += regions;
	space->least_free = clamp(space->committed - space->used, 0L, space->least_free);
}

/* The capacity that an old region needs. */
static u32 needed_capacity(const struct shmgc_region *region)
{
	return round_up(region->top, PAGE_WORDS);
}

/* Follows a change of the region's state, top or capacity. */
static void update_slack(struct shmgc_gc *gc, struct shmgc_region *region)
{
	u32 counted = region->state == SHMGC_REGION_OLD ? needed_capacity(region) :
							  region->capacity;

	gc->space->slack_words -= region->slack;
	region->slack = region->state == SHMGC_REGION_FREE ? 0 : gc->region_words - counted;
	gc->space->slack_words += region->slack;

	/* Those that give much are trimmed first. */
	list_del_init(&region->trimmable);
	if (region->capacity - counted >= gc->region_words / 8)
		list_add(&region->trimmable, &gc->space->trimmable);
	else if (region->capacity > counted)
		list_add_tail(&region->trimmable, &gc->space->trimmable);
}

/* Makes a free or claimed region young and empty. Its cards may stay dirty. */
static void open_region(struct shmgc_gc *gc, struct shmgc_region *region)
{
	region->state = SHMGC_REGION_YOUNG;
	region->birth = shmgc_space_advance_clock(gc);
	region->top = 0;
	region->floor = 0;
	region->live = 0;
	region->buffers = 0;
	region->parsed = false;
	region->trace.sweeps = gc->space->sweeps;
	shmgc_marks_clear(region, shmgc_region_blocks(gc));
	list_move_tail(&region->link, &gc->space->young);
}

/* Opens a free region for small objects, if there is one. The caller has checked for room. */
struct shmgc_region *shmgc_space_take(struct shmgc_gc *gc)
{
	struct shmgc_region *region;

	region = list_first_entry_or_null(&gc->space->free[SHMGC_FREE_SMALL], struct shmgc_region,
					  link);
	if (region) {
		use(gc->space, 1);
		open_region(gc, region);
	}
	return region;
}

/* Makes an old region young again, so that the room at its end can be used. */
static void reopen(struct shmgc_gc *gc, struct shmgc_region *region)
{
	u32 i;

	shmgc_holes_withdraw(gc, region);
	/* Nothing below the floor will be marked again, so its stale live bits can all be set. */
	if (!shmgc_region_lends(region)) {
		for (i = 0; i < shmgc_region_blocks(gc); i++)
			region->blocks[i].live = shmgc_words_below(i, region->floor);
	}

	region->state = SHMGC_REGION_YOUNG;
	update_slack(gc, region);
	list_del_init(&region->recyclable);
	list_move(&region->link, &gc->space->young);
}

/* The same, unless its slack, which then counts as used, would take more than @room regions. */
bool shmgc_space_try_reopen(struct shmgc_gc *gc, struct shmgc_region *region, long room)
{
	u64 spare = gc->space->slack_words % gc->region_words + max(room, 0L) * gc->region_words;

	if (region->capacity - needed_capacity(region) > spare)
		return false;
	reopen(gc, region);
	return true;
}

/*
 * Reopens an old region that has @words free at its end, within @room, or returns NULL. Those
 * that it passes over are offered again by the next full cycle.
 */
struct shmgc_region *shmgc_space_recycle(struct shmgc_gc *gc, u32 words, long room)
{
	struct list_head *list = &gc->space->recyclable;
	struct shmgc_region *region;
	int tries;

	for (tries = 0; tries < RECYCLE_TRIES && !list_empty(list); tries++) {
		region = list_first_entry(list, struct shmgc_region, recyclable);
		list_del_init(&region->recyclable);
		if (region->capacity - region->top >= words && !shmgc_region_frozen(gc, region) &&
		    shmgc_space_try_reopen(gc, region, room))
			return region;
	}
	return NULL;
}

/*
 * Cuts a buffer of about @words, or all that is left, off a young region. Returns its
 * start; it ends at the region's new top. If @shared, others cut from the region next.
 */
u32 shmgc_space_cut(struct shmgc_gc *gc, struct shmgc_region *region, u32 words, bool shared)
{
	u32 granule = shmgc_granule(gc), start = region->top;

	shmgc_assert_behind_gate(gc);

	if (start != region->floor)
		region->buffers |= BIT_ULL(start / granule);
	region->top = min(round_up(start + words, granule), region->capacity);
	if (shared)
		gc->space->current_region = region;
	return start;
}

static void make_free(struct shmgc_gc *gc, struct shmgc_region *region, unsigned int kind)
{
	struct shmgc_space *space = gc->space;

	if (region->capacity < gc->region_words)
		kind = SHMGC_FREE_TRIMMED;
	if (space->survivors == region)
		space->survivors = NULL;
	region->state = SHMGC_REGION_FREE;
	region->head = NULL;
	region->fresh = false;
	region->gaps = 0;
	list_del_init(&region->lending);
	list_del_init(&region->recyclable);
	update_slack(gc, region);
	list_move(&region->link, &space->free[kind]);
	space->high_hint = max(space->high_hint,
			       shmgc_table_index(&gc->regions, region->address) + 1);
	use(space, -1);
}

void shmgc_space_free(struct shmgc_gc *gc, struct shmgc_region *region)
{
	shmgc_holes_withdraw(gc, region);
	shmgc_cards_forget(region);
	shmgc_table_set(&gc->ages, region->address, SHMGC_AGE_NONE);
	make_free(gc, region, region->head ? SHMGC_FREE_LARGE : SHMGC_FREE_SMALL);
}

static void place(struct shmgc_gc *gc, struct shmgc_region *region, size_t index)
{
	shmgc_table_set_index(&gc->regions, index, (unsigned long)region);
	if (region)
		region->address = shmgc_table_first(&gc->regions, index);
	else
		gc->space->low_hint = min(gc->space->low_hint, index);
}

static void withdraw(struct shmgc_gc *gc, struct shmgc_region *region, struct list_head *withdrawn)
{
	place(gc, NULL, shmgc_table_index(&gc->regions, region->address));
	list_move(&region->link, withdrawn);
	gc->space->committed--;
	gc->space->trimmed_words -= gc->region_words - region->capacity;
}

static bool find_run(struct shmgc_gc *gc, struct shmgc_run *run)
{
	struct shmgc_space *space = gc->space;
	long found = 0;

	while (space->high_hint &&
	       shmgc_region_in_use(shmgc_region_number(gc, space->high_hint - 1)))
		space->high_hint--;

	for (run->first = space->high_hint; run->first && found < run->count; run->first--) {
		if (shmgc_region_in_use(shmgc_region_number(gc, run->first - 1)))
			found = 0;
		else
			found++;
	}
	return found == run->count;
}

/* Finds the highest run->count addresses that are not in use, and counts them as used. */
bool shmgc_space_claim_run(struct shmgc_gc *gc, struct shmgc_run *run)
{
	struct shmgc_space *space = gc->space;
	struct shmgc_region *region;
	long i;

	shmgc_assert_behind_gate(gc);

	if (!find_run(gc, run))
		return false;
	for (i = 0; i < run->count; i++) {
		region = shmgc_region_number(gc, run->first + i);
		if (region && region->capacity == gc->region_words) {
			region->state = SHMGC_REGION_CLAIMED;
			list_move(&region->link, &run->claimed);
			continue;
		}
		if (region)
			withdraw(gc, region, &run->trimmed);
		run->missing++;
	}
	use(space, run->count);
	space->high_start = min(space->high_start, run->first);
	space->claims++;
	return true;
}

/* The regions in run->added are left to the caller. */
void shmgc_space_cancel_run(struct shmgc_gc *gc, struct shmgc_run *run)
{
	struct shmgc_region *region, *next;

	list_for_each_entry_safe(region, next, &run->claimed, link)
		make_free(gc, region, SHMGC_FREE_LARGE);
	use(gc->space, -run->missing);
	gc->space->claims--;
}

/* Makes the run, which now has all its memory, a young object of @words. Returns its head. */
struct shmgc_region *shmgc_space_open_run(struct shmgc_gc *gc, struct shmgc_run *run, u64 words)
{
	struct shmgc_region *region, *head;
	long i;

	list_for_each_entry(region, &run->added, link)
		shmgc_table_set(&gc->regions, region->address, (unsigned long)region);
	gc->space->committed += run->missing;
	gc->space->claims--;

	head = shmgc_region_number(gc, run->first);
	head->size = words;
	for (i = 0; i < run->count; i++) {
		region = shmgc_region_number(gc, run->first + i);
		region->head = head;
		open_region(gc, region);
		region->top = min_t(u64, words - i * gc->region_words, gc->region_words);
	}
	return head;
}

/* The lowest index without a region, or the table's size. shmgc_space_add() must follow. */
size_t shmgc_space_claim_index(struct shmgc_gc *gc)
{
	struct shmgc_space *space = gc->space;

	shmgc_assert_behind_gate(gc);

	space->low_hint = shmgc_table_find_clear(&gc->regions, space->low_hint, gc->regions.count);
	space->claims++;
	return space->low_hint;
}

/* Adds a free region for small objects at the claimed index, or with NULL gives up the claim. */
void shmgc_space_add(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_space *space = gc->space;

	shmgc_assert_behind_gate(gc);

	space->claims--;
	if (!region)
		return;
	shmgc_table_set(&gc->regions, region->address, (unsigned long)region);
	list_add_tail(&region->link, &space->free[SHMGC_FREE_SMALL]);
	space->low_end = max(space->low_end, shmgc_table_index(&gc->regions, region->address) + 1);
	space->committed++;
}

/* Takes the least useful free region out of the table, and returns it. NULL if none is free. */
struct shmgc_region *shmgc_space_withdraw(struct shmgc_gc *gc, struct list_head *withdrawn)
{
	unsigned int kind = SHMGC_FREE_KINDS;
	struct shmgc_region *region;

	shmgc_assert_behind_gate(gc);

	while (kind--) {
		if (list_empty(&gc->space->free[kind]))
			continue;
		region = list_last_entry(&gc->space->free[kind], struct shmgc_region, link);
		withdraw(gc, region, withdrawn);
		return region;
	}
	return NULL;
}

/*
 * A region that can be trimmed to *@capacity, or NULL. Regions keep their addresses until
 * shmgc_space_unclaim(), which must follow if there is one.
 */
struct shmgc_region *shmgc_space_claim_trim(struct shmgc_gc *gc, u32 *capacity)
{
	struct shmgc_region *region;

	shmgc_assert_behind_gate(gc);

	region = list_first_entry_or_null(&gc->space->trimmable, struct shmgc_region, trimmable);
	if (region) {
		*capacity = needed_capacity(region);
		gc->space->claims++;
	}
	return region;
}

/* Switches to the shorter view @mem. Returns false if the region has changed since the claim. */
bool shmgc_space_trim(struct shmgc_gc *gc, struct shmgc_region *region, u32 capacity, u64 *mem)
{
	shmgc_assert_behind_gate(gc);

	if (region->state != SHMGC_REGION_OLD || needed_capacity(region) != capacity)
		return false;
	gc->space->trimmed_words += region->capacity - capacity;
	write_lock(&gc->gate->pass);
	WRITE_ONCE(region->capacity, capacity);
	/* Pairs with the acquire in shmgc_gc_memory_at(). */
	smp_store_release(&region->mem, mem);
	write_unlock(&gc->gate->pass);
	list_del_init(&region->recyclable);
	update_slack(gc, region);
	return true;
}

void shmgc_space_unclaim(struct shmgc_gc *gc)
{
	gc->space->claims--;
}

static struct shmgc_extent extent_at(struct shmgc_gc *gc, size_t index)
{
	struct shmgc_region *region = shmgc_region_number(gc, index);

	return (struct shmgc_extent){
		.address = shmgc_table_first(&gc->regions, index),
		.memory = region ? region->mem : NULL,
		.size = region ? region->capacity * SHMGC_WORD_SIZE : 0,
	};
}

static void exchange_contents(struct shmgc_gc *gc, size_t a, size_t b)
{
	struct shmgc_extent first = extent_at(gc, a), second = extent_at(gc, b);

	gc->host.ops->exchange(gc->host.heap, &first, &second);
	if (first.size)
		shmgc_region_number(gc, a)->mem = first.memory;
	if (second.size)
		shmgc_region_number(gc, b)->mem = second.memory;
}

/* Swaps the addresses of two regions, either of which may be absent. Nobody has them mapped. */
void shmgc_space_exchange(struct shmgc_gc *gc, size_t a, size_t b)
{
	struct shmgc_region *displaced = shmgc_region_number(gc, b);
	u8 age = shmgc_table_get_index(&gc->ages, b);

	if (gc->host.ops->exchange)
		exchange_contents(gc, a, b);
	shmgc_table_set_index(&gc->ages, b, shmgc_table_get_index(&gc->ages, a));
	shmgc_table_set_index(&gc->ages, a, age);
	place(gc, shmgc_region_number(gc, a), b);
	place(gc, displaced, a);
	gc->space->high_hint = gc->regions.count;
}

/* From now on, least_free counts the regions that stay free all the time. */
void shmgc_space_restart_idle_count(struct shmgc_gc *gc)
{
	gc->space->least_free = gc->space->committed - gc->space->used;
}

/* Frees every region. */
void shmgc_space_reset(struct shmgc_gc *gc)
{
	struct shmgc_space *space = gc->space;
	struct shmgc_region *region, *next;

	shmgc_assert_behind_gate(gc);

	list_splice_tail_init(&space->old, &space->young);
	list_for_each_entry_safe(region, next, &space->young, link)
		shmgc_space_free(gc, region);
	space->current_region = NULL;
	space->live_words = 0;
	space->horizon = 0;
	shmgc_space_allow(gc, 0);
}

/* The next region from *@index on that has old objects, or NULL. Moves *@index past it. */
struct shmgc_region *shmgc_space_next_old(const struct shmgc_gc *gc, size_t *index)
{
	size_t end;

	while (shmgc_space_next_stretch(gc, index, &end, gc->regions.count)) {
		*index = shmgc_table_find_set(&gc->ages, *index, end);
		if (*index < end)
			return shmgc_region_number(gc, (*index)++);
	}
	return NULL;
}

/* Keeps new objects out of an old region. */
void shmgc_space_set_aside(struct shmgc_gc *gc, struct shmgc_region *region)
{
	if (gc->space->survivors == region)
		gc->space->survivors = NULL;
	list_del_init(&region->recyclable);
	shmgc_holes_withdraw(gc, region);
}

/* For a region that is in no cycle's set. */
void shmgc_space_set_live(struct shmgc_gc *gc, struct shmgc_region *region, u32 live)
{
	gc->space->live_words += (s64)live - region->live;
	region->live = live;
}

/* From now on, old objects without trace bits are dead, until their region has been swept. */
void shmgc_space_condemn(struct shmgc_gc *gc)
{
	struct shmgc_region *region;

	gc->space->sweeps++;
	/* These are frozen, and the sweep visits only those that have old objects. */
	list_for_each_entry(region, &gc->space->young, link) {
		if (!region->floor)
			region->trace.sweeps = gc->space->sweeps;
	}
}

/* Makes all of an old region young, so that the young cycle that is starting collects it. */
void shmgc_space_rejuvenate(struct shmgc_gc *gc, struct shmgc_region *region)
{
	shmgc_space_set_live(gc, region, 0);
	shmgc_table_set(&gc->ages, region->address, SHMGC_AGE_NONE);
	shmgc_marks_clear(region, shmgc_region_blocks(gc));
	region->state = SHMGC_REGION_YOUNG;
	region->floor = 0;
	list_del_init(&region->lending);
	update_slack(gc, region);
	list_move_tail(&region->link, &gc->space->young);
}

/*
 * Appends the regions that a cycle collects to @set: all of them, or the young ones
 * with the region that their survivors should fill up in front.
 */
void shmgc_space_begin_cycle(struct shmgc_gc *gc, bool full, struct list_head *set)
{
	struct shmgc_space *space = gc->space;
	struct shmgc_region *first = space->survivors;

	space->survivors = NULL;
	space->current_region = NULL;
	if (full)
		list_splice_tail_init(&space->old, set);
	else if (first && first->state == SHMGC_REGION_OLD && !shmgc_region_frozen(gc, first))
		reopen(gc, first);
	list_splice_tail_init(&space->young, set);
}

/* Leaves a region of the set out of the accounts, until it is promoted, put back or freed. */
void shmgc_space_select(struct shmgc_gc *gc, struct shmgc_region *region)
{
	gc->space->live_words -= region->live;
	list_del_init(&region->recyclable);
	shmgc_holes_withdraw(gc, region);
}

/* Returns a region of the set to the list for its state. */
void shmgc_space_put_back(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_space *space = gc->space;

	space->live_words += region->live;
	list_move_tail(&region->link,
		       region->state == SHMGC_REGION_OLD ? &space->old : &space->young);
}

/* Puts a region of the set back as old. It has @live words of objects, which end at @top. */
void shmgc_space_promote(struct shmgc_gc *gc, struct shmgc_region *region, u32 top, u32 live)
{
	/* A trimmed region has less than a page left, and lends no more buffers. */
	u32 room = region->head || region->capacity < gc->region_words ? 0 : region->capacity - top;

	region->state = SHMGC_REGION_OLD;
	region->live = live;
	region->top = top;
	region->floor = top;
	region->buffers = 0;
	region->gaps = 0;
	region->fresh = false;
	shmgc_table_set(&gc->ages, region->address, SHMGC_AGE_OLD);
	update_slack(gc, region);
	shmgc_space_put_back(gc, region);

	/* Those with much room are tried first. */
	if (room >= shmgc_granule(gc))
		list_add(&region->recyclable, &gc->space->recyclable);
	else if (room >= RECYCLE_MIN_WORDS)
		list_add_tail(&region->recyclable, &gc->space->recyclable);
}

/* @region, which may be NULL, is the last one that the cycle has moved objects into. */
void shmgc_space_set_survivors(struct shmgc_gc *gc, struct shmgc_region *region)
{
	gc->space->survivors = region;
}
