// SPDX-License-Identifier: GPL-2.0
/*
 * Giving regions memory and taking it back. This sleeps, so it happens under
 * grow_lock, and passes the gate only to publish or withdraw a region.
 *
 * Small objects use the lowest addresses of the slice and large ones the
 * highest, so that the small ones do not break up the runs.
 */
#include "cycle.h"

/* Regions withdrawn in one pass through the gate. */
#define TRIM_BATCH 64

static size_t blocks_bytes(const struct shmgc_gc *gc)
{
	return shmgc_region_blocks(gc) * sizeof(struct shmgc_block);
}

static size_t offsets_bytes(const struct shmgc_gc *gc)
{
	return shmgc_region_blocks(gc) * sizeof(u16);
}

static void free_region(struct shmgc_gc *gc, struct shmgc_region *region)
{
	if (region->mem)
		gc->ops->decommit(gc, region);
	if (!IS_ERR_OR_NULL(region->offsets))
		gc->ops->free(gc, region->offsets, offsets_bytes(gc));
	if (!IS_ERR_OR_NULL(region->blocks))
		gc->ops->free(gc, region->blocks, blocks_bytes(gc));
	gc->ops->free(gc, region, sizeof(*region));
}

static int commit_cards(struct shmgc_gc *gc, u64 address)
{
	u8 *page;

	if (shmgc_table_get(&gc->card_pages, address))
		return 0;
	page = gc->ops->card_page(gc, address);
	if (IS_ERR(page))
		return PTR_ERR(page);
	shmgc_table_set(&gc->card_pages, address, (unsigned long)page);
	return 0;
}

/* A region with memory for entry @index of the table, in no list and not yet in the table. */
struct shmgc_region *shmgc_commit_region(struct shmgc_gc *gc, size_t index)
{
	struct shmgc_region *region;
	int err;

	lockdep_assert_held(&gc->grow_lock);

	/* The three parts are allocated apart, since two are exact powers of two. */
	region = gc->ops->alloc(gc, sizeof(*region));
	if (IS_ERR(region))
		return region;
	region->address = shmgc_table_first(&gc->regions, index);
	region->fresh = true;
	INIT_LIST_HEAD(&region->link);
	INIT_LIST_HEAD(&region->spare);
	region->blocks = gc->ops->alloc(gc, blocks_bytes(gc));
	region->offsets = gc->ops->alloc(gc, offsets_bytes(gc));

	err = PTR_ERR_OR_ZERO(region->blocks) ?: PTR_ERR_OR_ZERO(region->offsets);
	err = err ?: commit_cards(gc, region->address);
	err = err ?: shmgc_worker_add(gc);
	err = err ?: gc->ops->commit(gc, region);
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

/* Takes the coldest free region out of the table. */
static bool withdraw(struct shmgc_gc *gc, struct list_head *withdrawn)
{
	struct shmgc_space *space = &gc->space;
	struct list_head *list = &space->free[!list_empty(&space->free[1])];
	struct shmgc_region *region;
	size_t index;

	if (list_empty(list))
		return false;

	region = list_last_entry(list, struct shmgc_region, link);
	index = shmgc_table_index(&gc->regions, region->address);
	shmgc_table_set_index(&gc->regions, index, 0);
	list_move(&region->link, withdrawn);
	space->low_hint = min(space->low_hint, index);
	space->committed--;
	return true;
}

/* Gives free regions back until @target are committed, or none is free. */
void shmgc_commit_trim(struct shmgc_gc *gc, long target)
{
	LIST_HEAD(withdrawn);
	int count = TRIM_BATCH;

	lockdep_assert_held(&gc->grow_lock);

	while (count == TRIM_BATCH && gc->space.committed > target) {
		shmgc_gate_enter_nofail(gc);
		for (count = 0; count < TRIM_BATCH && gc->space.committed > target; count++) {
			if (!withdraw(gc, &withdrawn))
				break;
		}
		shmgc_gate_leave(gc);
		shmgc_commit_release(gc, &withdrawn);
	}
}

/* Adds a free region for small objects. The caller keeps the heap within its limit. */
int shmgc_commit_small(struct shmgc_gc *gc)
{
	struct shmgc_space *space = &gc->space;
	struct shmgc_region *region;
	size_t index;
	int err;

	err = shmgc_gate_enter(gc);
	if (err)
		return err;
	while (shmgc_region_number(gc, space->low_hint))
		space->low_hint++;
	index = space->low_hint;
	space->claiming = index < gc->regions.count;
	shmgc_gate_leave(gc);
	if (index == gc->regions.count)
		return -ENOSPC;

	region = shmgc_commit_region(gc, index);

	shmgc_gate_enter_nofail(gc);
	space->claiming = false;
	if (!IS_ERR(region)) {
		shmgc_table_set_index(&gc->regions, index, (unsigned long)region);
		list_add_tail(&region->link, &space->free[0]);
		space->low_end = max(space->low_end, index + 1);
		space->committed++;
	}
	shmgc_gate_leave(gc);
	return PTR_ERR_OR_ZERO(region);
}
