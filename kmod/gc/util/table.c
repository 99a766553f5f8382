// SPDX-License-Identifier: GPL-2.0
/*
 * The bounds-checked operations on biased tables. Those that change something
 * return false, and change nothing, when asked to go outside the table.
 */
#include "gc/util/table.h"

/* Sets the geometry. The table is usable once shmgc_table_attach() has given it memory. */
int shmgc_table_init(struct shmgc_table *table, u64 first, u64 size, unsigned int shift,
		     unsigned int width, u64 fallback)
{
	if (!shift || shift >= 64 || !size || size - 1 > U64_MAX - first)
		return -EINVAL;
	if ((first | size) & shmgc_low_bits(shift))
		return -EINVAL;
	if (!is_power_of_2(width) || width > sizeof(u64) || size >> shift > SIZE_MAX / width)
		return -EINVAL;

	*table = (struct shmgc_table){
		.first = first,
		.count = size >> shift,
		.fallback = fallback,
		.shift = shift,
		.width = width,
	};
	return 0;
}

/* @elements is shmgc_table_bytes() of zeroed memory, which the caller goes on owning. */
void shmgc_table_attach(struct shmgc_table *table, void *elements)
{
	table->biased = shmgc_table_bias((unsigned long)elements, table->first, table->shift,
					 table->width);
	if (table->fallback)
		shmgc_table_fill(table, table->first, (u64)table->count << table->shift,
				 table->fallback);
}

/* Elements of 8 bytes can publish pointers to readers that hold no lock. */
u64 shmgc_table_get_index(const struct shmgc_table *table, size_t index)
{
	void *element;

	if (index >= table->count)
		return table->fallback;

	element = shmgc_table_element(table, index);
	switch (table->width) {
	case 1:
		return READ_ONCE(*(u8 *)element);
	case 2:
		return READ_ONCE(*(u16 *)element);
	case 4:
		return READ_ONCE(*(u32 *)element);
	default:
		/* Pairs with the release in shmgc_table_set_index(). */
		return smp_load_acquire((u64 *)element);
	}
}

bool shmgc_table_set_index(struct shmgc_table *table, size_t index, u64 value)
{
	void *element;

	if (index >= table->count)
		return false;

	element = shmgc_table_element(table, index);
	switch (table->width) {
	case 1:
		WRITE_ONCE(*(u8 *)element, value);
		break;
	case 2:
		WRITE_ONCE(*(u16 *)element, value);
		break;
	case 4:
		WRITE_ONCE(*(u32 *)element, value);
		break;
	default:
		/* Pairs with the acquire in shmgc_table_get_index(). */
		smp_store_release((u64 *)element, value);
	}
	return true;
}

u64 shmgc_table_get(const struct shmgc_table *table, u64 address)
{
	if (!shmgc_table_covers(table, address))
		return table->fallback;
	return shmgc_table_get_index(table, shmgc_table_index(table, address));
}

bool shmgc_table_set(struct shmgc_table *table, u64 address, u64 value)
{
	return shmgc_table_covers(table, address) &&
	       shmgc_table_set_index(table, shmgc_table_index(table, address), value);
}

/* Sets every element that covers a byte of [@address, @address + @size). */
bool shmgc_table_fill(struct shmgc_table *table, u64 address, u64 size, u64 value)
{
	size_t index, last;

	if (!shmgc_range_inside(address, size, table->first, (u64)table->count << table->shift))
		return false;
	if (!size)
		return true;

	last = shmgc_table_index(table, address + (size - 1));
	for (index = shmgc_table_index(table, address); index <= last; index++)
		shmgc_table_set_index(table, index, value);
	return true;
}

/* The first index in [@from, @end) whose element is not the fallback, or @end. */
size_t shmgc_table_find_set(const struct shmgc_table *table, size_t from, size_t end)
{
	size_t last = min(end, table->count);
	const u8 *bytes, *found;

	if (from >= last)
		return end;
	if (table->width == 1) {
		bytes = shmgc_table_element(table, from);
		found = memchr_inv(bytes, table->fallback, last - from);
		return found ? from + (found - bytes) : end;
	}
	while (from < last && shmgc_table_get_index(table, from) == table->fallback)
		from++;
	return from < last ? from : end;
}

/* The first index in [@from, @end) whose element is the fallback, or @end. */
size_t shmgc_table_find_clear(const struct shmgc_table *table, size_t from, size_t end)
{
	while (from < end && shmgc_table_get_index(table, from) != table->fallback)
		from++;
	return min(from, end);
}
