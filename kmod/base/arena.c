// SPDX-License-Identifier: GPL-2.0
#include <linux/bitmap.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "base/arena.h"
#include "base/placement.h"

#define UNIT BIT_ULL(SHMGC_ARENA_SHIFT)

#ifdef __x86_64__
#define HAS_WINDOW true
#else
#define HAS_WINDOW false
#endif

unsigned long shmgc_arena_base;
module_param_named(arena_base, shmgc_arena_base, ulong, 0444);
MODULE_PARM_DESC(arena_base, "First address of the arena (default: below PIE programs)");

unsigned long shmgc_arena_size;
module_param_named(arena_size, shmgc_arena_size, ulong, 0444);
MODULE_PARM_DESC(arena_size, "Bytes in the arena (default: 16 TiB, or what there is room for)");

static DEFINE_MUTEX(arena_lock); /* guards taken */
static unsigned long *taken;

int __init shmgc_arena_init(void)
{
	/* Addresses beyond 47 bits are given only to programs that ask for them. */
	u64 space = roundup_pow_of_two(min_t(u64, TASK_SIZE_MAX, BIT_ULL(47)));

	if (!shmgc_arena_size)
		shmgc_arena_size = shmgc_default_arena_size(space);
	if (!shmgc_arena_base)
		shmgc_arena_base = shmgc_default_arena_base(space, shmgc_arena_size, HAS_WINDOW);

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

/* The first of @count free units, in the window if they fit there; @units or more for none. */
static unsigned long find_locked(unsigned long units, unsigned long count)
{
	u64 window = (SHMGC_WINDOW_START - shmgc_arena_base) >> SHMGC_ARENA_SHIFT;
	unsigned long first = units;

	if (HAS_WINDOW && window < units)
		first = bitmap_find_next_zero_area(taken, units, window, count, 0);
	return first < units ? first : bitmap_find_next_zero_area(taken, units, 0, count, 0);
}

int shmgc_arena_take(u64 size, u64 *base)
{
	unsigned long units = shmgc_arena_size >> SHMGC_ARENA_SHIFT, count, first;

	if (size > shmgc_arena_size)
		return -EADDRNOTAVAIL;
	count = DIV_ROUND_UP(size, UNIT);

	mutex_lock(&arena_lock);
	first = find_locked(units, count);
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
