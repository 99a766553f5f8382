// SPDX-License-Identifier: MIT
/* The private model of a graph, and its comparison with the heap. */
#include <stdlib.h>

#include "model.h"

/* The references of the wide type lie on both sides of word 64, where a bitmap's word ends. */
struct wide {
	uint64_t data[61];
	void *refs[6];
	uint64_t last;
};

struct pair {
	uint64_t id;
	void *left;
	uint64_t data;
	void *right;
};

struct rows {
	uint64_t id;
	void *head;
	struct {
		void *key;
		uint64_t data;
		void *value;
	} rows[];
};

static const struct shmgc_type_spec refs_spec = {
	.struct_size = sizeof(refs_spec),
	.name = "test refs",
	.array_name = "refs",
	.fields = (const struct shmgc_field[]){ { "refs[0]", SHMGC_KIND_REF, 0, 8, 0 }, {} },
	.element_size = sizeof(void *),
};

void model_define_types(struct graph *graph)
{
	const struct shmgc_type_spec *specs[] = {
		[PAIR] = SHMGC_TYPE(struct pair, SHMGC_REF(left), SHMGC_REF(right)),
		[WIDE] = SHMGC_TYPE(struct wide, SHMGC_ARRAY(SHMGC_KIND_REF, refs)),
		[REFS] = &refs_spec,
		[ROWS] = SHMGC_ARRAY_TYPE(struct rows, rows, SHMGC_REF(head),
					  SHMGC_REF(rows[0].key), SHMGC_REF(rows[0].value)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		graph->types[i] = MUST(shmgc_define(graph->heap, specs[i]));
	graph->types[BYTES] = bytes_type(graph->heap);
}

/* Says again what the types say, so that a mistake in the library's bitmaps shows. */
bool model_is_ref(const struct node *node, size_t word)
{
	switch (node->shape) {
	case PAIR:
		return word % 2;
	case WIDE:
		return word >= 61 && word < 67;
	case REFS:
		return true;
	case ROWS:
		return word % 3;
	default:
		return false;
	}
}

static uint64_t node_bytes(const struct node *node)
{
	return SHMGC_HEADER_SIZE + (node->count ?: 1) * sizeof(uint64_t);
}

/* A zeroed node, which lasts until a comparison does not reach it. */
struct node *model_add(struct graph *graph, enum shape_id shape, size_t length)
{
	shmgc_type type = graph->types[shape];
	size_t count = (type->size + length * type->element_size + 7) / 8;
	struct node *node = MUST(calloc(1, sizeof(*node) + count * sizeof(uint64_t)));

	node->next = graph->nodes;
	node->shape = shape;
	node->length = length;
	node->count = count;
	graph->nodes = node;
	graph->added += node_bytes(node);
	return node;
}

/* Checks that @ref can be what the model's @value stands for, and notes a node's address. */
void model_match(struct graph *graph, uint64_t value, uint64_t ref)
{
	struct node *node = node_of(value);
	uint64_t *object = (uint64_t *)ref;

	if (!node) {
		CHECK_EQ(ref, value);
		return;
	}
	CHECK(shmgc_is(object, graph->types[node->shape]));
	CHECK_EQ(shmgc_length(object), node->length);
	graph->counts.moves += node->object && node->object != object;
	node->object = object;
}

uint64_t *model_board_slot(struct graph *graph, shmgc_thread *t, unsigned int number,
			   unsigned int anchor)
{
	uint64_t *board = shmgc_root_get(t, graph->board);

	CHECK(shmgc_is(board, graph->types[REFS]));
	return &board[2 * number + anchor - ANCHOR_BOARD];
}

/* Matches an anchor, and returns its word of the model. */
uint64_t model_anchor_get(struct graph *graph, shmgc_thread *t, unsigned int anchor)
{
	uint64_t ref;

	if (anchor < ANCHOR_ROOT)
		ref = (uint64_t)shmgc_handle_get(t, graph->handles[anchor]);
	else if (anchor == ANCHOR_ROOT)
		ref = (uint64_t)shmgc_root_get(t, graph->root);
	else
		ref = *model_board_slot(graph, t, graph->number, anchor);
	model_match(graph, graph->anchors[anchor], ref);
	return graph->anchors[anchor];
}

void model_anchor_set(struct graph *graph, shmgc_thread *t, unsigned int anchor, uint64_t value)
{
	uint64_t ref = model_ref(value);

	graph->anchors[anchor] = value;
	if (anchor > ANCHOR_ROOT) {
		shmgc_store(t, model_board_slot(graph, t, graph->number, anchor), ref);
	} else if (anchor == ANCHOR_ROOT) {
		CHECK(!shmgc_root_set(t, graph->root, (void *)ref));
	} else if (graph->handles[anchor] && anchor % 2) {
		CHECK(!shmgc_handle_set(t, graph->handles[anchor], (void *)ref));
	} else {
		CHECK(!shmgc_drop(graph->heap, graph->handles[anchor]));
		graph->handles[anchor] = ref ? MUST(shmgc_hold(t, (void *)ref)) : 0;
	}
}

struct walk {
	struct graph *graph;
	shmgc_thread *t;
	struct node *pending;
	uint64_t limit;
};

/* Follows one reference. Returns false if it leads to a new node beyond the limit. */
static bool reach(struct walk *walk, uint64_t value, uint64_t ref)
{
	struct graph *graph = walk->graph;
	struct node *node = node_of(value);

	if (node && node->walk == graph->walks) {
		CHECK_EQ(ref, node->object);
		return true;
	}
	model_match(graph, value, ref);
	if (!node)
		return true;
	if (!node->constant && graph->counts.bytes + node_bytes(node) > walk->limit)
		return false;

	graph->counts.bytes += node_bytes(node);
	node->walk = graph->walks;
	node->pending = walk->pending;
	walk->pending = node;
	return true;
}

static void look_into(struct walk *walk, struct node *node)
{
	for (size_t i = 0; i < node->count; i++) {
		uint64_t found = node->object[i];

		if (!model_is_ref(node, i)) {
			if (found != node->words[i])
				FAIL("word %zu of %p, of shape %d, is %#lx and not %#lx", i,
				     node->object, node->shape, found, node->words[i]);
		} else if ((found || node->words[i]) && !reach(walk, node->words[i], found)) {
			node->words[i] = 0;
			shmgc_store(walk->t, &node->object[i], 0);
		}
	}
}

/* Compares the first @limit bytes that it reaches, and cuts off the rest. */
static void walk_graph(struct graph *graph, shmgc_thread *t, uint64_t limit)
{
	struct walk walk = { .graph = graph, .t = t, .limit = limit };

	graph->walks++;
	graph->counts.bytes = GRAPH_BOARD_BYTES;
	for (unsigned int i = 0; i < ANCHORS; i++) {
		unsigned int anchor = (graph->walks + i) % ANCHORS;
		struct node *known = node_of(graph->anchors[anchor]);
		uint64_t *seen_at = known && known->walk == graph->walks ? known->object : NULL;
		uint64_t value = model_anchor_get(graph, t, anchor);

		CHECK(!seen_at || seen_at == known->object);
		if (!reach(&walk, value, model_ref(value)))
			model_anchor_set(graph, t, anchor, 0);
		while (walk.pending) {
			struct node *node = walk.pending;

			walk.pending = node->pending;
			look_into(&walk, node);
		}
	}
}

static void free_unreached(struct graph *graph)
{
	for (struct node **link = &graph->nodes, *node; (node = *link);) {
		if (node->walk == graph->walks) {
			link = &node->next;
		} else {
			*link = node->next;
			free(node);
		}
	}
}

void graph_compare(struct graph *graph)
{
	shmgc_thread *t = MUST(shmgc_enter(graph->heap));

	graph->cycles = stats_of(graph->heap).cycles;
	walk_graph(graph, t, UINT64_MAX);
	if (graph->counts.bytes > graph->budget)
		walk_graph(graph, t, graph->budget * 3 / 4);
	shmgc_leave(t);

	free_unreached(graph);
	graph->added = 0;
	graph->counts.comparisons++;
}
