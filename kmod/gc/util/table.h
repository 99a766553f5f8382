/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Biased tables: one element for each 2^shift bytes of an address range. The
 * base is stored less the range's first index, so a lookup needs no subtraction.
 * It stays an integer until then, so no out-of-range pointer is ever formed.
 */
#ifndef _SHMGC_GC_TABLE_H
#define _SHMGC_GC_TABLE_H

#include "gc/util/base.h"

/**
 * struct shmgc_table - a view of elements that its user allocates
 * @biased: address of the element that address 0 would have
 * @first: first address covered
 * @count: number of elements
 * @fallback: what elements start as, and what lookups outside the range give
 * @shift: log2 of the bytes that an element covers
 * @width: bytes in an element: 1, 2, 4 or 8
 */
struct shmgc_table {
	unsigned long biased;
	u64 first;
	size_t count;
	u64 fallback;
	u8 shift;
	u8 width;
};

/* The element for an @address that is known to be covered, as an lvalue of @type. */
#define shmgc_table_at(table, type, address) \
	(*(type *)((table)->biased + ((address) >> (table)->shift) * sizeof(type)))

/* The biased base of @width-byte elements that start at @elements. */
static inline unsigned long shmgc_table_bias(unsigned long elements, u64 first, unsigned int shift,
					     unsigned int width)
{
	return elements - (first >> shift) * width;
}

static inline size_t shmgc_table_index(const struct shmgc_table *table, u64 address)
{
	return (address - table->first) >> table->shift;
}

static inline bool shmgc_table_covers(const struct shmgc_table *table, u64 address)
{
	return address >= table->first && shmgc_table_index(table, address) < table->count;
}

/* The first and the last address that element @index covers. */
static inline u64 shmgc_table_first(const struct shmgc_table *table, size_t index)
{
	return table->first + ((u64)index << table->shift);
}

static inline u64 shmgc_table_last(const struct shmgc_table *table, size_t index)
{
	return shmgc_table_first(table, index + 1) - 1;
}

static inline void *shmgc_table_element(const struct shmgc_table *table, size_t index)
{
	return (void *)(table->biased + ((table->first >> table->shift) + index) * table->width);
}

static inline size_t shmgc_table_bytes(const struct shmgc_table *table)
{
	return table->count * table->width;
}

int shmgc_table_init(struct shmgc_table *table, u64 first, u64 size, unsigned int shift,
		     unsigned int width, u64 fallback);
void shmgc_table_attach(struct shmgc_table *table, void *elements);
u64 shmgc_table_get_index(const struct shmgc_table *table, size_t index);
bool shmgc_table_set_index(struct shmgc_table *table, size_t index, u64 value);
u64 shmgc_table_get(const struct shmgc_table *table, u64 address);
bool shmgc_table_set(struct shmgc_table *table, u64 address, u64 value);
bool shmgc_table_fill(struct shmgc_table *table, u64 address, u64 size, u64 value);
size_t shmgc_table_find_set(const struct shmgc_table *table, size_t from, size_t end);
size_t shmgc_table_find_clear(const struct shmgc_table *table, size_t from, size_t end);

#endif /* _SHMGC_GC_TABLE_H */
