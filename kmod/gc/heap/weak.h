/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A weak reference is an object of the heap's weak type, whose one word is a reference that is
 * set when it is made. Young cycles treat that like any other. A full cycle or a trace does
 * not follow it, and clears it if nothing else leads to its target.
 */
#ifndef _SHMGC_GC_WEAK_H
#define _SHMGC_GC_WEAK_H

#include "gc/heap/heap.h"
#include "gc/heap/region.h"

/* Whether the object that starts at @word of a region of small objects is one. */
static inline bool shmgc_weak_is_at(const struct shmgc_gc *gc, const struct shmgc_region *region,
				    u32 word)
{
	return (READ_ONCE(region->mem[word]) & SHMGC_TYPE_MASK) == gc->weak_type;
}

/* Whether the slot at @word is that of a weak reference which has its start bit. */
static inline bool shmgc_weak_has_slot(const struct shmgc_gc *gc, const struct shmgc_region *region,
				       u32 word)
{
	return gc->weak_type && word && !region->head && shmgc_weak_is_at(gc, region, word - 1) &&
	       (READ_ONCE(shmgc_block_of(region, word - 1)->starts) & shmgc_bit_of(word - 1));
}

void shmgc_weak_hide(struct shmgc_gc *gc, bool hidden);
void shmgc_weak_clear(struct shmgc_gc *gc, struct shmgc_region *region, u32 end,
		      bool (*is_dead)(const struct shmgc_gc *gc, const struct shmgc_region *target,
				      u32 word));

#endif /* _SHMGC_GC_WEAK_H */
