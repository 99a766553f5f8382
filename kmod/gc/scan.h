/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding the reference slots in a block, from the start bits and the headers.
 * A header may have changed since it was checked, but whatever it says, the
 * slots lie within the block.
 */
#ifndef _SHMGC_GC_SCAN_H
#define _SHMGC_GC_SCAN_H

#include "gc.h"

/* The last object seen, which may reach into @block. Start with SHMGC_SCAN_INIT. */
struct shmgc_scan {
	const struct shmgc_layout *layout;
	s64 payload;
	u64 words;
	u32 block;
};

#define SHMGC_SCAN_INIT ((struct shmgc_scan){ .block = U32_MAX })

/* Takes each set bit of @mask in turn, and clears it. */
#define shmgc_for_each_bit(bit, mask) \
	for (; (mask) && ((bit) = __ffs64(mask), true); (mask) = shmgc_drop_lowest(mask))

static __always_inline void shmgc_scan_load(const struct shmgc_gc *gc, struct shmgc_scan *scan,
					    const u64 *header_at, s64 word)
{
	u64 header = READ_ONCE(*header_at);

	scan->layout = shmgc_layout_of(gc, header);
	scan->words = scan->layout ? shmgc_layout_words(scan->layout, header) : 0;
	scan->payload = word + 1;
}

static __always_inline void shmgc_scan_seek(const struct shmgc_gc *gc, struct shmgc_scan *scan,
					    const struct shmgc_region *region, u32 block)
{
	const struct shmgc_region *head = region->head;
	int start;

	if (head) {
		shmgc_scan_load(gc, scan, head->mem,
				(s64)(head->address - region->address) / SHMGC_WORD_SIZE);
		scan->words = min(scan->words, head->size - 1);
		return;
	}

	start = block ? shmgc_marks_start_before(region, block * SHMGC_BLOCK_WORDS - 1, 0) : -1;
	if (start < 0)
		scan->layout = NULL;
	else
		shmgc_scan_load(gc, scan, region->mem + start, start);
}

/* The mask of the slots in @block. Cheapest when blocks are taken in order. */
static __always_inline u64 shmgc_scan_block(const struct shmgc_gc *gc, struct shmgc_scan *scan,
					    const struct shmgc_region *region, u32 block)
{
	u64 starts = region->head ? 0 : region->blocks[block].starts, slots = 0;
	s64 first = (s64)block * SHMGC_BLOCK_WORDS;
	unsigned int bit;

	if (block != scan->block)
		shmgc_scan_seek(gc, scan, region, block);
	scan->block = block + 1;

	if (scan->layout)
		slots = shmgc_layout_window(scan->layout, first - scan->payload, scan->words);
	shmgc_for_each_bit(bit, starts) {
		shmgc_scan_load(gc, scan, region->mem + first + bit, first + bit);
		if (scan->layout)
			slots |= (scan->layout->mask & shmgc_low_bits(min_t(u64, scan->words, 64)))
				 << bit << 1;
	}
	return slots;
}

/* The first block from @block on that is dirty or not below @all_from. */
static inline u32 shmgc_scan_next(const u8 *cards, u32 block, u32 all_from)
{
	const u8 *dirty;

	if (block >= all_from)
		return block;
	dirty = memchr_inv(cards + block, 0, all_from - block);
	return dirty ? dirty - cards : all_from;
}

/* False if the region is part of a large object that has no references. */
static inline bool shmgc_scan_worthwhile(const struct shmgc_gc *gc,
					 const struct shmgc_region *region)
{
	const struct shmgc_layout *layout;

	if (!region->head)
		return true;
	layout = shmgc_layout_of(gc, READ_ONCE(region->head->mem[0]));
	return layout && layout->has_refs;
}

#endif /* _SHMGC_GC_SCAN_H */
