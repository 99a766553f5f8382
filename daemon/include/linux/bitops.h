/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_BITOPS_H
#define HOST_LINUX_BITOPS_H

#include <linux/kernel.h>

#define BIT(bit) (1UL << (bit))
#define BIT_ULL(bit) (1ULL << (bit))

static inline unsigned long __ffs64(u64 word)
{
	return __builtin_ctzll(word);
}

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

static inline unsigned long hweight64(u64 word)
{
	return __builtin_popcountll(word);
}

static inline u64 ror64(u64 word, unsigned int count)
{
	return word >> (count % 64) | word << (-count % 64);
}

static inline bool is_power_of_2(unsigned long value)
{
	return value && !(value & (value - 1));
}

static inline unsigned long roundup_pow_of_two(unsigned long value)
{
	return BIT(fls64(value - 1));
}

/* Scrambles a number, one to one. The factor is 2^64 divided by the golden ratio. */
static inline u64 host_scramble(u64 word)
{
	for (int round = 0; round < 3; round++)
		word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
	return word;
}

#endif /* HOST_LINUX_BITOPS_H */
