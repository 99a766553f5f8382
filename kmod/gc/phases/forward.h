/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a moved object has gone. Objects keep their order, so the new address follows
 * from the number of live words before the object: its block's entry in a table of
 * offsets, plus a count of live bits. Only an object that has been scattered leaves
 * its new address behind, in the place of its header.
 */
#ifndef _SHMGC_GC_FORWARD_H
#define _SHMGC_GC_FORWARD_H

#include "gc/phases/scratch.h"

/* Fills in the offsets of a region that has moved. */
static inline void shmgc_forward_prepare(struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	u32 blocks = shmgc_blocks_in(scratch->used), rank = 0, i;

	for (i = 0; i < blocks; i++) {
		scratch->offsets[i] = rank;
		rank += hweight64(region->blocks[i].live);
	}
}

/* The new reference to the object whose header was at @word. */
static inline u64 shmgc_forward(const struct shmgc_region *region, u32 word)
{
	const struct shmgc_scratch *scratch = scratch_of(region);
	const struct shmgc_block *block = shmgc_block_of(region, word);
	u32 rank;

	if (scratch->scattered) {
		if (word >= region->top || (block->starts & shmgc_bit_of(word)))
			return shmgc_address_of(region, word + 1);
		return READ_ONCE(region->mem[word]);
	}
	rank = scratch->offsets[word / SHMGC_BLOCK_WORDS] +
	       hweight64(block->live & (shmgc_bit_of(word) - 1));
	return scratch->to[rank >= scratch->split] + (u64)rank * SHMGC_WORD_SIZE;
}

#endif /* _SHMGC_GC_FORWARD_H */
