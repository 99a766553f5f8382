// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/holes.h"
#include "gc/heap/marks.h"
#include "gc/heap/space.h"
#include "gc/phases/census.h"
#include "gc/phases/scatter.h"
#include "gc/trace/shade.h"

/* The end of the live object at @word, by its bits alone. */
static u32 object_end(const struct shmgc_region *region, u32 word)
{
	const struct shmgc_block *block;
	u64 ends;

	for (word++; word < region->top; word = (word | (SHMGC_BLOCK_WORDS - 1)) + 1) {
		block = shmgc_block_of(region, word);
		ends = (block->starts | ~block->live) >> word % SHMGC_BLOCK_WORDS;
		if (ends)
			return word + __ffs64(ends);
	}
	return region->top;
}

/* Returns false if no hole is long enough. */
static bool scatter_object(struct shmgc_cycle *cycle, struct shmgc_region *source, u32 word,
			   u32 end)
{
	struct shmgc_gc *gc = cycle->gc;
	u32 words = end - word, at, block, i;
	struct shmgc_region *dest = shmgc_holes_take(gc, words, &at);

	if (!dest)
		return false;
	for (i = 0; i < words; i++)
		WRITE_ONCE(dest->mem[at + i], READ_ONCE(source->mem[word + i]));
	shmgc_space_set_live(gc, dest, dest->live + words);
	shmgc_shade_promoted(gc, dest, at, at + words, true);

	/* The flush rewrites the references in dirty blocks, each of them once. */
	shmgc_census_add(cycle, dest, at, at + words);

	WRITE_ONCE(source->mem[word], shmgc_address_of(dest, at + 1));
	shmgc_block_of(source, word)->starts &= ~shmgc_bit_of(word);
	shmgc_for_each_block(block, word, end)
		source->blocks[block].live &= ~shmgc_words_between(block, word, end);
	source->live -= words;
	return true;
}

/* Returns false if the cycle should slide the other regions instead. */
static bool scatter_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_collector_stats *stats = &cycle->home->stats;
	u32 live = region->live, objects = 0, word, end = 0;

	while ((word = shmgc_marks_find(region, end, region->top, true)) < region->top) {
		end = object_end(region, word);
		objects += scatter_object(cycle, region, word, end);
	}
	scratch_of(region)->scattered = objects;
	cycle->moved_words += live - region->live;
	shmgc_count(stats->moved_objects, objects);
	shmgc_count(stats->moved_bytes, (live - region->live) * SHMGC_WORD_SIZE);

	/* Each region that stays takes away room for buffers, until later cycles have filled it. */
	return !region->live || (region->live <= live / 2 &&
				 ++cycle->strays < shmgc_reservation_room(cycle->gc, NULL, 0) / 4);
}

bool shmgc_scatter(struct shmgc_cycle *cycle)
{
	int budget = 8 * SHMGC_STEP_UNITS;
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_region *region;

	if (!cycle->entered) {
		/* Under a horizon, the regions with holes are frozen. */
		if (shmgc_cycle_full(cycle) || gc->space->horizon || !shmgc_pace_wants_holes(gc))
			return true;
		cycle->cursor = cycle->set.next;
		cycle->strays = 0;
	}
	for (; cycle->cursor != &cycle->set && budget > 0; cycle->cursor = cycle->cursor->next) {
		region = list_entry(cycle->cursor, struct shmgc_region, link);
		budget -= 32 + region->live;
		if (!region->live || !shmgc_plan_may_move(cycle, region))
			continue;
		if (region->live > gc->holes->words || !scatter_region(cycle, region))
			return true;
	}
	return cycle->cursor == &cycle->set;
}
