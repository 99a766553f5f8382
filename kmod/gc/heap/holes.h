/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The room between old objects, which young cycles promote into. A region's holes are the
 * zeroes in its live bits, below its floor. All of it needs the GC lock.
 *
 * Regions are listed by their largest hole. Each class of sizes has a cursor, which takes
 * the region that fits best and goes through it once, forwards.
 */
#ifndef _SHMGC_GC_HOLES_H
#define _SHMGC_GC_HOLES_H

#include "gc/heap/heap.h"
#include "gc/heap/region.h"

/* Each size below this many words is a class. The larger ones have a class for each doubling. */
#define SHMGC_HOLE_EXACT_SHIFT 4
#define SHMGC_HOLE_CLASSES                                                               \
	((1 << SHMGC_HOLE_EXACT_SHIFT) + SHMGC_REGION_SHIFT_MAX - SHMGC_WORD_SHIFT + 1 - \
	 SHMGC_HOLE_EXACT_SHIFT)

/**
 * struct shmgc_hole_cursor - where one class of sizes goes next
 * @region: is in no list meanwhile; or NULL
 * @word: the holes before this have been filled or passed over
 * @largest: the longest that has been passed over
 */
struct shmgc_hole_cursor {
	struct shmgc_region *region;
	u32 word;
	u32 largest;
};

/**
 * struct shmgc_holes - a heap's
 * @words: the sum of the holes on offer
 * @offered: regions, by the class of their largest hole
 * @cursors: by class
 */
struct shmgc_holes {
	u64 words;
	struct list_head offered[SHMGC_HOLE_CLASSES];
	struct shmgc_hole_cursor cursors[SHMGC_HOLE_CLASSES];
};

void shmgc_holes_init(struct shmgc_gc *gc);
void shmgc_holes_offer(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_holes_withdraw(struct shmgc_gc *gc, struct shmgc_region *region);
struct shmgc_region *shmgc_holes_take(struct shmgc_gc *gc, u32 words, u32 *word);

#endif /* _SHMGC_GC_HOLES_H */
