// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/marks.h"

/* The last start from @lowest to @word, or -1. */
int shmgc_marks_start_before(const struct shmgc_region *region, u32 word, u32 lowest)
{
	u32 block = word / SHMGC_BLOCK_WORDS, start;
	u64 bits = region->blocks[block].starts & shmgc_low_bits(word % SHMGC_BLOCK_WORDS + 1);

	while (!bits) {
		if (block == lowest / SHMGC_BLOCK_WORDS)
			return -1;
		bits = region->blocks[--block].starts;
	}
	start = block * SHMGC_BLOCK_WORDS + fls64(bits) - 1;
	return start >= lowest ? (int)start : -1;
}

/* Makes the object at @word live. Returns false if it runs into another one. */
bool shmgc_marks_claim(struct shmgc_region *region, u32 word, u32 words)
{
	struct shmgc_block *block = shmgc_block_of(region, word);
	u32 shift = word % SHMGC_BLOCK_WORDS, count;
	u64 own = shmgc_bit_of(word), bits;

	region->live += words;
	for (; words; words -= count, block++, shift = 0, own = 0) {
		count = min(words, SHMGC_BLOCK_WORDS - shift);
		bits = shmgc_low_bits(count) << shift;
		if (((block->starts & ~own) | block->live) & bits)
			return false;
		block->live |= bits;
	}
	return true;
}

/* The end of the last live object. */
u32 shmgc_marks_end(const struct shmgc_region *region)
{
	u32 block = shmgc_blocks_in(region->top);

	while (block--) {
		if (region->blocks[block].live)
			return block * SHMGC_BLOCK_WORDS + fls64(region->blocks[block].live);
	}
	return 0;
}

/* The size of the longest run of first live objects that fits in @room words. */
u32 shmgc_marks_split(const struct shmgc_region *region, u32 room)
{
	const struct shmgc_block *block = region->blocks;
	u32 skip = room, word;
	u64 live;

	if (region->live <= room)
		return region->live;

	/* Find the first live word that does not fit, and go back to the start of its object. */
	for (; hweight64(block->live) <= skip; block++)
		skip -= hweight64(block->live);
	for (live = block->live; skip; skip--)
		live &= live - 1;
	word = (block - region->blocks) * SHMGC_BLOCK_WORDS + __ffs64(live);
	return room - (word - shmgc_marks_start_before(region, word, 0));
}

/* The first word from @word on that is @live, or is not. @end if there is none before that. */
u32 shmgc_marks_find(const struct shmgc_region *region, u32 word, u32 end, bool live)
{
	u64 flip = live ? 0 : ~0ULL, bits;

	for (; word < end; word = (word | (SHMGC_BLOCK_WORDS - 1)) + 1) {
		bits = (shmgc_block_of(region, word)->live ^ flip) >> word % SHMGC_BLOCK_WORDS;
		if (bits)
			return min_t(u32, word + __ffs64(bits), end);
	}
	return end;
}

/* Of a region of @blocks blocks. A large object uses only the first. */
void shmgc_marks_clear(struct shmgc_region *region, u32 blocks)
{
	memset64((u64 *)region->blocks, 0,
		 (region->head ? 1 : blocks) * sizeof(*region->blocks) / sizeof(u64));
}
