// SPDX-License-Identifier: GPL-2.0
/* Copying the regions that are in use, one at a time, with what it takes to find their objects. */
#include "gc/heap/cards.h"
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

	shmgc_gc_lock(gc);
	count = gc->space->used;
	shmgc_gc_unlock(gc);
	return count;
}

/* In a region that has been frozen, old objects lie among the young ones, up to some point. */
static void describe_ages(const struct shmgc_region *region, struct shmgc_captured_region *to)
{
	u32 first = shmgc_region_first_young(region), young = first, block;

	shmgc_for_each_block(block, first, region->head ? 0 : region->top) {
		u64 old = region->blocks[block].live & ~shmgc_words_below(block, first);

		if (old)
			young = block * SHMGC_BLOCK_WORDS + fls64(old);
	}
	if (young > first)
		shmgc_block_map_add(to->dirty, first, young);
	to->young = young * SHMGC_WORD_SIZE;
}

static void describe(struct shmgc_gc *gc, struct shmgc_region *region,
		     struct shmgc_captured_region *to)
{
	struct shmgc_damage damage;
	u32 block;

	memset(to, 0, sizeof(*to));
	to->address = region->address;
	to->size = region->top * SHMGC_WORD_SIZE;
	shmgc_cards_peek(gc, region, to->dirty);
	describe_ages(region, to);
	/* What follows an impossible header gets no start bits, so no reference leads there. */
	if (!region->head)
		shmgc_object_walk(gc, region, false, &damage);

	for (block = 0; block < shmgc_blocks_in(region->top); block++) {
		u64 starts = region->head ? region->head == region && !block :
					    READ_ONCE(region->blocks[block].starts);

		to->starts[block] = starts & shmgc_surviving_words(gc, region, block);
		/* The objects in gaps pass for old ones, but need no cards. */
		if (shmgc_is_in_gap(gc, region, block * SHMGC_BLOCK_WORDS))
			to->dirty[block / 64] |= BIT_ULL(block % 64);
	}
}

/* Returns the first region in use from *@index up to @end, or NULL, and steps past it. */
static struct shmgc_region *find_in_use(struct shmgc_gc *gc, size_t *index, size_t end)
{
	while (*index < end) {
		struct shmgc_region *region = shmgc_region_number(gc, (*index)++);

		if (shmgc_region_in_use(region))
			return region;
	}
	return NULL;
}

/**
 * shmgc_gc_copy_next() - copies the next region that is in use, in the order of addresses
 * @gc: the heap, at a standstill
 * @cursor: 0 at first
 * @to: gets the region's description
 * @copy: is called behind the gate, to take @to->size bytes of @memory
 * @context: its first argument
 *
 * Return: false if there are no more.
 */
bool shmgc_gc_copy_next(struct shmgc_gc *gc, size_t *cursor, struct shmgc_captured_region *to,
			void (*copy)(void *context, const void *memory), void *context)
{
	struct shmgc_region *region = NULL;
	bool has_more = true;
	size_t end;

	while (has_more && !region) {
		shmgc_gate_enter_nofail(gc);
		has_more = shmgc_space_next_stretch(gc, cursor, &end, BATCH_LOOKS);
		region = find_in_use(gc, cursor, end);
		if (region) {
			describe(gc, region, to);
			copy(context, region->mem);
		}
		shmgc_gate_leave(gc);
		cond_resched();
	}
	return region;
}
