/* SPDX-License-Identifier: MIT */
/* A persistent hash trie. */
#ifndef SHMGC_TABLES_TRIE_H
#define SHMGC_TABLES_TRIE_H

#include <shmgc.h>

#include "tables/tree.h"
#include "values/format.h"

/**
 * struct trie_type - how a trie's nodes are stored, and how it is augmented
 * @tree: filled in with TRIE_CALLS
 * @branch: the form of its branches
 * @bucket: the form of its buckets
 * @summary_size: bytes at the start of each node that describe the entries under it, or 0
 * @summarize: optional; sets the summary of @node once its contents are final. Unless @old is NULL,
 *	@node is @old with @added in place of @removed, either of which may be NULL. @old may be
 *	@node itself, which then still has its summary from before.
 */
struct trie_type {
	struct tree_type tree;
	enum form branch, bucket;
	size_t summary_size;
	void (*summarize)(void *node, const void *old, const struct entry *added,
			  const struct entry *removed);
};

extern const struct trie_type shmgc__plain_trie;

static inline bool is_bucket(const void *node)
{
	return shmgc_length(node);
}

/* The number of a bucket's entries, or of a branch's places for children. */
static inline size_t width_of(const void *node)
{
	return shmgc_length(node) ?: TRIE_WIDTH;
}

struct entry *shmgc__trie_find(const struct tree *tree, const struct shmgc_key *key, uint32_t hash);
int shmgc__trie_edit(shmgc_thread *t, struct tree *tree, struct entry *added,
		     const struct entry *removed);
struct entry *shmgc__trie_next(const struct tree *tree, uint64_t *cursor);
struct lanes *shmgc__trie_split(shmgc_thread *t, const struct tree *tree, unsigned int depth);
int shmgc__trie_join(shmgc_thread *t, const struct tree_type *type, const struct lanes *lanes,
		     void **root);
size_t shmgc__trie_route(const struct lanes *lanes, const struct shmgc_key *key, uint32_t hash);
unsigned int shmgc__trie_cursor_shift(const struct lanes *lanes);

#define TRIE_CALLS                                                                      \
	.hashed = true, .find = shmgc__trie_find, .edit = shmgc__trie_edit,             \
	.next = shmgc__trie_next, .split = shmgc__trie_split, .join = shmgc__trie_join, \
	.route = shmgc__trie_route, .cursor_shift = shmgc__trie_cursor_shift

/* The cursor at which the entries with about this hash begin. */
static inline uint64_t trie_cursor(uint32_t hash)
{
	return (uint64_t)hash << 32;
}

/* Whether the entry that has just been given was its bucket's first. One less leads to it again. */
static inline bool trie_has_entered_bucket(uint64_t cursor)
{
	return (uint32_t)cursor == 1;
}

#endif /* SHMGC_TABLES_TRIE_H */
