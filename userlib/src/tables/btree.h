/* SPDX-License-Identifier: MIT */
/* A persistent B+ tree, in the order of shmgc__key_compare(). */
#ifndef SHMGC_TABLES_BTREE_H
#define SHMGC_TABLES_BTREE_H

#include <shmgc.h>

#include "tables/tree.h"

extern const struct tree_type shmgc__btree;

/**
 * struct btree_scan - collects entries in order, from one tree or from several lanes in turn
 * @from: the key to start at, or NULL for the very first or last
 * @after: leave out @from itself
 * @reverse: go from greater keys to lesser
 * @items: the entries so far
 * @count: their number
 * @most: the number to stop at
 */
struct btree_scan {
	const struct shmgc_key *from;
	bool after;
	bool reverse;
	struct shmgc_item *items;
	size_t count;
	size_t most;
};

void shmgc__btree_scan(const struct tree *tree, struct btree_scan *scan);

#endif /* SHMGC_TABLES_BTREE_H */
