// SPDX-License-Identifier: GPL-2.0
/* Copying the regions that are in use, one at a time, with what it takes to find their objects. */
#include "gc/heap/gate.h"
#include "gc/heap/object.h"
#include "gc/heap/space.h"

/* Entries of the region table that are looked at in one pass through the gate. */
#define BATCH_LOOKS 4096

static_assert(BIT(SHMGC_REGION_SHIFT_MAX - SHMGC_CARD_SHIFT) == SHMGC_CAPTURE_BLOCKS);

/* How many regions shmgc_gc_copy_next() would give. During a standstill that does not rise. */
size_t shmgc_gc_regions_in_use(struct shmgc_gc *gc)
{
	size_t count;

	mutex_lock(&gc->lock);
	count = gc->space->used;
	shmgc_gc_unlock(gc);
	return count;
}

static u32 first_young_word(const struct shmgc_region *region)
{
	if (region->state != SHMGC_REGION_YOUNG)
		return region->top;
	if (region->head)
		return region->head->live ? region->top : 0;
	return region->floor;
}

static void describe(struct shmgc_gc *gc, struct shmgc_region *region,
		     struct shmgc_captured_region *to)
{
	struct shmgc_damage damage;
	u32 block;

	to->address = region->address;
	to->size = region->top * SHMGC_WORD_SIZE;
	to->young = first_young_word(region) * SHMGC_WORD_SIZE;
	/* What follows an impossible header gets no start bits, so no reference leads there. */
	if (!region->head)
		shmgc_object_walk(gc, region, false, &damage);

	for (block = 0; block < shmgc_blocks_in(region->top); block++) {
		u64 starts = region->head ? region->head == region && !block :
					    READ_ONCE(region->blocks[block].starts);

		to->starts[block] = starts & shmgc_surviving_words(gc, region, block);
		/* The objects in gaps pass for old ones, but need no cards. */
		if (shmgc_is_in_gap(gc, region, block * SHMGC_BLOCK_WORDS) ||
		    shmgc_gc_card_is_dirty(gc, shmgc_address_of(region, block * SHMGC_BLOCK_WORDS)))
			to->dirty[block / 64] |= BIT_ULL(block % 64);
	}
}

/**
 * shmgc_gc_copy_next() - copies the next region that is in use, in the order of addresses
 * @gc: the heap, at a standstill
 * @cursor: 0 at first
 * @to: zeroed; gets the region's description
 * @memory: has room for a region, and gets @to->size bytes
 *
 * Return: false if there are no more.
 */
bool shmgc_gc_copy_next(struct shmgc_gc *gc, size_t *cursor, struct shmgc_captured_region *to,
			void *memory)
{
	struct shmgc_region *region;
	bool found = false;
	size_t end;

	while (!found && *cursor < gc->regions.count) {
		end = min_t(size_t, *cursor + BATCH_LOOKS, gc->regions.count);
		shmgc_gate_enter_nofail(gc);
		do {
			region = shmgc_region_number(gc, (*cursor)++);
			found = shmgc_region_in_use(region);
		} while (!found && *cursor < end);
		if (found) {
			describe(gc, region, to);
			memcpy(memory, region->mem, to->size);
		}
		shmgc_gate_leave(gc);
		cond_resched();
	}
	return found;
}
