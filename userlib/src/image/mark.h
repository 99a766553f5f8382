/* SPDX-License-Identifier: MIT */
/*
 * Finding the live objects of a capture, and the offsets that they get in an image. As in the
 * collector, an offset comes from a table and a count of live bits.
 */
#ifndef SHMGC_IMAGE_MARK_H
#define SHMGC_IMAGE_MARK_H

#include "image/capture.h"
#include "image/queue.h"

/* All that marking or forwarding needs to know of an object lies in one cache line. */
struct block_marks {
	uint64_t live; /* a bit for each word of a marked object */
	union {
		uint64_t starts; /* while marking: the capture's start bits */
		uint64_t before; /* after shmgc__marks_count(): live words in earlier blocks */
	};
};

/**
 * struct marks - the state of marking
 * @capture: what is marked
 * @checks_cards: a reference from an old object to a young one has to be on a dirty card
 * @blocks: one for each BLOCK_WORDS positions
 * @block_count: their number
 * @objects: how many are marked
 * @slots: references that have been found, and whose targets have yet to be marked
 * @stack: the positions of those that have not been scanned
 * @depth: its entries
 * @capacity: and its room
 */
struct marks {
	const shmgc_capture *capture;
	bool checks_cards;
	struct block_marks *blocks;
	uint64_t block_count;
	uint64_t objects;
	struct queue slots;
	uint64_t *stack;
	size_t depth;
	size_t capacity;
};

/* Fails with EUCLEAN if the heap is flagged as damaged. Free the marks after a failure too. */
int shmgc__marks_init(struct marks *marks, const shmgc_capture *capture);
void shmgc__marks_free(struct marks *marks);
/* Marks all that @ref leads to. Fails with EUCLEAN at anything that is impossible. */
int shmgc__mark(struct marks *marks, uint64_t ref);
/* After marking: returns the live words. */
uint64_t shmgc__marks_count(struct marks *marks);

/* Where the compiler may not assume an instruction for this, its own version is a call. */
static inline uint64_t count_bits(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline bool is_marked(const struct marks *marks, uint64_t position)
{
	return marks->blocks[position / BLOCK_WORDS].live >> position % BLOCK_WORDS & 1;
}

/* The reference in the image for the marked object whose header is at @position. */
static inline uint64_t forward(const struct marks *marks, uint64_t position)
{
	const struct block_marks *block = &marks->blocks[position / BLOCK_WORDS];
	uint64_t below = block->live & ((1ULL << position % BLOCK_WORDS) - 1);

	return (block->before + count_bits(below) + 1) * WORD_SIZE;
}

#endif /* SHMGC_IMAGE_MARK_H */
