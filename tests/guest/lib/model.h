/* SPDX-License-Identifier: MIT */
/* What the two halves of graph.h share: model.c compares, and graph.c changes. */
#ifndef MODEL_H
#define MODEL_H

#include "graph.h"

enum shape_id {
	PAIR,
	WIDE,
	REFS,
	ROWS,
	BYTES,
	SHAPES
};

/* Anchors below ANCHOR_ROOT are handles. */
enum {
	ANCHOR_ROOT = 12,
	ANCHOR_BOARD,
	ANCHOR_GIFT,
	ANCHORS
};

/**
 * struct node - the model of an object
 * @next: in the list of all the graph's nodes
 * @pending: in the list of those that a walk has yet to look into
 * @object: where it was last seen, or NULL
 * @walk: the last walk that reached it
 * @shape: its type
 * @constant: other graphs may hold it, so it never changes
 * @length: of its array
 * @count: of its words
 * @words: its payload, with a struct node in the place of each object
 */
struct node {
	struct node *next;
	struct node *pending;
	uint64_t *object;
	uint64_t walk;
	enum shape_id shape;
	bool constant;
	size_t length;
	size_t count;
	uint64_t words[];
};

struct graph {
	shmgc_heap *heap;
	unsigned int number;
	uint64_t budget;
	struct rng rng;
	shmgc_type types[SHAPES];
	shmgc_root *board;
	shmgc_root *root;
	shmgc_handle handles[ANCHOR_ROOT];
	uint64_t anchors[ANCHORS];
	struct node *nodes;
	uint64_t walks;
	uint64_t cycles; /* the heap's count at the last comparison */
	uint64_t added; /* bytes since then */
	struct graph_counts counts;
};

static inline struct node *node_of(uint64_t value)
{
	return shmgc_is_object((void *)value) ? (struct node *)value : NULL;
}

void model_define_types(struct graph *graph);
bool model_is_ref(const struct node *node, size_t word);
struct node *model_add(struct graph *graph, enum shape_id shape, size_t length);
void model_match(struct graph *graph, uint64_t value, uint64_t ref);
uint64_t *model_board_slot(struct graph *graph, shmgc_thread *t, unsigned int number,
			   unsigned int anchor);
uint64_t model_anchor_get(struct graph *graph, shmgc_thread *t, unsigned int anchor);
void model_anchor_set(struct graph *graph, shmgc_thread *t, unsigned int anchor, uint64_t value);

/* The reference for a word of the model. A node must have been matched in this section. */
static inline uint64_t model_ref(uint64_t value)
{
	return node_of(value) ? (uint64_t)node_of(value)->object : value;
}

#endif /* MODEL_H */
