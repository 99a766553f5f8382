/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_MAP_UPDATE_H
#define SHMGC_TABLES_MAP_UPDATE_H

#include <shmgc.h>

#include "tables/policy.h"
#include "tables/trie.h"
#include "values/format.h"

#define POLICY_STATE_SIZE 40

/* The next version of a map, while it is private. */
struct update {
	shmgc_thread *t;
	const struct map_policy *policy;
	struct map *map;
	int (*change)(struct update *update, void *context);
	void *context;

	/* These start afresh with each attempt. */
	struct trie trie;
	uint64_t seed;
	uint64_t count;
	bool changed;
	char policy_state[POLICY_STATE_SIZE] __attribute__((__aligned__(8)));
};

/* Lets @change make the next version of @map, and publishes that. See shmgc__publish(). */
int shmgc__map_update(shmgc_thread *t, const struct map_policy *policy, struct map *map,
		      bool only_removes, int (*change)(struct update *update, void *context),
		      void *context);
/* For @change and the policy: puts @entry in place of @old. Either may be NULL. */
int shmgc__update_replace(struct update *update, const struct entry *old, struct entry *entry);

#endif /* SHMGC_TABLES_MAP_UPDATE_H */
