/* SPDX-License-Identifier: MIT */
/* Making the objects of an image in a new heap. */
#ifndef SHMGC_IMAGE_OBJECTS_H
#define SHMGC_IMAGE_OBJECTS_H

#include "image/shapes.h"
#include "image/stream.h"

/**
 * struct placement - where the objects have gone; a position is the number of a word among them
 * @t: the one section in which they are made, and for which their addresses are good
 * @shapes: the heap's types
 * @words: of all the objects
 * @count: how many have been made
 * @blocks: one for each BLOCK_WORDS positions
 * @runs: the stretches of objects that lie together in the heap too
 * @run_count: their number
 * @run_capacity: and the room for them
 */
struct placement {
	shmgc_thread *t;
	struct shapes shapes;
	uint64_t words;
	uint64_t count;
	struct placed_block *blocks;
	struct run *runs;
	size_t run_count;
	size_t run_capacity;
};

/* Reads @bytes of objects. Free the placement after a failure too. */
int shmgc__objects_read(struct placement *placement, shmgc_thread *t, struct stream *stream,
			uint64_t bytes);
/* Replaces any reference from the image by the heap's, or fails. */
int shmgc__objects_resolve(const struct placement *placement, uint64_t *ref);
void shmgc__objects_free(struct placement *placement);

#endif /* SHMGC_IMAGE_OBJECTS_H */
