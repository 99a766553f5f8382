/* SPDX-License-Identifier: GPL-2.0 */
/* A region: the unit in which a heap gets memory, is collected and gives memory back. */
#ifndef _SHMGC_GC_REGION_H
#define _SHMGC_GC_REGION_H

#include "gc/util/base.h"

#define SHMGC_REGION_SHIFT_MIN SHMGC_GROUP_SHIFT

/*
 * The mark bits of one block. @starts has a bit for each object's header, and
 * stays set between cycles, which is what makes the object old. @live has a bit
 * for each word of a marked object. A start that is not live is an object that
 * marking has reached but not scanned or, between cycles, a young one that
 * shmgc_object_find() has come across. In an old region @live is stale, unless the
 * region offers its holes or lends gaps.
 */
struct shmgc_block {
	u64 starts;
	u64 live;
};

enum shmgc_region_state {
	SHMGC_REGION_FREE,
	SHMGC_REGION_CLAIMED, /* on its way into a large object */
	SHMGC_REGION_YOUNG, /* has been allocated from since it was last collected */
	SHMGC_REGION_OLD,
};

/* Words in a bitmap that has a bit for each block of a region. */
#define SHMGC_BLOCK_MAP_WORDS (BIT(SHMGC_REGION_SHIFT_MAX - SHMGC_CARD_SHIFT) / 64)

/* An entry of the table of ages. While it is not NONE, the region stays in the region table. */
enum shmgc_region_age {
	SHMGC_AGE_NONE,
	SHMGC_AGE_OLD, /* it has old objects below its floor */
	SHMGC_AGE_CANDIDATE, /* and the current trace means to evacuate them */
};

/**
 * struct shmgc_region_trace - what a trace keeps about a region; see gc/trace/
 * @bits: for each block, the words of its traced objects; zero between traces
 * @owed: the blocks whose traced objects have to be scanned
 * @owing: in its owner's queue of regions that have such blocks
 * @candidate: in its list of regions to evacuate
 * @remembered: the numbers of the cards that refer into a candidate, as many as it has blocks
 * @nr_remembered: how many there are
 * @sweeps: equals the heap's count, unless the region has dead objects that await the sweep
 * @has_weak: marking has passed a weak reference here whose target was not traced yet
 */
struct shmgc_region_trace {
	u64 *bits;
	u64 owed[SHMGC_BLOCK_MAP_WORDS];
	struct list_head owing;
	struct list_head candidate;
	u32 *remembered;
	u32 nr_remembered;
	u32 sweeps;
	bool has_weak;
};

/**
 * struct shmgc_region - kernel-only; positions and sizes are in words
 * @mem: the collector's address for the region's memory
 * @blocks: the mark bits
 * @address: the clients' address for the region
 * @head: the first region of the large object that this is part of, or NULL
 * @live: words in marked objects
 * @top: end of what has been allocated or lent
 * @gaps: the granules below @floor that have been lent as buffers since the last cycle
 * @floor: below this, only objects with a start bit exist, except in @gaps; above lie buffers
 * @state: enum shmgc_region_state
 * @parsed: has start bits that are not live
 * @fresh: still all zero
 * @trace: its part in the current trace; tracers read its first word together with the above
 * @capacity: end of what has memory, which is less than a region once it has been trimmed
 * @slack: how much of a whole region does not count as used
 * @size: in a head, the large object's size
 * @birth: the heap's clock when the region came into use
 * @buffers: the granules, or sixty-fourths of the region, at which a buffer starts
 * @link: in a free list, the young or the old list, or a cycle's collection set
 * @recyclable: in the heap's list of old regions that have room at the end
 * @trimmable: in the heap's list of old regions that have whole pages of it
 * @lending: in the heap's list of regions that lend gaps
 * @offered: in one of the heap's lists of regions with holes
 * @hole_words: the sum of the holes that it offers, or 0
 * @largest_hole: none of them is longer
 * @parked: the blocks whose cards have been cleaned while a straggler may yet store there
 * @parking: in one of the heap's lists of regions that have such blocks
 *
 * What a cycle needs besides is in struct shmgc_scratch.
 */
struct shmgc_region {
	u64 *mem;
	struct shmgc_block *blocks;
	u64 address;
	struct shmgc_region *head;
	u32 live;
	u32 top;
	u64 gaps;
	u32 floor;
	u8 state;
	bool parsed;
	bool fresh;
	struct shmgc_region_trace trace;
	u32 capacity;
	u32 slack;
	u64 size;
	u64 birth;
	u64 buffers;
	struct list_head link;
	struct list_head recyclable;
	struct list_head trimmable;
	struct list_head lending;
	struct list_head offered;
	u32 hole_words;
	u32 largest_hole;
	u64 parked[SHMGC_BLOCK_MAP_WORDS];
	struct list_head parking;
};

static inline bool shmgc_region_in_use(const struct shmgc_region *region)
{
	return region && region->state >= SHMGC_REGION_YOUNG;
}

static inline bool shmgc_region_lends(const struct shmgc_region *region)
{
	return !list_empty(&region->lending);
}

/* The objects below this word are old, except in gaps. So are the live ones from it on. */
static inline u32 shmgc_region_first_young(const struct shmgc_region *region)
{
	if (region->state != SHMGC_REGION_YOUNG)
		return region->top;
	if (region->head)
		return region->head->live ? region->top : 0;
	return region->floor;
}

static inline struct shmgc_block *shmgc_block_of(const struct shmgc_region *region, u32 word)
{
	return &region->blocks[word / SHMGC_BLOCK_WORDS];
}

static inline u64 shmgc_bit_of(u32 word)
{
	return BIT_ULL(word % SHMGC_BLOCK_WORDS);
}

/* The number of blocks that @words words reach into. */
static inline u32 shmgc_blocks_in(u32 words)
{
	return DIV_ROUND_UP(words, SHMGC_BLOCK_WORDS);
}

/* The mask of the words in @block that lie below @word. */
static inline u64 shmgc_words_below(u32 block, u32 word)
{
	if (block == word / SHMGC_BLOCK_WORDS)
		return shmgc_bit_of(word) - 1;
	return block < word / SHMGC_BLOCK_WORDS ? ~0ULL : 0;
}

/* The mask of the words in @block that are from @first up to @end. */
static inline u64 shmgc_words_between(u32 block, u32 first, u32 end)
{
	return shmgc_words_below(block, end) & ~shmgc_words_below(block, first);
}

/* Each block that has one of the words from @first up to @end. */
#define shmgc_for_each_block(block, first, end) \
	for ((block) = (first) / SHMGC_BLOCK_WORDS; (block) < shmgc_blocks_in(end); (block)++)

/* Adds the blocks of the words from @first up to @end to a map of blocks. */
static inline void shmgc_block_map_add(u64 *map, u32 first, u32 end)
{
	u32 first_block = first / SHMGC_BLOCK_WORDS, end_block = shmgc_blocks_in(end), i;

	shmgc_for_each_block(i, first_block, end_block)
		map[i] |= shmgc_words_between(i, first_block, end_block);
}

static inline bool shmgc_block_map_has(const u64 *map, u32 block)
{
	return map[block / 64] & BIT_ULL(block % 64);
}

/* The first block from @block on that is in @map, or is not below @all_from. */
static inline u32 shmgc_block_map_next(const u64 *map, u32 block, u32 all_from)
{
	u64 bits;

	if (block >= all_from)
		return block;
	for (; block < all_from; block = (block | 63) + 1) {
		bits = map[block / 64] >> block % 64;
		if (bits)
			return min_t(u32, block + __ffs64(bits), all_from);
	}
	return all_from;
}

/* The mask of the words in @block that belong to traced objects. A large one has just one bit. */
static inline u64 shmgc_traced_words(const struct shmgc_region *region, u32 block)
{
	return region->head ? -(region->head->trace.bits[0] & 1) : region->trace.bits[block];
}

static inline u64 shmgc_address_of(const struct shmgc_region *region, u32 word)
{
	return region->address + (u64)word * SHMGC_WORD_SIZE;
}

#endif /* _SHMGC_GC_REGION_H */
