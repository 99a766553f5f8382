/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding the reference slots in a block, from the start bits and the headers.
 * A header may have changed since it was checked, but whatever it says, the
 * slots lie within the block.
 */
#ifndef _SHMGC_GC_SCAN_H
#define _SHMGC_GC_SCAN_H

#include "gc/heap/layout.h"
#include "gc/heap/marks.h"
#include "gc/heap/space.h"

/**
 * struct shmgc_shape - what a header means, kept because the next one is often the same
 * @header: the header
 * @layout: its type, or NULL if it has none
 * @words: of the payload; without a type, more than any region has
 * @bits: a bit for the header and for each of those words, as far as they fit
 * @refs: the references among the first 64 of them
 */
struct shmgc_shape {
	u64 header;
	const struct shmgc_layout *layout;
	u64 words;
	u64 bits;
	u64 refs;
};

#define SHMGC_SHAPE_INIT ((struct shmgc_shape){ .words = U32_MAX })

/* The last object seen, which may reach into @block. Start with SHMGC_SCAN_INIT. */
struct shmgc_scan {
	struct shmgc_shape shape;
	s64 payload;
	u32 block;
};

#define SHMGC_SCAN_INIT ((struct shmgc_scan){ .shape = SHMGC_SHAPE_INIT, .block = U32_MAX })

/* A predicted branch here lets the processor go on to the slots before it has the header. */
static __always_inline void shmgc_shape_update(const struct shmgc_gc *gc, struct shmgc_shape *shape,
					       u64 header)
{
	const struct shmgc_layout *layout;
	u64 payload;

	if (likely(header == shape->header))
		return;

	layout = shmgc_layout_of(gc, header);
	shape->header = header;
	shape->layout = layout;
	shape->words = layout ? shmgc_layout_words(layout, header) : U32_MAX;
	payload = shmgc_low_bits(min_t(u64, shape->words, 64));
	shape->bits = 2 * payload + 1;
	shape->refs = layout ? layout->mask & payload : 0;
}

static __always_inline void shmgc_scan_seek(const struct shmgc_gc *gc, struct shmgc_scan *scan,
					    const struct shmgc_region *region, u32 block)
{
	const struct shmgc_region *head = region->head;
	u64 header = 0;
	int start;

	if (head) {
		header = READ_ONCE(head->mem[0]);
		scan->payload = (s64)(head->address - region->address) / SHMGC_WORD_SIZE + 1;
	} else if (block) {
		start = shmgc_marks_start_before(region, block * SHMGC_BLOCK_WORDS - 1, 0);
		header = start < 0 ? 0 : READ_ONCE(region->mem[start]);
		scan->payload = start + 1;
	}
	shmgc_shape_update(gc, &scan->shape, header);
}

/* The mask of the slots in @block. Cheapest when blocks are taken in order. */
static __always_inline u64 shmgc_scan_block(const struct shmgc_gc *gc, struct shmgc_scan *scan,
					    const struct shmgc_region *region, u32 block)
{
	u64 starts = region->head ? 0 : READ_ONCE(region->blocks[block].starts), slots = 0;
	s64 first = (s64)block * SHMGC_BLOCK_WORDS;
	const u64 *words = region->mem + first;
	unsigned int bit;

	if (block != scan->block)
		shmgc_scan_seek(gc, scan, region, block);
	scan->block = block + 1;

	if (scan->shape.layout)
		slots = shmgc_layout_window(scan->shape.layout, first - scan->payload,
					    scan->shape.words);
	if (starts)
		scan->payload = first + fls64(starts);
	shmgc_for_each_bit(bit, starts) {
		shmgc_shape_update(gc, &scan->shape, READ_ONCE(words[bit]));
		slots |= scan->shape.refs * 2 << bit;
	}
	return slots & shmgc_surviving_words(gc, region, block);
}

static __always_inline void shmgc_scan_prefetch(const struct shmgc_region *region, u32 block)
{
	const void *words = region->mem + block * SHMGC_BLOCK_WORDS;
	unsigned int offset;

	for (offset = 0; offset < BIT(SHMGC_CARD_SHIFT); offset += 64)
		__builtin_prefetch(words + offset);
	if (!region->head)
		__builtin_prefetch(&region->blocks[block]);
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
