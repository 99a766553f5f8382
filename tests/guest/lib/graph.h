/* SPDX-License-Identifier: MIT */
/*
 * A random graph in a heap, and a model of it in private memory.
 *
 * One thread changes each graph. It hangs from handles, from a root, and from
 * two slots of a board that all the heap's graphs share. Through the board they
 * also take each other's unchanging nodes. A difference from the model ends the
 * process. The calls work inside a section too, and need neither fork nor sysfs.
 */
#ifndef GRAPH_H
#define GRAPH_H

#include "test.h"

#define GRAPH_NUMBERS 64

struct graph;

struct graph_counts {
	uint64_t bytes; /* reachable at the last comparison, the board included */
	uint64_t comparisons;
	uint64_t moves; /* nodes found at another address than before */
	uint64_t adoptions; /* of other graphs' nodes */
};

/*
 * Starts an empty graph, in the place of any that a dead process left under
 * @number. It keeps about @budget bytes alive, and at times twice that and 1 MiB.
 */
struct graph *graph_open(shmgc_heap *heap, unsigned int number, uint64_t budget);

/* Compares it once more, and lets go of all but the board. */
void graph_close(struct graph *graph);

/* Compares the graph if a cycle has ended since the last time, and then makes a few changes. */
void graph_step(struct graph *graph);

/* Compares every word of every reachable node. */
void graph_compare(struct graph *graph);

struct graph_counts graph_counts(const struct graph *graph);

/* What stays alive in a heap whose graphs have all been closed. */
#define GRAPH_BOARD_BYTES (SHMGC_HEADER_SIZE + 2 * GRAPH_NUMBERS * sizeof(void *))

#endif /* GRAPH_H */
