/* SPDX-License-Identifier: MIT */
/*
 * The regions of a capture lie end to end, in the order of their addresses, so a large object is
 * in one piece. A position is the number of a word among them.
 */
#ifndef SHMGC_IMAGE_CAPTURE_H
#define SHMGC_IMAGE_CAPTURE_H

#include <shmgc.h>

#include "image/shapes.h"

#define NO_POSITION UINT64_MAX
#define LARGE_PAGE_SIZE (2 << 20) /* the usual one */

/**
 * struct shmgc_capture - nothing in @words can be trusted
 * @info: the heap's name, addresses and settings
 * @damage: what the kernel had found by the time of the capture, or soon after
 * @shapes: the heap's types
 * @region_shift: log2 of the words in a region
 * @mapping: holds the next two
 * @words: the regions' memory, from a multiple of LARGE_PAGE_SIZE on
 * @regions: their descriptions
 * @count: their number
 * @capacity: the number that @words and @regions have room for
 * @places: for each region of the heap's span, 1 more than its index here, or 0
 * @entries: a series of struct shmgc_capture_entry
 * @entries_size: its bytes
 * @standstill_ns: how long the writers waited
 * @stopped_client: one that was in a section, or 0
 */
struct shmgc_capture {
	struct shmgc_heap_info info;
	struct shmgc_damage damage;
	struct shapes shapes;
	unsigned int region_shift;
	char *mapping;
	uint64_t *words;
	struct shmgc_captured_region *regions;
	uint64_t count;
	uint64_t capacity;
	uint32_t *places;
	char *entries;
	uint64_t entries_size;
	uint64_t standstill_ns;
	uint64_t stopped_client;
};

static inline const struct shmgc_captured_region *region_at(const shmgc_capture *capture,
							    uint64_t position)
{
	return &capture->regions[position >> capture->region_shift];
}

static inline uint64_t word_in_region(const shmgc_capture *capture, uint64_t position)
{
	return position & ((1ULL << capture->region_shift) - 1);
}

static inline uint64_t address_of(const shmgc_capture *capture, uint64_t position)
{
	return region_at(capture, position)->address +
	       word_in_region(capture, position) * WORD_SIZE;
}

/* The start bits of the block that has @position. */
static inline uint64_t starts_at(const shmgc_capture *capture, uint64_t position)
{
	return region_at(capture, position)
		->starts[word_in_region(capture, position) / BLOCK_WORDS];
}

/* Takes any word. The position of the word before it, or NO_POSITION if that was not copied. */
static inline uint64_t header_position(const shmgc_capture *capture, uint64_t ref)
{
	uint64_t offset = ref - SHMGC_HEADER_SIZE - capture->info.base, place;

	if (unlikely(offset >= capture->info.span || offset % WORD_SIZE))
		return NO_POSITION;
	place = capture->places[offset / WORD_SIZE >> capture->region_shift];
	if (unlikely(!place))
		return NO_POSITION;
	return (place - 1) << capture->region_shift | word_in_region(capture, offset / WORD_SIZE);
}

static inline bool is_start(const shmgc_capture *capture, uint64_t position)
{
	return position != NO_POSITION &&
	       (starts_at(capture, position) >> position % BLOCK_WORDS & 1);
}

/* NULL unless the word at @position is the header of an object that has been copied whole. */
static inline const struct shape *shape_at(const shmgc_capture *capture, uint64_t position,
					   uint64_t *words)
{
	const struct shape *shape = shape_of(&capture->shapes, capture->words[position], words);
	uint64_t last;

	if (unlikely(!shape))
		return NULL;
	last = position + *words - 1;
	if (unlikely(last >> capture->region_shift >= capture->count ||
		     word_in_region(capture, last) * WORD_SIZE >= region_at(capture, last)->size ||
		     address_of(capture, last) - address_of(capture, position) !=
			     (last - position) * WORD_SIZE))
		return NULL;
	return shape;
}

#endif /* SHMGC_IMAGE_CAPTURE_H */
