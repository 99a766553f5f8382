/* SPDX-License-Identifier: GPL-2.0 */
/* The range of user addresses that heaps are cut from. */
#ifndef _SHMGC_ARENA_H
#define _SHMGC_ARENA_H

#include <linux/types.h>

/* Slices start on multiples of 2^this bytes. */
#define SHMGC_ARENA_SHIFT 27

extern unsigned long shmgc_arena_base;
extern unsigned long shmgc_arena_size;

int shmgc_arena_init(void);
void shmgc_arena_exit(void);
int shmgc_arena_take(u64 size, u64 *base);
void shmgc_arena_give(u64 base, u64 size);

#endif /* _SHMGC_ARENA_H */
