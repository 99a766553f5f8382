/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_AGES_H
#define SHMGC_TABLES_AGES_H

#include <shmgc.h>

#include "tables/trie.h"
#include "values/format.h"

extern const struct trie_type shmgc__aged_trie;

static inline struct ages *ages_of(const struct entry *entry)
{
	return &((struct cache_entry *)entry)->ages;
}

/* Readers count their hits in this word, so it changes while its entry does not. */
static inline uint64_t written_of(const struct ages *ages)
{
	return __atomic_load_n(&ages->written, __ATOMIC_RELAXED);
}

/* An entry's place in the queue for eviction, or the first place under a node. */
static inline uint64_t turn_of(const struct ages *ages)
{
	return written_of(ages) & WRITTEN_TURN;
}

static inline bool has_expired(const struct entry *entry, uint64_t now)
{
	return ages_of(entry)->expires <= now;
}

/* The rest take a tree that is not empty. */

/* The entry whose turn is first, and the one that expires first. */
struct entry *shmgc__ages_oldest(const struct tree *tree);
struct entry *shmgc__ages_soonest(const struct tree *tree);
uint64_t shmgc__ages_count_expired(const struct tree *tree, uint64_t now);

#endif /* SHMGC_TABLES_AGES_H */
