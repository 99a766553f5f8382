/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_MAP_H
#define SHMGC_TABLES_MAP_H

#include <shmgc.h>

#include "tables/policy.h"
#include "tables/trie.h"
#include "values/format.h"

/* One version of a map. @snapshot is NULL if the map is new or has been cleared. */
struct version {
	const struct map_policy *policy;
	struct snapshot *snapshot;
	struct trie trie;
};

/* The policy that adds nothing. */
extern const struct map_policy shmgc__plain_map;

/* The current version of a map, or the one that a snapshot is. @form is that of @value. */
static inline struct version version_of(const struct map_policy *policy, shmgc_value value,
					enum form form)
{
	struct snapshot *snapshot = value == EMPTY_SNAPSHOT ? NULL : object_of(value);
	void *root;

	if (form == policy->form)
		snapshot = shmgc_load(&((struct map *)value)->current);
	root = snapshot ? snapshot->root : NULL;
	return (struct version){ policy, snapshot, { policy->trie, root, root } };
}

/* An empty map, whose settings are still to be filled in. */
struct map *shmgc__map_new(shmgc_thread *t, const struct map_policy *policy);
struct map *shmgc__map_copy(shmgc_thread *t, const struct map_policy *policy, struct map *from);

/* These pass over the entries that the policy hides. */

/* Fails with ENOENT if the key is absent. */
struct entry *shmgc__map_lookup(const struct version *version, const struct shmgc_key *key);
uint64_t shmgc__map_count(const struct version *version);
/* As shmgc__trie_next(). */
struct entry *shmgc__map_next(const struct version *version, uint64_t *cursor);

#endif /* SHMGC_TABLES_MAP_H */
