// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/holes.h"
#include "gc/heap/marks.h"

/* A region with less than this part of it in holes is not worth a search. */
#define WORTH_OFFERING 16

void shmgc_holes_init(struct shmgc_gc *gc)
{
	unsigned int kind;

	for (kind = 0; kind < SHMGC_HOLE_CLASSES; kind++)
		INIT_LIST_HEAD(&gc->holes->offered[kind]);
}

static unsigned int class_of(u32 words)
{
	if (words < BIT(SHMGC_HOLE_EXACT_SHIFT))
		return words;
	return BIT(SHMGC_HOLE_EXACT_SHIFT) + fls64(words >> SHMGC_HOLE_EXACT_SHIFT) - 1;
}

/* Moves the cursor to the next hole of at least @words. Returns false at the region's end. */
static bool seek(struct shmgc_hole_cursor *cursor, u32 words)
{
	const struct shmgc_region *region = cursor->region;
	u32 floor = region->floor, start, end;

	for (end = cursor->word; end < floor;) {
		start = shmgc_marks_find(region, end, floor, false);
		end = shmgc_marks_find(region, start, min(start + words, floor), true);
		if (end - start == words) {
			cursor->word = start;
			return true;
		}
		cursor->largest = max(cursor->largest, end - start);
	}
	return false;
}

/* Lists the cursor's region, which it has gone through, if enough is left in it. */
static void file(struct shmgc_gc *gc, struct shmgc_hole_cursor *cursor)
{
	struct shmgc_region *region = cursor->region;

	region->largest_hole = cursor->largest;
	*cursor = (struct shmgc_hole_cursor){};
	if (region->hole_words >= gc->region_words / WORTH_OFFERING) {
		list_add_tail(&region->offered,
			      &gc->holes->offered[class_of(region->largest_hole)]);
	} else {
		gc->holes->words -= region->hole_words;
		region->hole_words = 0;
	}
}

/* @region is old, holds small objects and offers nothing yet. Its live bits are exact. */
void shmgc_holes_offer(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_hole_cursor cursor = { .region = region };

	if (region->floor - region->live < gc->region_words / WORTH_OFFERING)
		return;
	region->hole_words = region->floor - region->live;
	gc->holes->words += region->hole_words;
	seek(&cursor, gc->region_words + 1);
	file(gc, &cursor);
}

void shmgc_holes_withdraw(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_holes *holes = gc->holes;
	unsigned int kind;

	if (!region->hole_words)
		return;
	holes->words -= region->hole_words;
	region->hole_words = 0;
	list_del_init(&region->offered);
	for (kind = 0; kind < SHMGC_HOLE_CLASSES; kind++) {
		if (holes->cursors[kind].region == region)
			holes->cursors[kind] = (struct shmgc_hole_cursor){};
	}
}

/* Takes a region that is sure to have a hole of @words off its list, or returns NULL. */
static struct shmgc_region *best_fit(struct shmgc_holes *holes, u32 words)
{
	struct shmgc_region *region;
	unsigned int kind;

	for (kind = class_of(words); kind < SHMGC_HOLE_CLASSES; kind++) {
		region = list_first_entry_or_null(&holes->offered[kind], struct shmgc_region,
						  offered);
		if (region && region->largest_hole >= words) {
			list_del_init(&region->offered);
			return region;
		}
		if (region)
			list_move_tail(&region->offered, &holes->offered[kind]);
	}
	return NULL;
}

/* Another class's cursor whose region may have a hole of @words, or NULL. */
static struct shmgc_hole_cursor *share_cursor(struct shmgc_holes *holes, u32 words)
{
	struct shmgc_hole_cursor *cursor;
	unsigned int kind = SHMGC_HOLE_CLASSES;

	while (kind--) {
		cursor = &holes->cursors[kind];
		if (cursor->region && cursor->region->largest_hole >= words)
			return cursor;
	}
	return NULL;
}

/*
 * Makes @words of some hole an object, by its bits. Returns the region and sets *@word,
 * or returns NULL. The caller counts it as live.
 */
struct shmgc_region *shmgc_holes_take(struct shmgc_gc *gc, u32 words, u32 *word)
{
	struct shmgc_hole_cursor *cursor = &gc->holes->cursors[class_of(words)];
	struct shmgc_region *region;
	u32 block;

	/* The rare long object of a class must not drive the others' cursor to its region's end. */
	if (cursor->region && cursor->region->largest_hole < words &&
	    class_of(words) + 1 < SHMGC_HOLE_CLASSES)
		cursor++;
	while (!cursor->region || !seek(cursor, words)) {
		if (cursor->region)
			file(gc, cursor);
		cursor->region = best_fit(gc->holes, words);
		cursor = cursor->region ? cursor : share_cursor(gc->holes, words);
		if (!cursor)
			return NULL;
	}

	region = cursor->region;
	*word = cursor->word;
	cursor->word += words;
	shmgc_block_of(region, *word)->starts |= shmgc_bit_of(*word);
	shmgc_for_each_block(block, *word, cursor->word)
		region->blocks[block].live |= shmgc_words_between(block, *word, cursor->word);

	gc->holes->words -= words;
	region->hole_words -= words;
	if (!region->hole_words)
		*cursor = (struct shmgc_hole_cursor){};
	return region;
}
