// SPDX-License-Identifier: GPL-2.0
/* A treap: a search tree that is also a heap of random priorities, and so stays shallow. */
#include <linux/bitops.h>
#include <linux/rbtree.h>

enum side {
	LEFT,
	RIGHT
};

static struct rb_node **link_to(const struct rb_node *node, struct rb_root *root)
{
	struct rb_node *parent = node->parent;

	return parent ? &parent->children[parent->children[RIGHT] == node] : &root->top;
}

static void adopt(struct rb_node *parent, enum side side, struct rb_node *child)
{
	parent->children[side] = child;
	if (child)
		child->parent = parent;
}

/* Rotates @node into its parent's place. */
static void lift(struct rb_node *node, struct rb_root *root)
{
	struct rb_node *parent = node->parent;
	enum side side = parent->children[RIGHT] == node;

	*link_to(parent, root) = node;
	node->parent = parent->parent;
	adopt(parent, side, node->children[!side]);
	adopt(node, !side, parent);
}

static void insert(struct rb_node *node, struct rb_node *parent, struct rb_node **link,
		   struct rb_root *root)
{
	*node = (struct rb_node){ .parent = parent, .priority = host_scramble((uintptr_t)node) };
	*link = node;
	while (node->parent && node->parent->priority < node->priority)
		lift(node, root);
}

static struct rb_node *leftmost(struct rb_node *node)
{
	while (node && node->children[LEFT])
		node = node->children[LEFT];
	return node;
}

struct rb_node *rb_first(const struct rb_root *root)
{
	return leftmost(root->top);
}

struct rb_node *rb_next(const struct rb_node *node)
{
	if (node->children[RIGHT])
		return leftmost(node->children[RIGHT]);
	while (node->parent && node->parent->children[RIGHT] == node)
		node = node->parent;
	return node->parent;
}

struct rb_node *host_rb_lower_bound(const void *key, const struct rb_root *root,
				    host_rb_compare *compare)
{
	struct rb_node *node = root->top, *found = NULL;

	while (node) {
		enum side side = compare(key, node) > 0;

		if (side == LEFT)
			found = node;
		node = node->children[side];
	}
	return found;
}

struct rb_node *rb_find_first(const void *key, const struct rb_root *root, host_rb_compare *compare)
{
	struct rb_node *node = host_rb_lower_bound(key, root, compare);

	return node && !compare(key, node) ? node : NULL;
}

/* The node goes after those that are equal to it. */
void rb_add(struct rb_node *node, struct rb_root *root,
	    bool (*less)(struct rb_node *node, const struct rb_node *other))
{
	struct rb_node **link = &root->top, *parent = NULL;

	while (*link) {
		parent = *link;
		link = &parent->children[!less(node, parent)];
	}
	insert(node, parent, link, root);
}

/* Returns a node that is equal to @node, or else adds it and returns NULL. */
struct rb_node *rb_find_add(struct rb_node *node, struct rb_root *root,
			    int (*compare)(struct rb_node *node, const struct rb_node *other))
{
	struct rb_node **link = &root->top, *parent = NULL;

	while (*link) {
		int order = compare(node, *link);

		parent = *link;
		if (!order)
			return parent;
		link = &parent->children[order > 0];
	}
	insert(node, parent, link, root);
	return NULL;
}

void rb_replace_node(struct rb_node *old, struct rb_node *node, struct rb_root *root)
{
	*link_to(old, root) = node;
	*node = *old;
	adopt(node, LEFT, old->children[LEFT]);
	adopt(node, RIGHT, old->children[RIGHT]);
}

void rb_erase(struct rb_node *node, struct rb_root *root)
{
	struct rb_node **children = node->children, *child;

	while (children[LEFT] && children[RIGHT])
		lift(children[children[RIGHT]->priority > children[LEFT]->priority], root);
	child = children[LEFT] ?: children[RIGHT];
	*link_to(node, root) = child;
	if (child)
		child->parent = node->parent;
}
