/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking the dirty cards from the clients' table, which only a cycle does.
 *
 * A straggler may have dirtied a card and not made its store yet. So the cards that are taken
 * from frozen regions are parked. They cost later cycles nothing while the stragglers stay
 * as they are, and are released, to be made dirty again, once one of them has run.
 *
 * For read-only stragglers only young regions' cards are parked. No tracer scans those, so the
 * cycle after the thaw has to find their references into the candidates that it evacuates.
 */
#ifndef _SHMGC_GC_CARDS_H
#define _SHMGC_GC_CARDS_H

#include "gc/heap/heap.h"
#include "gc/heap/region.h"

/**
 * struct shmgc_cards - a heap's parked cards
 * @parked: regions that have some
 * @released: and those whose cards have yet to be made dirty again
 * @horizon: the latest of the last cycle's stragglers
 * @stragglers: how many they were
 */
struct shmgc_cards {
	struct list_head parked;
	struct list_head released;
	u64 horizon;
	unsigned int stragglers;
};

void shmgc_cards_init(struct shmgc_gc *gc);
bool shmgc_card_is_dirty(const struct shmgc_gc *gc, u64 address);
void shmgc_cards_peek(const struct shmgc_gc *gc, const struct shmgc_region *region, u64 *map);
void shmgc_cards_take(struct shmgc_gc *gc, const struct shmgc_region *region, u64 *map);
void shmgc_cards_clean(struct shmgc_gc *gc, const struct shmgc_region *region);
void shmgc_cards_park(struct shmgc_gc *gc, struct shmgc_region *region, const u64 *map);
void shmgc_cards_note_stragglers(struct shmgc_gc *gc, u64 horizon, unsigned int stragglers);
bool shmgc_cards_unpark_one(struct shmgc_gc *gc);
void shmgc_cards_forget(struct shmgc_region *region);

#endif /* _SHMGC_GC_CARDS_H */
