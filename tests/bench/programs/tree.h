/* SPDX-License-Identifier: MIT */
/*
 * Binary trees on the allocator that ALLOCATOR names. Each header in allocators/ supplies:
 *
 *   heap_open(limit)            sets up a heap of at most @limit bytes
 *   heap_report()               prints its peak memory, and what else it knows
 *   enter(), leave(t)           bracket each use of pointers
 *   node_new(t)                 a node without children, or NULL to leave and start again
 *   node_set(t, slot, child)    stores a child
 *   tree_drop(tree)             frees a tree, if that is the program's job
 *   keep(t, node), kept(t)      the one reference that lasts
 *
 * and those that collect:
 *
 *   cycles_defer()              before enter(): no cycle until the next call
 *   leave_and_collect(t)        leaves, and waits for exactly one full cycle
 */
#ifndef BENCH_TREE_H
#define BENCH_TREE_H

#include "bench.h"

struct node {
	struct node *left;
	struct node *right;
};

#include ALLOCATOR

static inline long tree_nodes(long depth)
{
	return (2L << depth) - 1;
}

static inline struct node *node_with(section t, struct node *left, struct node *right)
{
	struct node *node = left && right ? node_new(t) : NULL;

	if (node) {
		node_set(t, &node->left, left);
		node_set(t, &node->right, right);
	}
	return node;
}

/* A balanced tree of an odd number of nodes, children first. */
static inline struct node *tree_build(section t, long nodes)
{
	struct node *left;

	if (nodes == 1)
		return node_new(t);
	left = tree_build(t, nodes / 2 | 1);
	return left ? node_with(t, left, tree_build(t, nodes - 1 - (nodes / 2 | 1))) : NULL;
}

static inline long tree_count(const struct node *tree)
{
	return tree->left ? 1 + tree_count(tree->left) + tree_count(tree->right) : 1;
}

/* Builds, counts and drops a tree, in a section of its own. */
static inline long tree_churn(long nodes)
{
	long count = 0;

	while (!count) {
		section t = enter();
		struct node *tree = tree_build(t, nodes);

		if (tree) {
			count = tree_count(tree);
			tree_drop(tree);
		}
		leave(t);
	}
	return count;
}

#endif /* BENCH_TREE_H */
