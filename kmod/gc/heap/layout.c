// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/layout.h"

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

bool shmgc_layout_spec_is_valid(const struct shmgc_layout_spec *spec)
{
	int element;

	if (spec->size > SHMGC_TYPE_SIZE_MAX || spec->element_size > SHMGC_TYPE_SIZE_MAX)
		return false;
	if (spec->is_weak)
		return spec->size == SHMGC_WORD_SIZE && !spec->element_size && spec->bits[0] == 1;
	element = count_refs(spec->bits + shmgc_bitmap_words(spec->size), spec->element_size);
	if (element < 0 || count_refs(spec->bits, spec->size) < 0)
		return false;
	return !element || !((spec->size | spec->element_size) % SHMGC_WORD_SIZE);
}

/* Checks the sizes and bitmaps that the caller has filled in, and derives the rest. */
int shmgc_layout_finish(struct shmgc_layout *layout)
{
	struct shmgc_layout_spec spec = { .size = layout->size,
					  .element_size = layout->element_size,
					  .bits = layout->bits };
	int fixed, element;

	if (!shmgc_layout_spec_is_valid(&spec))
		return -EINVAL;

	fixed = count_refs(layout->bits, layout->size);
	element = count_refs(layout->bits + shmgc_bitmap_words(layout->size), layout->element_size);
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

/* The table of @count layouts has this many bytes. */
static size_t table_bytes(u32 count)
{
	return roundup_pow_of_two(count) * sizeof(struct shmgc_layout *);
}

static int append(struct shmgc_gc *gc, struct shmgc_layout *layout, bool is_weak)
{
	struct shmgc_layout **table = NULL;
	u32 type = gc->nr_layouts;
	int err;

	if (is_power_of_2(type)) {
		table = shmgc_metadata_alloc(gc, table_bytes(type + 1));
		if (IS_ERR(table))
			return PTR_ERR(table);
		if (gc->layouts)
			memcpy(table, gc->layouts, table_bytes(type));
	}

	err = shmgc_gate_enter(gc);
	if (!err) {
		write_lock(&gc->gate->pass);
		if (table)
			swap(table, gc->layouts);
		gc->layouts[type] = layout;
		gc->nr_layouts++;
		if (is_weak)
			gc->weak_type = type;
		write_unlock(&gc->gate->pass);
		shmgc_gate_leave(gc);
	}
	shmgc_metadata_free(gc, table, table_bytes(err ? type + 1 : type));
	return err;
}

/* Returns the new type's number, which is the next from 1 up. Callers serialize. */
int shmgc_gc_add_layout(struct shmgc_gc *gc, const struct shmgc_layout_spec *spec)
{
	size_t bytes = shmgc_layout_bytes(spec->size, spec->element_size);
	struct shmgc_layout *layout;
	int err;

	if (gc->nr_layouts > SHMGC_TYPE_MASK)
		return -ENOSPC;
	if (spec->is_weak && gc->weak_type)
		return -EINVAL;
	layout = shmgc_metadata_alloc(gc, bytes);
	if (IS_ERR(layout))
		return PTR_ERR(layout);
	layout->size = spec->size;
	layout->element_size = spec->element_size;
	memcpy(layout->bits, spec->bits, bytes - sizeof(*layout));

	err = shmgc_layout_finish(layout) ?: append(gc, layout, spec->is_weak);
	if (!err)
		return gc->nr_layouts - 1;
	shmgc_metadata_free(gc, layout, bytes);
	return err;
}

void shmgc_layout_free_all(struct shmgc_gc *gc)
{
	struct shmgc_layout *layout;
	u32 type;

	for (type = 1; type < gc->nr_layouts; type++) {
		layout = gc->layouts[type];
		shmgc_metadata_free(gc, layout,
				    shmgc_layout_bytes(layout->size, layout->element_size));
	}
	shmgc_metadata_free(gc, gc->layouts, table_bytes(gc->nr_layouts));
}
