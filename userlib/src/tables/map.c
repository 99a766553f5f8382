// SPDX-License-Identifier: MIT
/* Making and reading maps, of any policy. */
#include "base/error.h"
#include "tables/map.h"
#include "tables/policy.h"
#include "tables/trie.h"
#include "values/format.h"

static const struct trie_type plain_trie = {
	.branch = FORM_MAP_BRANCH,
	.bucket = FORM_MAP_BUCKET,
	.entry = FORM_MAP_ENTRY,
	.key_offset = offsetof(struct map_entry, head),
};

const struct map_policy shmgc__plain_map = {
	.form = FORM_MAP,
	.size = sizeof(struct map),
	.snapshot_form = FORM_SNAPSHOT,
	.trie = &plain_trie,
};

struct map *shmgc__map_new(shmgc_thread *t, const struct map_policy *policy)
{
	struct map *map = form_new(t, policy->form, 0);

	return !map || shmgc__seed(t, &map->seed) ? NULL : map;
}

struct map *shmgc__map_copy(shmgc_thread *t, const struct map_policy *policy, struct map *from)
{
	struct map *copy = shmgc__map_new(t, policy);

	if (copy) {
		copy->seed = from->seed;
		memcpy(copy + 1, from + 1, policy->size - sizeof(*copy));
		shmgc_store(t, &copy->current, shmgc_load(&from->current));
	}
	return copy;
}

static bool is_hidden(const struct version *version, const struct entry *entry)
{
	return version->policy->is_hidden && version->policy->is_hidden(entry);
}

struct entry *shmgc__map_lookup(const struct version *version, const struct shmgc_key *key)
{
	const struct trie *trie = &version->trie;
	struct entry *entry = NULL;

	if (trie->root)
		entry = shmgc__trie_find(trie, key, trie_hash(key, version->snapshot->seed));
	if (entry && !is_hidden(version, entry))
		return entry;
	return no_value(shmgc__fail(ENOENT, "the map has no such key"));
}

uint64_t shmgc__map_count(const struct version *version)
{
	if (!version->trie.root)
		return 0;
	if (!version->policy->count_hidden)
		return version->snapshot->count;
	return version->snapshot->count - version->policy->count_hidden(&version->trie);
}

struct entry *shmgc__map_next(const struct version *version, uint64_t *cursor)
{
	struct entry *entry;

	do {
		entry = shmgc__trie_next(&version->trie, cursor);
	} while (entry && is_hidden(version, entry));
	return entry;
}
