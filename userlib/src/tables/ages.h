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

static inline bool has_expired(const struct entry *entry, uint64_t now)
{
	return ages_of(entry)->expires <= now;
}

/* The rest take a trie that is not empty. */

/* The entry that was written first, and the one that expires first. */
struct entry *shmgc__ages_oldest(const struct trie *trie);
struct entry *shmgc__ages_soonest(const struct trie *trie);
bool shmgc__ages_any_expired(const struct trie *trie, uint64_t now);
uint64_t shmgc__ages_count_expired(const struct trie *trie, uint64_t now);

#endif /* SHMGC_TABLES_AGES_H */
