/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the arena lies by default, and how much of it one user gets.
 *
 * The kernel loads position-independent programs from two thirds of the address space up, and
 * libraries near its end. The legacy mmap layout starts at a quarter or a third, and grows upwards.
 * AddressSanitizer's shadow ends at a quarter or lower. So the room is between 3/8 and 2/3.
 */
#ifndef _SHMGC_PLACEMENT_H
#define _SHMGC_PLACEMENT_H

#include <linux/kernel.h>
#include <linux/sizes.h>

/*
 * On x86-64, all versions of ThreadSanitizer and MemorySanitizer let a program map these addresses,
 * and nothing else uses them. Heaps go here while they fit. The others start at the bottom of the
 * arena, since newer AddressSanitizers keep their allocator just below the window.
 */
#define SHMGC_WINDOW_START 0x550000000000ULL
#define SHMGC_WINDOW_END 0x555500000000ULL

#define SHMGC_ARENA_DEFAULT_MAX BIT_ULL(44)
#define SHMGC_USER_SPAN_AMPLE BIT_ULL(40)

/* @space, here and below, is the size of the address space: a power of two. */
static inline u64 shmgc_default_arena_size(u64 space)
{
	return min_t(u64, round_down(space / 3 * 2, (u64)SZ_1G) - space / 8 * 3,
		     SHMGC_ARENA_DEFAULT_MAX);
}

static inline u64 shmgc_default_arena_base(u64 space, u64 size, bool has_window)
{
	return has_window && size < SHMGC_WINDOW_END ? SHMGC_WINDOW_END - size : space / 8 * 3;
}

/* A quarter of the arena, or up to half of a small one. */
static inline u64 shmgc_default_user_span(u64 arena_size)
{
	return max_t(u64, arena_size / 4, min_t(u64, arena_size / 2, SHMGC_USER_SPAN_AMPLE));
}

#endif /* _SHMGC_PLACEMENT_H */
