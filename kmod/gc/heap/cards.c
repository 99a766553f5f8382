// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/cards.h"

#define GROUP_CARDS ((u32)BIT(SHMGC_GROUP_SHIFT - SHMGC_CARD_SHIFT))

void shmgc_cards_init(struct shmgc_gc *gc)
{
	INIT_LIST_HEAD(&gc->cards->parked);
	INIT_LIST_HEAD(&gc->cards->released);
}

/* Whether the card of a committed @address is dirty and in the summary, or is parked. */
bool shmgc_card_is_dirty(const struct shmgc_gc *gc, u64 address)
{
	return (READ_ONCE(*shmgc_cards_at(gc, address)) &&
		shmgc_table_get(&gc->summary, address)) ||
	       shmgc_block_map_has(shmgc_region_at(gc, address)->parked,
				   shmgc_word_of(gc, address) / SHMGC_BLOCK_WORDS);
}

/* Returns a bit for each of 64 cards that is dirty, and if @cleans, cleans them. */
static __always_inline u64 read_64(u64 *cards, bool cleans)
{
	u64 bits = 0, word;
	unsigned int i, j;

	for (i = 0; i < 64 / sizeof(word); i++) {
		word = READ_ONCE(cards[i]);
		if (!word)
			continue;
		if (cleans)
			WRITE_ONCE(cards[i], 0);
		for (j = 0; j < sizeof(word); j++)
			bits |= ((u8 *)&word)[j] ? BIT_ULL(i * sizeof(word) + j) : 0;
	}
	return bits;
}

static __always_inline void read_cards(const struct shmgc_gc *gc, const struct shmgc_region *region,
				       u64 *map, bool cleans)
{
	u8 *summary = &shmgc_table_at(&gc->summary, u8, region->address);
	u8 *cards = shmgc_cards_at(gc, region->address);
	u32 block;

	for (block = 0; block < shmgc_region_blocks(gc); block += 64) {
		if (READ_ONCE(summary[block / GROUP_CARDS]))
			map[block / 64] |= read_64((u64 *)(cards + block), cleans);
	}
}

/* Sets @map to the region's blocks for which shmgc_card_is_dirty() holds. */
void shmgc_cards_peek(const struct shmgc_gc *gc, const struct shmgc_region *region, u64 *map)
{
	memcpy(map, region->parked, sizeof(region->parked));
	read_cards(gc, region, map, false);
}

/* Adds the region's dirty cards to @map, and cleans them. The caller clears the summary. */
void shmgc_cards_take(struct shmgc_gc *gc, const struct shmgc_region *region, u64 *map)
{
	read_cards(gc, region, map, true);
}

void shmgc_cards_clean(struct shmgc_gc *gc, const struct shmgc_region *region)
{
	memset64((u64 *)shmgc_cards_at(gc, region->address), 0,
		 shmgc_region_blocks(gc) / sizeof(u64));
}

void shmgc_cards_park(struct shmgc_gc *gc, struct shmgc_region *region, const u64 *map)
{
	unsigned int i;

	for (i = 0; i < SHMGC_BLOCK_MAP_WORDS; i++)
		region->parked[i] |= map[i];
	if (list_empty(&region->parking))
		list_add_tail(&region->parking, &gc->cards->parked);
}

/*
 * A cycle is starting. A straggler that has run has either left or got a horizon later than
 * all before, so the two numbers stay the same only if none has.
 */
void shmgc_cards_note_stragglers(struct shmgc_gc *gc, u64 horizon, unsigned int stragglers)
{
	struct shmgc_cards *cards = gc->cards;

	if (horizon != cards->horizon || stragglers != cards->stragglers)
		list_splice_tail_init(&cards->parked, &cards->released);
	cards->horizon = horizon;
	cards->stragglers = stragglers;
}

/* Makes the released cards of one region dirty. Returns false if there are none. */
bool shmgc_cards_unpark_one(struct shmgc_gc *gc)
{
	u32 blocks = shmgc_region_blocks(gc), block = 0;
	struct shmgc_region *region;
	u8 *cards;

	region = list_first_entry_or_null(&gc->cards->released, struct shmgc_region, parking);
	if (!region)
		return false;
	cards = shmgc_cards_at(gc, region->address);
	for (; (block = shmgc_block_map_next(region->parked, block, blocks)) < blocks; block++)
		WRITE_ONCE(cards[block], 1);
	shmgc_table_fill(&gc->summary, region->address, shmgc_region_size(gc), 1);
	shmgc_cards_forget(region);
	return true;
}

void shmgc_cards_forget(struct shmgc_region *region)
{
	memset(region->parked, 0, sizeof(region->parked));
	list_del_init(&region->parking);
}
