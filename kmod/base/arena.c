// SPDX-License-Identifier: GPL-2.0
#include <linux/bitmap.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "base/arena.h"

#define UNIT BIT_ULL(SHMGC_ARENA_SHIFT)

unsigned long shmgc_arena_base;
module_param_named(arena_base, shmgc_arena_base, ulong, 0444);
MODULE_PARM_DESC(arena_base, "First address of the arena (default: 3/8 of the address space)");

unsigned long shmgc_arena_size;
module_param_named(arena_size, shmgc_arena_size, ulong, 0444);
MODULE_PARM_DESC(arena_size, "Bytes in the arena (default: 1/8 of the address space)");

static DEFINE_MUTEX(arena_lock); /* guards taken */
static unsigned long *taken;

int __init shmgc_arena_init(void)
{
	/* Addresses beyond 47 bits are given only to programs that ask for them. */
	u64 space = roundup_pow_of_two(min_t(u64, TASK_SIZE_MAX, BIT_ULL(47)));

	/* Above AddressSanitizer's shadow and the legacy mmap base, below its heap and PIE. */
	shmgc_arena_base = shmgc_arena_base ?: space / 8 * 3;
	shmgc_arena_size = shmgc_arena_size ?: space / 8;

	if (!IS_ALIGNED(shmgc_arena_base | shmgc_arena_size, UNIT) ||
	    shmgc_arena_size > TASK_SIZE_MAX ||
	    shmgc_arena_base > TASK_SIZE_MAX - shmgc_arena_size) {
		pr_err("the arena must be multiples of 128 MiB, within user space\n");
		return -EINVAL;
	}

	taken = kvcalloc(BITS_TO_LONGS(shmgc_arena_size >> SHMGC_ARENA_SHIFT), sizeof(long),
			 GFP_KERNEL);
	return taken ? 0 : -ENOMEM;
}

void shmgc_arena_exit(void)
{
	kvfree(taken);
}

int shmgc_arena_take(u64 size, u64 *base)
{
	unsigned long units = shmgc_arena_size >> SHMGC_ARENA_SHIFT, count, first;

	if (size > shmgc_arena_size)
		return -EADDRNOTAVAIL;
	count = DIV_ROUND_UP(size, UNIT);

	mutex_lock(&arena_lock);
	first = bitmap_find_next_zero_area(taken, units, 0, count, 0);
	if (first < units)
		bitmap_set(taken, first, count);
	mutex_unlock(&arena_lock);

	if (first >= units)
		return -EADDRNOTAVAIL;
	*base = shmgc_arena_base + first * UNIT;
	return 0;
}

void shmgc_arena_give(u64 base, u64 size)
{
	mutex_lock(&arena_lock);
	bitmap_clear(taken, (base - shmgc_arena_base) >> SHMGC_ARENA_SHIFT,
		     DIV_ROUND_UP(size, UNIT));
	mutex_unlock(&arena_lock);
}
