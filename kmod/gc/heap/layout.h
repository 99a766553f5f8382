/* SPDX-License-Identifier: GPL-2.0 */
/* What the collector knows of a type: how long its objects are, and where their references lie. */
#ifndef _SHMGC_GC_LAYOUT_H
#define _SHMGC_GC_LAYOUT_H

#include "gc/heap/heap.h"

enum shmgc_element_kind {
	SHMGC_ELEMENT_PLAIN,
	SHMGC_ELEMENT_REFS,
	SHMGC_ELEMENT_MIXED,
};

/**
 * struct shmgc_layout - immutable once it has been added to a heap, but for shmgc_weak_hide()
 * @mask: the references among the first 64 words of an endlessly long payload
 * @size: bytes in the fixed part
 * @element_size: bytes in an element of the trailing array, or 0
 * @element_kind: enum shmgc_element_kind
 * @has_refs: whether any object of this type can hold a reference
 * @bits: the fixed part's reference bitmap, then the element's
 */
struct shmgc_layout {
	u64 mask;
	u32 size;
	u32 element_size;
	u8 element_kind;
	bool has_refs;
	u64 bits[];
};

static inline size_t shmgc_layout_bytes(u32 size, u32 element_size)
{
	return sizeof(struct shmgc_layout) +
	       (shmgc_bitmap_words(size) + shmgc_bitmap_words(element_size)) * sizeof(u64);
}

/* Words in the payload. The limits on lengths and sizes keep this from overflowing. */
static inline u64 shmgc_layout_words(const struct shmgc_layout *layout, u64 header)
{
	u64 bytes = layout->size + (header >> SHMGC_LENGTH_SHIFT) * layout->element_size;

	return ((bytes ?: 1) + SHMGC_WORD_SIZE - 1) >> SHMGC_WORD_SHIFT;
}

static inline const struct shmgc_layout *shmgc_layout_of(const struct shmgc_gc *gc, u64 header)
{
	u32 type = header & SHMGC_TYPE_MASK;

	return type - 1 < gc->nr_layouts - 1 ? gc->layouts[type] : NULL;
}

/* Words in an object with this header, the header included, or 0 if it has no type. */
static inline u64 shmgc_object_words(const struct shmgc_gc *gc, u64 header)
{
	const struct shmgc_layout *layout = shmgc_layout_of(gc, header);

	return layout ? shmgc_layout_words(layout, header) + 1 : 0;
}

int shmgc_layout_finish(struct shmgc_layout *layout);
void shmgc_layout_free_all(struct shmgc_gc *gc);
u64 shmgc_layout_refs(const struct shmgc_layout *layout, u64 first);

/*
 * The references among the 64 words from word @first of a payload of @words
 * words. @first is negative, down to -64, if the payload starts later.
 */
static inline u64 shmgc_layout_window(const struct shmgc_layout *layout, s64 first, u64 words)
{
	u64 mask;

	if (first >= (s64)words || first <= -64)
		return 0;
	if (first > 0 && words > 64)
		return shmgc_layout_refs(layout, first) &
		       shmgc_low_bits(min_t(u64, words - first, 64));

	mask = layout->mask & shmgc_low_bits(min_t(u64, words, 64));
	return first > 0 ? mask >> first : mask << -first;
}

#endif /* _SHMGC_GC_LAYOUT_H */
