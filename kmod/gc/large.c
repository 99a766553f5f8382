// SPDX-License-Identifier: GPL-2.0
/*
 * Large objects: runs of whole regions, taken from the top of the slice down.
 * They are never copied. When no run is long enough, a cycle packs them against
 * the top by exchanging entries of the region table, while nobody has them mapped.
 */
#include "cycle.h"

struct run {
	size_t first;
	long count;
	long missing; /* regions without memory */
};

static bool find_run(struct shmgc_gc *gc, struct run *run)
{
	struct shmgc_space *space = &gc->space;
	long found = 0;

	while (space->high_hint &&
	       shmgc_region_in_use(shmgc_region_number(gc, space->high_hint - 1)))
		space->high_hint--;

	for (run->first = space->high_hint; run->first && found < run->count; run->first--)
		found = shmgc_region_in_use(shmgc_region_number(gc, run->first - 1)) ? 0 :
										       found + 1;
	return found == run->count;
}

/* Chooses the addresses, and moves the regions that already exist there to @claimed. */
static int claim_run(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u32 flags,
		     struct run *run, struct list_head *claimed)
{
	struct shmgc_region *region;
	int err = shmgc_credit_admit(gc, thread);
	long i;

	if (err)
		return err;
	if (run->count > gc->space.max - gc->space.reserve)
		return -EFBIG;
	if (run->count > shmgc_space_room(gc, thread, flags))
		return -ENOSPC;
	if (!find_run(gc, run)) {
		gc->stop.requests |= SHMGC_CYCLE_REMAP;
		thread->appetite.needs_run = true;
		return -ENOSPC;
	}

	for (i = 0; i < run->count; i++) {
		region = shmgc_region_number(gc, run->first + i);
		if (region) {
			region->state = SHMGC_REGION_CLAIMED;
			list_move(&region->link, claimed);
		} else {
			run->missing++;
		}
	}
	shmgc_space_use(gc, run->count);
	shmgc_credit_spend(gc, thread, run->count, 0);
	gc->space.high_start = min(gc->space.high_start, run->first);
	gc->space.claiming = true;
	return 0;
}

/* Commits the regions that the run lacks, into @added, and clears the others. */
static int back_run(struct shmgc_gc *gc, const struct run *run, long limit, struct list_head *added)
{
	struct shmgc_region *region;
	long i;

	/* Free regions elsewhere make way, so that the heap does not grow while it has some. */
	shmgc_commit_trim(gc, min(gc->space.committed, limit) - run->missing);

	for (i = run->count - 1; i >= 0; i--) {
		region = shmgc_region_number(gc, run->first + i);
		if (!region) {
			region = shmgc_commit_region(gc, run->first + i);
			if (IS_ERR(region))
				return PTR_ERR(region);
			list_add(&region->link, added);
		} else if (!region->fresh) {
			memset64(region->mem, 0, gc->region_words);
		}
		cond_resched();
	}
	return 0;
}

static u64 open_run(struct shmgc_gc *gc, const struct run *run, u64 header, struct list_head *added)
{
	u64 words = shmgc_object_words(gc, header);
	struct shmgc_region *region, *head;
	long i;

	list_for_each_entry(region, added, link)
		shmgc_table_set(&gc->regions, region->address, (unsigned long)region);
	gc->space.committed += run->missing;

	head = shmgc_region_number(gc, run->first);
	head->size = words;
	WRITE_ONCE(head->mem[0], header);
	for (i = 0; i < run->count; i++) {
		region = shmgc_region_number(gc, run->first + i);
		region->head = head;
		shmgc_space_open(gc, region);
		region->top = min_t(u64, words - i * gc->region_words, gc->region_words);
	}
	return shmgc_address_of(head, 1);
}

int shmgc_large_alloc(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 header,
		      u32 flags, u64 *object)
{
	struct shmgc_region *region, *next;
	struct run run = {};
	LIST_HEAD(claimed);
	LIST_HEAD(added);
	long limit;
	u64 bytes;
	int err;

	if (mutex_lock_killable(&gc->grow_lock))
		return -EINTR;
	err = shmgc_gate_enter(gc);
	if (err)
		goto unlock;
	bytes = shmgc_object_words(gc, header) * SHMGC_WORD_SIZE;
	run.count = shmgc_bytes_to_regions(gc, bytes);
	limit = shmgc_space_limit(gc);
	err = claim_run(gc, thread, flags, &run, &claimed);
	shmgc_gate_leave(gc);
	if (err)
		goto unlock;

	err = back_run(gc, &run, limit, &added);

	shmgc_gate_enter_nofail(gc);
	gc->space.claiming = false;
	err = err ?: shmgc_credit_admit(gc, thread);
	if (err) {
		list_for_each_entry_safe(region, next, &claimed, link)
			shmgc_space_free(gc, region, true);
		shmgc_space_use(gc, -run.missing);
	} else {
		*object = open_run(gc, &run, header, &added);
		shmgc_credit_spend(gc, thread, 0, bytes);
	}
	shmgc_gate_leave(gc);
	shmgc_commit_release(gc, &added);
unlock:
	mutex_unlock(&gc->grow_lock);
	return err;
}

static long regions_of(const struct shmgc_gc *gc, const struct shmgc_region *head)
{
	return shmgc_bytes_to_regions(gc, head->size * SHMGC_WORD_SIZE);
}

/* Looks at the entry below @index, and returns the index to go on from. */
static size_t plan_entry(struct shmgc_cycle *cycle, size_t index)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_plan *plan = &cycle->plan;
	struct shmgc_region *region = shmgc_region_number(gc, index - 1);
	struct shmgc_region *head = region ? region->head : NULL;
	bool vacant = !shmgc_region_in_use(region) || (head && !head->frozen && !head->live);
	long count;

	if (vacant && shmgc_table_get(&gc->card_pages, shmgc_table_first(&gc->regions, index - 1)))
		return index - 1;
	if (!head || head->frozen || head->pinned) {
		plan->large_end = index - 1;
		return index - 1;
	}

	count = regions_of(gc, head);
	plan->large_end -= count;
	if (plan->large_end != index - count) {
		head->moves = true;
		head->split = U32_MAX;
		head->to[0] = shmgc_table_first(&gc->regions, plan->large_end) + SHMGC_HEADER_SIZE;
		shmgc_queue_push(&plan->remaps, head);
	}
	return index - count;
}

/* Gives the live large objects their new addresses. */
bool shmgc_large_plan(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	int budget = 8 * SHMGC_STEP_REGIONS;

	if (!(cycle->flags & SHMGC_CYCLE_REMAP) || !cycle->plan.large_words)
		return true;
	if (!cycle->entered) {
		cycle->index = gc->regions.count;
		cycle->plan.large_end = cycle->index;
	}

	while (budget-- && cycle->index > gc->space.high_start)
		cycle->index = plan_entry(cycle, cycle->index);
	return cycle->index <= gc->space.high_start;
}

static void place(struct shmgc_gc *gc, struct shmgc_region *region, size_t index)
{
	shmgc_table_set_index(&gc->regions, index, (unsigned long)region);
	if (region)
		region->address = shmgc_table_first(&gc->regions, index);
	else
		gc->space.low_hint = min(gc->space.low_hint, index);
}

/* Moves one large object up. The sweep has freed what was in the way. */
bool shmgc_large_remap(struct shmgc_cycle *cycle)
{
	struct shmgc_region *head = shmgc_queue_pop(&cycle->plan.remaps);
	struct shmgc_gc *gc = cycle->gc;
	size_t from, to;
	long i;

	if (!head)
		return true;

	from = shmgc_table_index(&gc->regions, head->address);
	to = shmgc_table_index(&gc->regions, head->to[0]);
	for (i = regions_of(gc, head) - 1; i >= 0; i--) {
		struct shmgc_region *displaced = shmgc_region_number(gc, to + i);

		place(gc, shmgc_region_number(gc, from + i), to + i);
		place(gc, displaced, from + i);
	}
	gc->space.high_hint = gc->regions.count;
	cycle->moved_words += head->size;
	return false;
}
