/* SPDX-License-Identifier: MIT */
/* What maps and caches share. */
#ifndef SHMGC_CONTAINERS_MAP_H
#define SHMGC_CONTAINERS_MAP_H

#include "trie.h"

/* One version of a map or a cache. @snapshot is NULL if that is new or cleared. */
struct version {
	struct snapshot *snapshot;
	struct trie trie;
};

/* The next version, while it is private. A map uses only the base of @next. */
struct update {
	shmgc_thread *t;
	const struct cache *cache; /* NULL for a map */
	struct trie trie;
	struct cache_snapshot next;
	uint64_t now;
	bool changed;
};

/* map.c */

/* Takes a map, a cache or a snapshot. */
int shmgc__map_version(shmgc_thread *t, shmgc_value map, struct version *version);
/* Fails with ENOENT if the key is absent or has expired. */
struct entry *shmgc__map_lookup(const struct version *version, const struct shmgc_key *key);
/* An empty map, or a cache if @model is not NULL. */
shmgc_value shmgc__map_new(shmgc_thread *t, const struct cache *model);
shmgc_handle shmgc__map_open(shmgc_heap *heap, const char *root, unsigned int flags,
			     const struct cache *model);

/* map_update.c */

/*
 * Lets @change make the next version, and publishes that, starting again until no other update
 * gets in first. If it @only_removes, it may use the reserve of a full heap.
 */
int shmgc__map_update(shmgc_thread *t, shmgc_value map, bool only_removes,
		      int (*change)(struct update *update, void *context), void *context);
/* Either entry may be NULL. */
int shmgc__update_replace(struct update *update, const struct entry *old, struct entry *entry);

/* cache.c */

uint64_t shmgc__cache_now(void);
/* Sets a new entry's ages and charge. @old is the live entry that it replaces, or NULL. */
int shmgc__cache_admit(struct update *update, struct entry *entry,
		       const struct shmgc_change *change, const struct entry *old);
/* After a put: removes some expired entries, and whatever the bound requires. */
int shmgc__cache_trim(struct update *update);

#endif /* SHMGC_CONTAINERS_MAP_H */
