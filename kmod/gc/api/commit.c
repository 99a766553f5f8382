// SPDX-License-Identifier: GPL-2.0
/* Committing sleeps, so it passes the gate only to publish or withdraw a region. */
#include "gc/api/commit.h"
#include "gc/driver/tracer.h"
#include "gc/driver/worker.h"
#include "gc/heap/gate.h"
#include "gc/heap/space.h"

/* Regions withdrawn in one pass through the gate. */
#define WITHDRAW_BATCH 64

static size_t blocks_bytes(const struct shmgc_gc *gc)
{
	return shmgc_region_blocks(gc) * sizeof(struct shmgc_block);
}

static size_t trace_bytes(const struct shmgc_gc *gc)
{
	return shmgc_region_blocks(gc) * sizeof(u64);
}

/* The remembered cards, in whose place a cycle keeps its offsets. */
static size_t offsets_bytes(const struct shmgc_gc *gc)
{
	return shmgc_region_blocks(gc) * sizeof(u32);
}

static struct shmgc_extent view_of(const struct shmgc_region *region)
{
	return (struct shmgc_extent){ region->address, region->mem,
				      region->capacity * SHMGC_WORD_SIZE };
}

static void free_region(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	struct shmgc_extent view = view_of(region);

	if (!IS_ERR_OR_NULL(region->mem))
		gc->host.ops->decommit(gc->host.heap, &view, 0);
	shmgc_metadata_free(gc, scratch->offsets, offsets_bytes(gc));
	shmgc_metadata_free(gc, region->trace.bits, trace_bytes(gc));
	shmgc_metadata_free(gc, region->blocks, blocks_bytes(gc));
	shmgc_metadata_free(gc, scratch, sizeof(*scratch));
}

static int commit_cards(struct shmgc_gc *gc, u64 address)
{
	u8 *page;

	if (shmgc_table_get(&gc->card_pages, address))
		return 0;
	page = gc->host.ops->card_page(gc->host.heap, shmgc_table_index(&gc->card_pages, address));
	if (IS_ERR(page))
		return PTR_ERR(page);
	shmgc_table_set(&gc->card_pages, address, (unsigned long)page);
	return 0;
}

static struct shmgc_region *make_region(struct shmgc_gc *gc, size_t index)
{
	struct shmgc_scratch *scratch;
	struct shmgc_region *region;
	int err;

	lockdep_assert_held(&gc->grow_lock);

	/* The four parts are allocated apart, since three are exact powers of two. */
	scratch = shmgc_metadata_alloc(gc, sizeof(*scratch));
	if (IS_ERR(scratch))
		return ERR_CAST(scratch);
	region = &scratch->region;
	region->address = shmgc_table_first(&gc->regions, index);
	region->capacity = gc->region_words;
	region->fresh = true;
	INIT_LIST_HEAD(&region->link);
	INIT_LIST_HEAD(&region->recyclable);
	INIT_LIST_HEAD(&region->trimmable);
	INIT_LIST_HEAD(&region->lending);
	INIT_LIST_HEAD(&region->offered);
	INIT_LIST_HEAD(&region->parking);
	INIT_LIST_HEAD(&region->trace.owing);
	INIT_LIST_HEAD(&region->trace.candidate);
	region->blocks = shmgc_metadata_alloc(gc, blocks_bytes(gc));
	region->trace.bits = shmgc_metadata_alloc(gc, trace_bytes(gc));
	region->trace.remembered = shmgc_metadata_alloc(gc, offsets_bytes(gc));
	scratch->offsets = (u16 *)region->trace.remembered;

	err = PTR_ERR_OR_ZERO(region->blocks) ?: PTR_ERR_OR_ZERO(scratch->offsets);
	err = err ?: PTR_ERR_OR_ZERO(region->trace.bits);
	err = err ?: commit_cards(gc, region->address);
	err = err ?: shmgc_worker_add(gc);
	err = err ?: shmgc_tracer_add(gc);
	if (!err) {
		region->mem = gc->host.ops->commit(gc->host.heap, region->address,
						   shmgc_region_size(gc));
		err = PTR_ERR_OR_ZERO(region->mem);
	}
	if (err) {
		free_region(gc, region);
		return ERR_PTR(err);
	}
	return region;
}

/* Frees regions that are not in the table, or that nobody can look up any more. */
void shmgc_commit_release(struct shmgc_gc *gc, struct list_head *regions)
{
	struct shmgc_region *region, *next;

	list_for_each_entry_safe(region, next, regions, link) {
		list_del(&region->link);
		free_region(gc, region);
		cond_resched();
	}
}

/* Gives free regions back until @bytes have gone or none is left, the trimmed ones first. */
void shmgc_commit_shrink(struct shmgc_gc *gc, s64 bytes)
{
	struct shmgc_region *region;
	int count = WITHDRAW_BATCH;
	LIST_HEAD(withdrawn);

	lockdep_assert_held(&gc->grow_lock);

	while (count == WITHDRAW_BATCH && bytes > 0) {
		shmgc_gate_enter_nofail(gc);
		for (count = 0; count < WITHDRAW_BATCH && bytes > 0; count++) {
			region = shmgc_space_withdraw(gc, &withdrawn);
			if (!region)
				break;
			bytes -= region->capacity * SHMGC_WORD_SIZE;
		}
		shmgc_gate_leave(gc);
		shmgc_commit_release(gc, &withdrawn);
	}
}

/* Gives back the slack of one region. -ENOSPC if none has any. */
static int trim_one(struct shmgc_gc *gc)
{
	struct shmgc_extent whole, part;
	struct shmgc_region *region;
	bool trimmed;
	u32 capacity;
	int err;

	err = shmgc_gate_enter(gc);
	if (err)
		return err;
	region = shmgc_space_claim_trim(gc, &capacity);
	shmgc_gate_leave(gc);
	if (!region)
		return -ENOSPC;

	whole = view_of(region);
	part = (struct shmgc_extent){ whole.address, whole.memory, capacity * SHMGC_WORD_SIZE };
	part.memory = gc->host.ops->narrow(gc->host.heap, &part);
	err = PTR_ERR_OR_ZERO(part.memory);
	if (!err) {
		shmgc_gate_enter_nofail(gc);
		trimmed = shmgc_space_trim(gc, region, capacity, part.memory);
		shmgc_gate_leave(gc);
		gc->host.ops->decommit(gc->host.heap, trimmed ? &whole : &part, part.size);
	}

	shmgc_gc_lock(gc);
	shmgc_space_unclaim(gc);
	shmgc_gc_unlock(gc);
	return err;
}

/*
 * Gives back free regions, and then slack, until @regions more can be committed within the
 * limit. -ENOSPC if there is no more to give, because others have taken the room.
 */
int shmgc_commit_make_room(struct shmgc_gc *gc, long regions)
{
	long excess;
	bool free;
	int err = 0;

	lockdep_assert_held(&gc->grow_lock);

	while (!err) {
		shmgc_gc_lock(gc);
		excess = regions + max_t(long, shmgc_space_committed(gc) - shmgc_space_limit(gc),
					 gc->space->committed - gc->regions.count);
		free = shmgc_space_has_free(gc);
		shmgc_gc_unlock(gc);
		if (excess <= 0)
			break;
		if (free)
			shmgc_commit_shrink(gc, shmgc_regions_to_bytes(gc, excess));
		else
			err = trim_one(gc);
		cond_resched();
	}
	return err;
}

/* Gives back enough slack to pay for a region and its metadata, if there is that much. */
static bool trim_for_region(struct shmgc_gc *gc)
{
	u64 wanted = gc->space->trimmed_words + gc->region_words + gc->region_words / 8;
	bool enough;

	shmgc_gc_lock(gc);
	enough = gc->space->slack_words >= wanted;
	shmgc_gc_unlock(gc);
	while (enough && gc->space->trimmed_words < wanted) {
		enough = !trim_one(gc);
		cond_resched();
	}
	return enough;
}

/* A region with memory for entry @index of the table, in no list and not yet in the table. */
struct shmgc_region *shmgc_commit_region(struct shmgc_gc *gc, size_t index)
{
	struct shmgc_region *region = make_region(gc, index);
	int err = PTR_ERR_OR_ZERO(region);

	if ((err == -ENOMEM || err == -EDQUOT) && trim_for_region(gc))
		return make_region(gc, index);
	return region;
}

/* Adds a free region for small objects. The caller keeps the heap within its limit. */
int shmgc_commit_small(struct shmgc_gc *gc)
{
	struct shmgc_region *region = ERR_PTR(-ENOSPC);
	int err = shmgc_gate_enter(gc);
	size_t index;

	if (err)
		return err;
	index = shmgc_space_claim_index(gc);
	shmgc_gate_leave(gc);

	if (index < gc->regions.count)
		region = shmgc_commit_region(gc, index);

	shmgc_gate_enter_nofail(gc);
	shmgc_space_add(gc, IS_ERR(region) ? NULL : region);
	shmgc_gate_leave(gc);
	return PTR_ERR_OR_ZERO(region);
}

/* Commits up to the heap's min_size, in the place of free regions that have been trimmed. */
int shmgc_commit_minimum(struct shmgc_gc *gc)
{
	bool has_trimmed, is_short;
	int err = 0;

	while (!err && gc->space->min) {
		shmgc_gc_lock(gc);
		has_trimmed = !list_empty(&gc->space->free[SHMGC_FREE_TRIMMED]);
		is_short = shmgc_space_committed(gc) < gc->space->min;
		shmgc_gc_unlock(gc);
		if (has_trimmed)
			shmgc_commit_shrink(gc, 1);
		else if (is_short)
			err = shmgc_commit_small(gc);
		else
			break;
		cond_resched();
	}
	return err;
}
