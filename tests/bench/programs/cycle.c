// SPDX-License-Identifier: MIT
/*
 * Times a full cycle over NODES live nodes, in a heap of 128 bytes for each.
 *
 *   pause    a tree; the mean of CYCLES cycles that follow a first one
 *   compact  a tree with a dead node after each live one; the first cycle
 *   chain    a list that is linked in random order; timed as pause is
 *
 * usage: cycle pause|compact|chain [NODES [CYCLES]]
 */
#include "tree.h"

static struct node *build_sparse(section t, long nodes)
{
	struct node *left, *node;

	if (nodes == 1) {
		node = node_new(t);
	} else {
		left = build_sparse(t, nodes / 2 | 1);
		node = node_with(t, left, build_sparse(t, nodes - 1 - (nodes / 2 | 1)));
	}
	return node_new(t) ? node : NULL;
}

static struct node *build_chain(section t, long nodes)
{
	struct node **order = calloc(nodes, sizeof(*order)), *first = NULL;
	uint64_t random = 1;

	if (!order)
		die("out of memory");
	for (long i = 0; i < nodes; i++) {
		long other = random_below(&random, i + 1);

		order[i] = order[other];
		order[other] = node_new(t);
		if (!order[other])
			die("the list does not fit");
	}
	for (long i = 0; i < nodes; i++) {
		node_set(t, &order[i]->left, first);
		first = order[i];
	}
	free(order);
	return first;
}

static long count_chain(const struct node *node)
{
	long count = 0;

	for (; node; node = node->left)
		count++;
	return count;
}

static const struct shape {
	const char *name;
	struct node *(*build)(section t, long nodes);
	long (*count)(const struct node *node);
	long depth;
	long cycles;
} shapes[] = {
	{ "pause", tree_build, tree_count, 23, 2 },
	{ "compact", build_sparse, tree_count, 23, 0 },
	{ "chain", build_chain, count_chain, 21, 1 },
	{},
};

static double time_cycle(section t)
{
	double start = now_ns();

	leave_and_collect(t);
	return (now_ns() - start) / 1e6;
}

int main(int argc, char **argv)
{
	const struct shape *shape = shapes;
	double first, later = 0;
	long nodes, cycles;
	struct node *root;
	section t;

	while (shape->name && (argc < 2 || strcmp(shape->name, argv[1])))
		shape++;
	if (!shape->name)
		die("usage: cycle pause|compact|chain [NODES [CYCLES]]");
	nodes = argument(argc, argv, 2, tree_nodes(shape->depth)) | 1;
	cycles = shape->cycles ? argument(argc, argv, 3, shape->cycles) : 0;

	heap_open(128 * (nodes + 1));
	cycles_defer();
	t = enter();
	root = shape->build(t, nodes);
	if (!root)
		die("the nodes do not fit");
	keep(t, root);
	first = time_cycle(t);
	for (long i = 0; i < cycles; i++)
		later += time_cycle(enter());
	figure("ms", cycles ? later / cycles : first);

	t = enter();
	figure("checksum", shape->count(kept(t)));
	leave(t);
	heap_report();
	return 0;
}
