/* SPDX-License-Identifier: MIT */
/*
 * What a table needs of the persistent tree that holds its entries: the hash trie of trie.c, or the
 * B+ tree of btree.c. A tree knows nothing of publishing.
 */
#ifndef SHMGC_TABLES_TREE_H
#define SHMGC_TABLES_TREE_H

#include <shmgc.h>

#include "tables/entry.h"
#include "values/format.h"
#include "values/hash.h"

#define CACHE_LINE 64

/**
 * struct tree - a tree, or one lane of it, that is being read or changed
 * @type: how it is stored
 * @root: NULL if it is empty
 * @published: the root before any change; nodes that are not under it may be changed in place
 * @level: 0 for a whole tree, and the level of the struct lanes for a lane
 */
struct tree {
	const struct tree_type *type;
	void *root;
	const void *published;
	unsigned int level;
};

/**
 * struct tree_type - a kind of tree
 * @entry: how its entries are stored
 * @hashed: whether it finds keys by their hashes; if not, every hash is 0
 * @find: gives a key's entry, or NULL
 * @edit: puts @added in place of @removed, which @find gave for the same key. Either may be NULL.
 *	One that fails may be half done: abandon the tree then, since the published one is unharmed.
 * @next: gives the first entry at or after *@cursor, which then moves past it, or NULL
 * @split: makes lanes of the whole tree, about 16 to the power of @depth. Their words are the
 *	lanes' roots, and of the header it sets only the level and the directory.
 * @join: sets *@root to one tree with the entries of all the lanes, which are sealed
 * @route: gives the number of a key's lane
 * @cursor_shift: where a cursor of @next has room for the number of a lane
 */
struct tree_type {
	struct entry_type entry;
	bool hashed;
	struct entry *(*find)(const struct tree *tree, const struct shmgc_key *key, uint32_t hash);
	int (*edit)(shmgc_thread *t, struct tree *tree, struct entry *added,
		    const struct entry *removed);
	struct entry *(*next)(const struct tree *tree, uint64_t *cursor);
	struct lanes *(*split)(shmgc_thread *t, const struct tree *tree, unsigned int depth);
	int (*join)(shmgc_thread *t, const struct tree_type *type, const struct lanes *lanes,
		    void **root);
	size_t (*route)(const struct lanes *lanes, const struct shmgc_key *key, uint32_t hash);
	unsigned int (*cursor_shift)(const struct lanes *lanes);
};

static inline uint32_t tree_hash(const struct tree_type *type, const struct shmgc_key *key,
				 uint64_t seed)
{
	return type->hashed ? shmgc__hash(key, seed) >> 32 : 0;
}

static inline size_t lane_count(const struct lanes *lanes)
{
	return shmgc_length(lanes) / 2;
}

/* The last version of a lane that has been sealed. */
static inline struct snapshot *sealed_lane(const struct lanes *lanes, size_t index)
{
	return shmgc_load(&lanes->words[lane_count(lanes) + index]);
}

#endif /* SHMGC_TABLES_TREE_H */
