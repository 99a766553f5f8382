/* SPDX-License-Identifier: GPL-2.0 */
/* A region: the unit in which a heap gets memory, is collected and gives memory back. */
#ifndef _SHMGC_GC_REGION_H
#define _SHMGC_GC_REGION_H

#include "base.h"

#define SHMGC_REGION_SHIFT_MIN SHMGC_GROUP_SHIFT
#define SHMGC_REGION_SHIFT_MAX 18

/*
 * The mark bits of one block. @starts has a bit for each object's header, and
 * stays set between cycles, which is what makes the object old. @live has a bit
 * for each word of a marked object. A start that is not live is an object that
 * marking has reached but not scanned or, between cycles, a young one that
 * shmgc_object_find() has come across. In an old region @live is stale.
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

/**
 * struct shmgc_region - kernel-only; positions and sizes are in words
 * @mem: the collector's address for the region's memory
 * @blocks: the mark bits
 * @bound: marking may go below this without further ado
 * @live: words in marked objects
 * @top: end of what has been allocated or lent
 * @floor: below this, only objects with a start bit exist; above lie buffers
 * @offsets: for each block, the live words before it, once the region has moved
 * @to: where live word n went is @to[n >= @split] + 8 n, as a reference
 * @split: live words that go to the first destination
 * @state: enum shmgc_region_state
 * @parsed: has start bits that are not live
 * @fresh: still all zero
 * @address: the clients' address for the region
 * @head: the first region of the large object that this is part of, or NULL
 * @size: in a head, the large object's size
 * @birth: the heap's clock when the region came into use
 * @buffers: the sixty-fourths of the region at which a buffer starts
 * @link: in a free list, the young or the old list, or a cycle's set
 * @spare: in the heap's list of old regions that have room at the end
 *
 * The rest is meaningful only during a cycle.
 *
 * @owner: the worker that does the work on it
 * @frozen: a straggler may point into it
 * @sticky: is collected by a young cycle, but holds old objects too
 * @pinned: holds a pinned object
 * @moves: its objects change their addresses
 * @queued: is in its owner's rescan queue
 * @waits: destinations that are not vacant yet, plus one until its owner has read the plan
 * @grey_first: first block that may hold objects that the mark stack had no room for
 * @grey_last: the last such block
 * @used: end of the last live object
 * @fill: @top after the cycle; 0 frees the region
 * @kept: @live after the cycle
 * @at: where in @dest[0] its objects go; in @dest[1] they go to the start
 * @dest: the one or two regions that its objects go to
 * @first_source: the first region that waits for this one to be vacated
 * @next_source: the next region in the plan that moves
 * @next_owned: in its owner's list
 * @next_scan: in a worker's list of regions that hold roots
 * @next_queued: in a queue of the phase
 */
struct shmgc_region {
	u64 *mem;
	struct shmgc_block *blocks;
	u32 bound;
	u32 live;
	u32 top;
	u32 floor;
	u16 *offsets;
	u64 to[2];
	u32 split;
	u8 state;
	bool parsed;
	bool fresh;
	u64 address;
	struct shmgc_region *head;
	u64 size;
	u64 birth;
	u64 buffers;
	struct list_head link;
	struct list_head spare;

	u8 owner;
	bool frozen;
	bool sticky;
	bool pinned;
	bool moves;
	bool queued;
	u8 waits;
	u16 grey_first;
	u16 grey_last;
	u32 used;
	u32 fill;
	u32 kept;
	u32 at;
	struct shmgc_region *dest[2];
	struct shmgc_region *first_source;
	struct shmgc_region *next_source;
	struct shmgc_region *next_owned;
	struct shmgc_region *next_scan;
	struct shmgc_region *next_queued;
};

/* A first-in, first-out queue through next_queued. */
struct shmgc_queue {
	struct shmgc_region *first;
	struct shmgc_region *last;
};

static inline void shmgc_queue_push(struct shmgc_queue *queue, struct shmgc_region *region)
{
	region->next_queued = NULL;
	if (queue->first)
		queue->last->next_queued = region;
	else
		queue->first = region;
	queue->last = region;
}

static inline struct shmgc_region *shmgc_queue_pop(struct shmgc_queue *queue)
{
	struct shmgc_region *region = queue->first;

	if (region)
		queue->first = region->next_queued;
	return region;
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

static inline u64 shmgc_address_of(const struct shmgc_region *region, u32 word)
{
	return region->address + (u64)word * SHMGC_WORD_SIZE;
}

int shmgc_marks_start_before(const struct shmgc_region *region, u32 word, u32 lowest);
bool shmgc_marks_claim(struct shmgc_region *region, u32 word, u32 words);
u32 shmgc_marks_end(const struct shmgc_region *region);
u32 shmgc_marks_split(const struct shmgc_region *region, u32 room);
void shmgc_marks_index(struct shmgc_region *region);

/* The reference to the object whose header was at @word of a region that moved. */
static inline u64 shmgc_marks_forward(const struct shmgc_region *region, u32 word)
{
	u32 rank = region->offsets[word / SHMGC_BLOCK_WORDS] +
		   hweight64(shmgc_block_of(region, word)->live & (shmgc_bit_of(word) - 1));

	return region->to[rank >= region->split] + (u64)rank * SHMGC_WORD_SIZE;
}

#endif /* _SHMGC_GC_REGION_H */
