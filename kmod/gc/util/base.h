/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the collector takes from the kernel, and the arithmetic that its
 * files share. daemon/include supplies the same headers on pthreads.
 */
#ifndef _SHMGC_GC_BASE_H
#define _SHMGC_GC_BASE_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/delay.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/kfifo.h>
#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/wait.h>
#include <linux/wait_bit.h>

#include "gc/gc.h"

/* Sizes inside regions are counted in 8-byte words. A block is the 64 words of one card. */
#define SHMGC_BLOCK_WORDS 64

/* The lowest @count bits, for @count from 1 to 64. */
static inline u64 shmgc_low_bits(unsigned int count)
{
	return ~0ULL >> (64 - count);
}

static inline u64 shmgc_drop_lowest(u64 bits)
{
	return bits & (bits - 1);
}

/* Whether [@start, @start + @length) lies inside [@base, @base + @size). Nothing can wrap. */
static inline bool shmgc_range_inside(u64 start, u64 length, u64 base, u64 size)
{
	return start >= base && start - base <= size && length <= size - (start - base);
}

/* Takes each set bit of @mask in turn, and clears it. */
#define shmgc_for_each_bit(bit, mask) \
	for (; (mask) && ((bit) = __ffs64(mask), true); (mask) = shmgc_drop_lowest(mask))

/* Adds to a counter that has one writer, and readers that hold no lock. */
#define shmgc_count(counter, amount) WRITE_ONCE(counter, (counter) + (amount))

#endif /* _SHMGC_GC_BASE_H */
