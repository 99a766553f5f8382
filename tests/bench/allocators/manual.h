/* SPDX-License-Identifier: MIT */
/* Nodes that the program frees. The includer defines ALLOCATE() and RELEASE(). */
#include "plain.h"

static inline struct node *node_new(section t)
{
	struct node *node = ALLOCATE(sizeof(*node));

	if (!node)
		die("out of memory");
	*node = (struct node){};
	return node;
}

static inline void tree_drop(struct node *tree)
{
	if (tree->left) {
		tree_drop(tree->left);
		tree_drop(tree->right);
	}
	RELEASE(tree);
}
