/* SPDX-License-Identifier: MIT */
/*
 * What a table that is built on the map adds to it, as the cache does. The map calls these hooks,
 * and knows nothing else of its users.
 */
#ifndef SHMGC_TABLES_POLICY_H
#define SHMGC_TABLES_POLICY_H

#include <shmgc.h>

#include "tables/trie.h"
#include "values/format.h"

struct update;

/**
 * struct map_policy - a kind of map; every hook is optional
 * @form: the form of the map itself, which starts with a struct map
 * @size: the size of that, with the policy's settings, which hold no reference and never change
 * @snapshot_form: the form of its versions, which start with a struct snapshot
 * @trie: how its trie is stored
 * @is_hidden: whether readers treat an entry as absent
 * @count_hidden: the number of those in a trie that is not empty
 * @begin: sets up the update's policy_state from the version @base, which may be NULL
 * @is_dead: whether this update treats an entry as absent
 * @admit: fills in a new entry, or refuses it; @old is the live one that it replaces, or NULL
 * @replaced: @entry has taken the place of @old, and either may be NULL
 * @after_put: may make further changes, once an entry has been stored
 * @seal: fills in the rest of the new version
 */
struct map_policy {
	enum form form;
	size_t size;
	enum form snapshot_form;
	const struct trie_type *trie;

	bool (*is_hidden)(const struct entry *entry);
	uint64_t (*count_hidden)(const struct trie *trie);

	void (*begin)(struct update *update, const struct snapshot *base);
	bool (*is_dead)(struct update *update, const struct entry *entry);
	int (*admit)(struct update *update, struct entry *entry, const struct shmgc_change *change,
		     const struct entry *old);
	void (*replaced)(struct update *update, const struct entry *old, const struct entry *entry);
	int (*after_put)(struct update *update);
	void (*seal)(struct update *update, struct snapshot *next);
};

#endif /* SHMGC_TABLES_POLICY_H */
