/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays of bits. The caller serializes all access. */
#ifndef HOST_LINUX_BITMAP_H
#define HOST_LINUX_BITMAP_H

#include <linux/bitops.h>
#include <linux/string.h>

#define BITS_TO_LONGS(bits) DIV_ROUND_UP(bits, BITS_PER_LONG)

static inline bool test_bit(unsigned long bit, const unsigned long *map)
{
	return map[bit / BITS_PER_LONG] & BIT(bit % BITS_PER_LONG);
}

static inline void __clear_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] &= ~BIT(bit % BITS_PER_LONG);
}

static inline bool __test_and_set_bit(unsigned long bit, unsigned long *map)
{
	bool was_set = test_bit(bit, map);

	map[bit / BITS_PER_LONG] |= BIT(bit % BITS_PER_LONG);
	return was_set;
}

static inline void bitmap_set(unsigned long *map, unsigned long first, unsigned long count)
{
	while (count--)
		__test_and_set_bit(first + count, map);
}

static inline void bitmap_clear(unsigned long *map, unsigned long first, unsigned long count)
{
	while (count--)
		__clear_bit(first + count, map);
}

static inline void bitmap_copy(unsigned long *to, const unsigned long *from, unsigned long bits)
{
	memcpy(to, from, BITS_TO_LONGS(bits) * sizeof(*to));
}

static inline unsigned long find_next_bit(const unsigned long *map, unsigned long size,
					  unsigned long bit)
{
	while (bit < size && !test_bit(bit, map))
		bit++;
	return bit;
}

/* The start of @count clear bits, or @size. */
static inline unsigned long bitmap_find_next_zero_area(const unsigned long *map, unsigned long size,
						       unsigned long start, unsigned long count,
						       unsigned long align_mask)
{
	for (;;) {
		unsigned long taken;

		start = (start + align_mask) & ~align_mask;
		if (start + count > size)
			return size;
		taken = find_next_bit(map, start + count, start);
		if (taken == start + count)
			return start;
		start = taken + 1;
	}
}

#define for_each_set_bit(bit, map, size) \
	for ((bit) = 0; ((bit) = find_next_bit(map, size, bit)) < (size); (bit)++)

#endif /* HOST_LINUX_BITMAP_H */
