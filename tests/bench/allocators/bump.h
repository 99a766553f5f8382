/* SPDX-License-Identifier: MIT */
/*
 * The least that the program itself costs: no header, no barrier and no collector.
 * Dropping a tree takes the pointer back, so the same warm memory is used again.
 */
#include "plain.h"

static struct node *next_node;

static inline void heap_open(size_t limit)
{
	next_node = malloc(limit);
	if (!next_node)
		die("out of memory");
}

static inline struct node *node_new(section t)
{
	*next_node = (struct node){};
	return next_node++;
}

/* Its leftmost leaf was made first. */
static inline void tree_drop(struct node *tree)
{
	while (tree->left)
		tree = tree->left;
	next_node = tree;
}
