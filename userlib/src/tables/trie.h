/* SPDX-License-Identifier: MIT */
/* A persistent hash trie. It knows nothing of publishing. */
#ifndef SHMGC_TABLES_TRIE_H
#define SHMGC_TABLES_TRIE_H

#include <shmgc.h>

#include "values/format.h"
#include "values/hash.h"

/**
 * struct trie_type - how a trie's objects are stored, and how it is augmented
 * @branch: the form of its branches
 * @bucket: the form of its buckets
 * @entry: the form of its entries
 * @key_offset: where an entry has its struct entry_key
 * @summary_size: bytes at the start of each node that describe the entries under it, or 0
 * @summarize: optional; sets the summary of @node once its contents are final. Unless @old is NULL,
 *	@node is @old with @added in place of @removed, either of which may be NULL. @old may be
 *	@node itself, which then still has its summary from before.
 */
struct trie_type {
	enum form branch, bucket, entry;
	size_t key_offset;
	size_t summary_size;
	void (*summarize)(void *node, const void *old, const struct entry *added,
			  const struct entry *removed);
};

/**
 * struct trie - a trie that is being read or changed
 * @type: how it is stored
 * @root: NULL if it is empty
 * @published: the root before any change; nodes that are not under it may be changed in place
 */
struct trie {
	const struct trie_type *type;
	void *root;
	const void *published;
};

static inline uint32_t trie_hash(const struct shmgc_key *key, uint64_t seed)
{
	return shmgc__hash(key, seed) >> 32;
}

static inline bool is_bucket(const void *node)
{
	return shmgc_length(node);
}

/* The number of a bucket's entries, or of a branch's places for children. */
static inline size_t width_of(const void *node)
{
	return shmgc_length(node) ?: TRIE_WIDTH;
}

/* Sets the key and the value. Any other field of the entry is the caller's to set. */
struct entry *shmgc__entry_new(shmgc_thread *t, const struct trie_type *type,
			       const struct shmgc_key *key, uint32_t hash, shmgc_value value);
struct shmgc_key shmgc__entry_key(const struct trie_type *type, const struct entry *entry);

struct entry *shmgc__trie_find(const struct trie *trie, const struct shmgc_key *key, uint32_t hash);

/* A change that fails may be half done. Abandon the trie then: the published one is unharmed. */

/* Adds @entry in place of @old, which is what shmgc__trie_find() gave for its key. */
int shmgc__trie_put(shmgc_thread *t, struct trie *trie, struct entry *entry,
		    const struct entry *old);
int shmgc__trie_remove(shmgc_thread *t, struct trie *trie, const struct entry *entry);

/* The first entry at or after *@cursor, which then moves past it, or NULL. */
struct entry *shmgc__trie_next(const struct trie *trie, uint64_t *cursor);

#endif /* SHMGC_TABLES_TRIE_H */
