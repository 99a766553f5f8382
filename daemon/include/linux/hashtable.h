/* SPDX-License-Identifier: GPL-2.0 */
/* Chained hash tables, with a fixed number of buckets. */
#ifndef HOST_LINUX_HASHTABLE_H
#define HOST_LINUX_HASHTABLE_H

#include <linux/string.h>

/* @from is the pointer that leads to this node. */
struct hlist_node {
	struct hlist_node *next;
	struct hlist_node **from;
};

#define DECLARE_HASHTABLE(name, bits) struct hlist_node *name[1 << (bits)]
#define DEFINE_HASHTABLE DECLARE_HASHTABLE
#define hash_init(table) memset(table, 0, sizeof(table))
#define host_bucket(table, key) (&(table)[(key) % ARRAY_SIZE(table)])

static inline void host_chain(struct hlist_node *node, struct hlist_node **bucket)
{
	*node = (struct hlist_node){ *bucket, bucket };
	if (node->next)
		node->next->from = &node->next;
	*bucket = node;
}

static inline void hash_del(struct hlist_node *node)
{
	*node->from = node->next;
	if (node->next)
		node->next->from = node->from;
}

#define hash_add(table, node, key) host_chain(node, host_bucket(table, key))
#define hash_for_each_possible(table, entry, member, key)                                      \
	for ((entry) = host_entry_or_null(*host_bucket(table, key), typeof(*(entry)), member); \
	     (entry);                                                                          \
	     (entry) = host_entry_or_null((entry)->member.next, typeof(*(entry)), member))

#endif /* HOST_LINUX_HASHTABLE_H */
