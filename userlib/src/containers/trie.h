/* SPDX-License-Identifier: MIT */
/* The persistent hash trie under maps and caches. It knows nothing of publishing. */
#ifndef SHMGC_CONTAINERS_TRIE_H
#define SHMGC_CONTAINERS_TRIE_H

#include "scalar.h"

/**
 * struct trie - a trie that is being read or changed
 * @root: NULL if it is empty
 * @published: the root before any change; nodes that are not under it may be changed in place
 * @aged: whether its nodes and entries are a cache's
 */
struct trie {
	void *root;
	const void *published;
	bool aged;
};

static inline uint32_t trie_hash(const struct shmgc_key *key, uint64_t seed)
{
	return shmgc__hash(key, seed) >> 32;
}

/* These two are for a cache only. */
static inline struct ages *ages_of(const struct entry *entry)
{
	return &((struct cache_entry *)entry)->ages;
}

static inline bool has_expired(const struct entry *entry, uint64_t now)
{
	return ages_of(entry)->expires <= now;
}

/* A cache's entry still needs its ages and its charge. */
struct entry *shmgc__entry_new(shmgc_thread *t, bool aged, const struct shmgc_key *key,
			       uint32_t hash, shmgc_value value);
struct shmgc_key shmgc__entry_key(bool aged, const struct entry *entry);

struct entry *shmgc__trie_find(const struct trie *trie, const struct shmgc_key *key, uint32_t hash);

/* After a failure, all of a trie but what was published has to be abandoned. */

/* Adds @entry in place of @old, which is what shmgc__trie_find() gave for its key. */
int shmgc__trie_put(shmgc_thread *t, struct trie *trie, struct entry *entry,
		    const struct entry *old);
int shmgc__trie_remove(shmgc_thread *t, struct trie *trie, const struct entry *entry);

/* The first entry at or after *@cursor, which then moves past it, or NULL. */
struct entry *shmgc__trie_next(const struct trie *trie, uint64_t *cursor);

/* For a cache's trie that is not empty. */
struct entry *shmgc__trie_oldest(const struct trie *trie);
struct entry *shmgc__trie_soonest(const struct trie *trie);
bool shmgc__trie_any_expired(const struct trie *trie, uint64_t now);
uint64_t shmgc__trie_count_expired(const struct trie *trie, uint64_t now);

#endif /* SHMGC_CONTAINERS_TRIE_H */
