/* SPDX-License-Identifier: MIT */
/*
 * A table of short lists whose cells get old before they die. Each cell can be checked by
 * itself, and knows its successor, so any process can check the table and any can be killed.
 */
#ifndef CELLS_H
#define CELLS_H

#include "test.h"

#define LIST_LENGTH 4
#define LIST_BYTES (LIST_LENGTH * 64) /* on average, unless the fill is changed */

struct cell {
	struct cell *next;
	uint64_t id;
	uint64_t next_id;
	uint64_t fill[];
};

struct lists {
	shmgc_heap *heap;
	shmgc_root *root;
	shmgc_type cell;
	size_t count;
	/* A new cell has from this many words of fill to as many more as @spread. */
	unsigned int fill;
	unsigned int spread;
	struct rng rng;
};

/* A heap whose pause goal is so short that @max_size / 32 is too much for a full cycle. */
shmgc_heap *new_tracing_heap(uint64_t max_size);
/* Makes @count lists of cells of 32 to 96 bytes, under the root "lists". */
struct lists lists_create(shmgc_heap *heap, size_t count);
struct cell **lists_slot(shmgc_thread *t, struct lists *lists, size_t index);
/* Takes a list out of the table. */
void lists_drop(struct lists *lists, size_t index);
/* Gives a list new cells. */
void lists_renew(struct lists *lists, size_t index);
/* Swaps two random lists, which moves references between old objects. */
void lists_swap(struct lists *lists);
/* Renews a random list and swaps two, @steps times. */
void lists_churn(struct lists *lists, unsigned int steps);
/* Returns the id of the first cell, or 0 for NULL. */
uint64_t cells_check(struct lists *lists, const struct cell *cell);
/* Returns how many lists there are. */
size_t lists_check(struct lists *lists);

#endif /* CELLS_H */
