// SPDX-License-Identifier: MIT
/*
 * Random changes to a graph and to its model. A change that gets EAGAIN is given
 * up before it has linked anything.
 */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

#define CHANGES_PER_STEP 16
#define HOPS_MAX 12
#define CHAIN_MAX 2000
#define GIFT_MAX 8

/* Large arrays take from half of one to nearly three of a small heap's regions. */
#define LARGE_WORDS_MIN 4000
#define LARGE_WORDS_MAX 22000

static uint64_t below(struct graph *graph, uint64_t bound)
{
	return rng_below(&graph->rng, bound);
}

static void put(shmgc_thread *t, struct node *node, size_t word, uint64_t value)
{
	uint64_t *slot = &node->object[word];

	node->words[word] = value;
	if (!model_is_ref(node, word))
		*slot = value;
	else if (word % 5 == 3)
		CHECK(shmgc_cas(t, slot, *slot, model_ref(value)));
	else
		shmgc_store(t, slot, model_ref(value));
}

/* Half of the tagged values and of the data look like references, and must not be taken for any. */
static uint64_t noise(struct graph *graph, const struct node *near)
{
	uint64_t bits = rng_next(&graph->rng);

	return near && bits >> 63 ? (uint64_t)near->object : bits;
}

static struct node *make(struct graph *graph, shmgc_thread *t, enum shape_id shape, size_t length)
{
	uint64_t *object = shmgc_new_array(t, graph->types[shape], length);
	struct node *node;

	if (!object) {
		CHECK_EQ(errno, EAGAIN);
		return NULL;
	}
	node = model_add(graph, shape, length);
	node->object = object;
	for (size_t i = 0; i < node->count; i++) {
		CHECK_EQ(object[i], 0);
		if (!model_is_ref(node, i))
			put(t, node, i, noise(graph, node));
	}
	return node;
}

/* Some word of a node that holds a reference, or -1. */
static long pick_slot(struct graph *graph, const struct node *node)
{
	size_t word = node->count ? below(graph, node->count) : 0;

	while (word < node->count && node->shape != BYTES && !model_is_ref(node, word))
		word++;
	return word < node->count && model_is_ref(node, word) ? (long)word : -1;
}

/* The end of a short random walk, or NULL. */
static struct node *pick_node(struct graph *graph, shmgc_thread *t)
{
	struct node *node = node_of(model_anchor_get(graph, t, below(graph, ANCHORS)));

	for (int hops = below(graph, HOPS_MAX); node && hops; hops--) {
		long word = pick_slot(graph, node);

		if (word < 0)
			break;
		model_match(graph, node->words[word], node->object[word]);
		node = node_of(node->words[word]) ?: node;
	}
	return node;
}

/* Stores @value somewhere, and returns what was there. */
static uint64_t place(struct graph *graph, shmgc_thread *t, uint64_t value)
{
	struct node *node = below(graph, 16) ? pick_node(graph, t) : NULL;
	long word = node && !node->constant ? pick_slot(graph, node) : -1;
	uint64_t old;

	if (word < 0) {
		unsigned int anchor = below(graph, ANCHOR_GIFT);

		old = model_anchor_get(graph, t, anchor);
		model_anchor_set(graph, t, anchor, value);
	} else {
		old = node->words[word];
		model_match(graph, old, node->object[word]);
		put(t, node, word, value);
	}
	return old;
}

/* Links in a new node, and mostly hangs what it displaces from @tail, so that the graph grows. */
static void insert(struct graph *graph, shmgc_thread *t, struct node *node, struct node *tail)
{
	uint64_t old = place(graph, t, (uint64_t)node);
	long word = pick_slot(graph, tail);

	if (word >= 0 && below(graph, 8))
		put(t, tail, word, old);
}

static void add_small(struct graph *graph, shmgc_thread *t)
{
	enum shape_id shape = below(graph, SHAPES);
	size_t length = shape < REFS ? 0 : below(graph, 1 << below(graph, 9));
	struct node *node = make(graph, t, shape, length);

	if (node)
		insert(graph, t, node, node);
}

/* A fan of new leaves, which marking has to hold all at once. */
static void fill(struct graph *graph, shmgc_thread *t, struct node *node, size_t leaves)
{
	while (leaves--) {
		long word = pick_slot(graph, node);
		struct node *leaf = word >= 0 ? make(graph, t, BYTES, 8) : NULL;

		if (!leaf)
			return;
		put(t, node, word, (uint64_t)leaf);
	}
}

static void add_large(struct graph *graph, shmgc_thread *t)
{
	enum shape_id shape = REFS + below(graph, SHAPES - REFS);
	size_t words = LARGE_WORDS_MIN + below(graph, LARGE_WORDS_MAX - LARGE_WORDS_MIN);
	struct node *node = make(graph, t, shape, words * 8 / graph->types[shape]->element_size);

	if (!node)
		return;
	fill(graph, t, node, below(graph, words / 4));
	insert(graph, t, node, node);
}

/* Half of the chains point from old to new, and half are closed into rings. */
static void add_chain(struct graph *graph, shmgc_thread *t)
{
	struct node *first = make(graph, t, PAIR, 0), *last = first;
	bool forward = below(graph, 2);

	for (int left = below(graph, CHAIN_MAX); last && left; left--) {
		struct node *node = make(graph, t, PAIR, 0);

		if (!node)
			return;
		if (forward) {
			put(t, last, 1, (uint64_t)node);
			last = node;
		} else {
			put(t, node, 1, (uint64_t)first);
			first = node;
		}
	}
	if (!first)
		return;
	if (below(graph, 2))
		put(t, last, 1, (uint64_t)first);
	insert(graph, t, first, last);
}

static void add_garbage(struct graph *graph, shmgc_thread *t)
{
	for (int left = below(graph, 32); left; left--) {
		if (!shmgc_new_array(t, graph->types[REFS], below(graph, 64)))
			CHECK_EQ(errno, EAGAIN);
	}
}

/* This is what makes cycles and shared nodes. */
static void link_nodes(struct graph *graph, shmgc_thread *t)
{
	place(graph, t, (uint64_t)pick_node(graph, t));
}

static void unlink_node(struct graph *graph, shmgc_thread *t)
{
	place(graph, t, below(graph, 2) ? noise(graph, pick_node(graph, t)) | 1 : 0);
}

static void change_data(struct graph *graph, shmgc_thread *t)
{
	struct node *node = pick_node(graph, t);
	size_t word = node && node->count ? below(graph, node->count) : 0;

	if (node && node->count && !node->constant && !model_is_ref(node, word))
		put(t, node, word, noise(graph, pick_node(graph, t)));
}

static void shift_refs(struct graph *graph, shmgc_thread *t)
{
	struct node *node = pick_node(graph, t);
	size_t count;

	if (!node || node->shape != REFS || node->count < 2)
		return;
	count = below(graph, node->count);
	shmgc_copy_refs(t, node->object + 1, node->object, count);
	while (count--)
		node->words[count + 1] = node->words[count];
}

/* A gift is a ring of pairs. All of it follows from its id, so any process can model it. */
static struct node *model_gift(struct graph *graph, uint64_t id)
{
	struct node *last = model_add(graph, PAIR, 0), *node = last;

	for (uint64_t i = id % GIFT_MAX;; i--) {
		struct node *previous = i ? model_add(graph, PAIR, 0) : last;

		node->constant = true;
		node->words[0] = id + i;
		node->words[2] = mix64(id + i);
		node->words[3] = mix64(id - i) | 1;
		previous->words[1] = (uint64_t)node;
		if (!i)
			return node;
		node = previous;
	}
}

static void offer_gift(struct graph *graph, shmgc_thread *t)
{
	struct node *first = model_gift(graph, rng_next(&graph->rng)), *node = first;

	do {
		node->object = shmgc_new(t, graph->types[PAIR]);
		if (!node->object) {
			CHECK_EQ(errno, EAGAIN);
			return;
		}
		node = node_of(node->words[1]);
	} while (node != first);
	do {
		for (size_t i = 0; i < node->count; i++)
			put(t, node, i, node->words[i]);
		node = node_of(node->words[1]);
	} while (node != first);
	model_anchor_set(graph, t, ANCHOR_GIFT, (uint64_t)first);
}

static void adopt_gift(struct graph *graph, shmgc_thread *t)
{
	unsigned int start = below(graph, GRAPH_NUMBERS);

	for (unsigned int i = 0; i < GRAPH_NUMBERS; i++) {
		unsigned int number = (start + i * 37) % GRAPH_NUMBERS;
		uint64_t ref = shmgc_load(model_board_slot(graph, t, number, ANCHOR_GIFT));
		struct node *node;

		if (!ref || number == graph->number)
			continue;
		node = model_gift(graph, *(uint64_t *)ref);
		model_match(graph, (uint64_t)node, ref);
		place(graph, t, (uint64_t)node);
		graph->counts.adoptions++;
		return;
	}
}

static void change(struct graph *graph, shmgc_thread *t)
{
	static const struct {
		void (*apply)(struct graph *graph, shmgc_thread *t);
		unsigned int per_thousand;
	} changes[] = {
		{ add_small, 560 }, { link_nodes, 110 }, { change_data, 80 }, { add_garbage, 80 },
		{ shift_refs, 50 }, { unlink_node, 40 }, { offer_gift, 30 },  { adopt_gift, 30 },
		{ add_chain, 12 },  { add_large, 8 },
	};
	unsigned int choice = below(graph, 1000), i;

	for (i = 0; choice >= changes[i].per_thousand; i++)
		choice -= changes[i].per_thousand;
	changes[i].apply(graph, t);
}

void graph_step(struct graph *graph)
{
	shmgc_thread *t = MUST(shmgc_enter(graph->heap));

	if (stats_of(graph->heap).cycles != graph->cycles || graph->added > graph->budget)
		graph_compare(graph);
	for (int i = 0; i < CHANGES_PER_STEP && graph->added <= graph->budget; i++)
		change(graph, t);
	shmgc_leave(t);
}

static void clear_anchors(struct graph *graph, shmgc_thread *t)
{
	for (unsigned int anchor = 0; anchor < ANCHORS; anchor++)
		model_anchor_set(graph, t, anchor, 0);
}

static bool join_board(shmgc_thread *t, void *arg)
{
	struct graph *graph = arg;

	if (!shmgc_root_get(t, graph->board)) {
		void *board = shmgc_new_array(t, graph->types[REFS], 2 * GRAPH_NUMBERS);

		if (!board)
			return false;
		CHECK(shmgc_root_cas(t, graph->board, NULL, board) >= 0);
	}
	clear_anchors(graph, t);
	return true;
}

struct graph *graph_open(shmgc_heap *heap, unsigned int number, uint64_t budget)
{
	struct graph *graph = MUST(calloc(1, sizeof(*graph)));
	char name[32];

	CHECK_OP(number, <, GRAPH_NUMBERS);
	snprintf(name, sizeof(name), "graph %u", number);
	graph->heap = heap;
	graph->number = number;
	graph->budget = budget;
	graph->board = MUST(shmgc_root_open(heap, "board", SHMGC_CREATE));
	graph->root = MUST(shmgc_root_open(heap, name, SHMGC_CREATE));
	/* A successor does not repeat what the last graph of this number did. */
	graph->rng = rng_stream(shmgc_root_version(graph->root) * GRAPH_NUMBERS + number);
	model_define_types(graph);
	CHECK(in_section(heap, join_board, graph));
	return graph;
}

void graph_close(struct graph *graph)
{
	shmgc_thread *t = MUST(shmgc_enter(graph->heap));

	graph_compare(graph);
	clear_anchors(graph, t);
	graph_compare(graph);
	shmgc_leave(t);

	for (unsigned int anchor = 0; anchor < ANCHOR_ROOT; anchor++)
		CHECK(!shmgc_drop(graph->heap, graph->handles[anchor]));
	shmgc_root_close(graph->root);
	shmgc_root_close(graph->board);
	free(graph);
}

struct graph_counts graph_counts(const struct graph *graph)
{
	return graph->counts;
}
