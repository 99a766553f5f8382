// SPDX-License-Identifier: GPL-2.0
#include "layout.h"

static bool bit_at(const u64 *bits, u64 index)
{
	return bits[index / 64] >> (index % 64) & 1;
}

/* Counts the references in @size bytes, or fails if one does not lie wholly inside them. */
static int count_refs(const u64 *bits, u32 size)
{
	size_t words = shmgc_bitmap_words(size), i;
	int count = 0;

	for (i = 0; i < words; i++) {
		if (bits[i] && (i * 64 + fls64(bits[i])) * SHMGC_WORD_SIZE > size)
			return -EINVAL;
		count += hweight64(bits[i]);
	}
	return count;
}

/* Checks the sizes and bitmaps that the caller has filled in, and derives the rest. */
int shmgc_layout_finish(struct shmgc_layout *layout)
{
	const u64 *element_bits = layout->bits + shmgc_bitmap_words(layout->size);
	int fixed, element;

	if (layout->size > SHMGC_TYPE_SIZE_MAX || layout->element_size > SHMGC_TYPE_SIZE_MAX)
		return -EINVAL;

	fixed = count_refs(layout->bits, layout->size);
	element = count_refs(element_bits, layout->element_size);
	if (fixed < 0 || element < 0)
		return -EINVAL;
	if (element && (layout->size | layout->element_size) % SHMGC_WORD_SIZE)
		return -EINVAL;

	if (!element)
		layout->element_kind = SHMGC_ELEMENT_PLAIN;
	else if ((u32)element * SHMGC_WORD_SIZE == layout->element_size)
		layout->element_kind = SHMGC_ELEMENT_REFS;
	else
		layout->element_kind = SHMGC_ELEMENT_MIXED;
	layout->has_refs = fixed || element;
	layout->mask = shmgc_layout_refs(layout, 0);
	return 0;
}

/* The references among the 64 words from word @first of an endlessly long payload. */
u64 shmgc_layout_refs(const struct shmgc_layout *layout, u64 first)
{
	const u64 *element_bits = layout->bits + shmgc_bitmap_words(layout->size);
	u32 fixed = layout->size / SHMGC_WORD_SIZE;
	u32 period = layout->element_size / SHMGC_WORD_SIZE;
	unsigned int i;
	u64 mask = 0;
	u32 phase;

	for (i = 0; i < 64 && first + i < fixed; i++)
		mask |= (u64)bit_at(layout->bits, first + i) << i;

	if (i == 64 || layout->element_kind == SHMGC_ELEMENT_PLAIN)
		return mask;
	if (layout->element_kind == SHMGC_ELEMENT_REFS)
		return mask | ~0ULL << i;

	for (phase = (first + i - fixed) % period; i < 64; i++) {
		mask |= (u64)bit_at(element_bits, phase) << i;
		if (++phase == period)
			phase = 0;
	}
	return mask;
}
