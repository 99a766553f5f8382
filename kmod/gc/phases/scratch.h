/* SPDX-License-Identifier: GPL-2.0 */
/* What a cycle keeps about each region that it works on. Between cycles it means nothing. */
#ifndef _SHMGC_GC_SCRATCH_H
#define _SHMGC_GC_SCRATCH_H

#include "gc/heap/region.h"

/**
 * struct shmgc_scratch - positions and sizes are in words
 * @region: the region; the two are allocated together
 * @bound: marking may go below this without further checks
 * @split: live words that go to the first destination
 * @to: where live word n went is @to[n >= @split] + 8 n, as a reference
 * @offsets: for each block, the live words before it, once the region has moved. It
 *	shares its memory with the remembered cards, which are used up by then.
 * @listed: the number of the cycle that @dirty belongs to
 * @dirty: the blocks whose cards were dirty, but for those that marking has logged
 * @owner: the worker that does the work on it
 * @frozen: a straggler may point into it
 * @has_old: is collected by a young cycle, but holds old objects too
 * @pinned: holds a pinned object
 * @moves: its objects slide to new addresses
 * @scattered: those that have lost their start bits have gone into holes
 * @queued: is in its owner's rescan queue
 * @waits: destinations that are not vacant yet, plus one until its owner has read the plan
 * @grey_first: first block that may hold objects that the mark stack had no room for
 * @grey_last: the last such block
 * @used: end of the last live object
 * @fill: the region's top after the cycle; 0 frees it
 * @kept: its live words after the cycle
 * @at: where in @dest[0] its objects go; in @dest[1] they go to the start
 * @dest: the one or two regions that its objects go to
 * @first_source: the first region that waits for this one to be vacated
 * @next_source: the next region in the plan that moves
 * @next_owned: in its owner's list
 * @next_scan: in a worker's list of regions that hold roots
 * @next_queued: in a struct shmgc_queue
 */
struct shmgc_scratch {
	struct shmgc_region region;
	u32 bound;
	u32 split;
	u64 to[2];
	u16 *offsets;
	u64 listed;
	u64 dirty[SHMGC_BLOCK_MAP_WORDS];
	u8 owner;
	bool frozen;
	bool has_old;
	bool pinned;
	bool moves;
	bool scattered;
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

static inline struct shmgc_scratch *scratch_of(const struct shmgc_region *region)
{
	return container_of(region, struct shmgc_scratch, region);
}

/* Regions, first in and first out. */
struct shmgc_queue {
	struct shmgc_region *first;
	struct shmgc_region *last;
};

static inline void shmgc_queue_push(struct shmgc_queue *queue, struct shmgc_region *region)
{
	scratch_of(region)->next_queued = NULL;
	if (queue->first)
		scratch_of(queue->last)->next_queued = region;
	else
		queue->first = region;
	queue->last = region;
}

static inline struct shmgc_region *shmgc_queue_pop(struct shmgc_queue *queue)
{
	struct shmgc_region *region = queue->first;

	if (region)
		queue->first = scratch_of(region)->next_queued;
	return region;
}

#endif /* _SHMGC_GC_SCRATCH_H */
