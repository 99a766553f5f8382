/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of red-black trees, on a treap (Aragon and Seidel). */
#ifndef HOST_LINUX_RBTREE_H
#define HOST_LINUX_RBTREE_H

#include <linux/kernel.h>

/* @children are left and right. No node has a higher @priority than its parent. */
struct rb_node {
	struct rb_node *parent;
	struct rb_node *children[2];
	u64 priority;
};

struct rb_root {
	struct rb_node *top;
};

#define RB_ROOT ((struct rb_root){})
#define RB_EMPTY_ROOT(root) (!(root)->top)
#define rb_entry container_of
#define rb_entry_safe host_entry_or_null

typedef int host_rb_compare(const void *key, const struct rb_node *node);

struct rb_node *rb_first(const struct rb_root *root);
struct rb_node *rb_next(const struct rb_node *node);
/* The first node that is not less than @key, or NULL. */
struct rb_node *host_rb_lower_bound(const void *key, const struct rb_root *root,
				    host_rb_compare *compare);
struct rb_node *rb_find_first(const void *key, const struct rb_root *root,
			      host_rb_compare *compare);
void rb_add(struct rb_node *node, struct rb_root *root,
	    bool (*less)(struct rb_node *node, const struct rb_node *other));
struct rb_node *rb_find_add(struct rb_node *node, struct rb_root *root,
			    int (*compare)(struct rb_node *node, const struct rb_node *other));
void rb_replace_node(struct rb_node *old, struct rb_node *node, struct rb_root *root);
void rb_erase(struct rb_node *node, struct rb_root *root);

#define rb_for_each(node, key, root, compare)                                           \
	for ((node) = rb_find_first(key, root, compare); (node) && !compare(key, node); \
	     (node) = rb_next(node))

/* Takes each entry out of the tree before the loop's body sees it, so that it can be freed. */
#define rbtree_postorder_for_each_entry_safe(entry, spare, root, member)                     \
	while (((entry) = (spare) = rb_entry_safe((root)->top, typeof(*(entry)), member)) && \
	       (rb_erase(&(spare)->member, root), true))

#endif /* HOST_LINUX_RBTREE_H */
