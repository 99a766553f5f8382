/* SPDX-License-Identifier: MIT */
/*
 * A kind of table: its forms, its tree, and what it adds to a plain map, as the cache does. The map
 * calls these hooks, and knows nothing else of its users.
 */
#ifndef SHMGC_TABLES_POLICY_H
#define SHMGC_TABLES_POLICY_H

#include <shmgc.h>

#include "tables/tree.h"
#include "values/format.h"

struct batch;
struct update;

/**
 * struct map_policy - a kind of map; every hook is optional
 * @kind: what its users call it
 * @form: the form of the map itself, which starts with a struct map
 * @snapshot_form: the form of its versions, which start with a struct snapshot
 * @tree: what holds its entries
 * @new_notes: makes the object for a map's notes, which starts with a struct notes
 * @unwrap: the value of an entry that holds something else in its place, or NULL with an error
 * @is_hidden: whether readers treat an entry as absent
 * @count_hidden: the number of those in a tree that is not empty
 * @looked_up: a writer has got @entry from the map, or has found none
 * @begin: sets up the update's accounts from the version @base, which may be NULL
 * @is_dead: whether this update treats an entry as absent
 * @admit: fills in a new entry, or refuses it; @old is the live one that it replaces, or NULL
 * @replaced: @entry has taken the place of @old, and either may be NULL
 * @maintain: makes a change whose operation is an enum maintenance
 * @after_puts: may make further changes, once all of an update that stores something are made
 * @seal: fills in the rest of the new version
 * @published: a user's update of so many changes has taken place; it cannot fail now
 * @plan_lanes: gives the depth of the lanes to open, where a plain map would have @depth, or 0
 * @open_lanes: fills in the rest of new lanes that take the place of @base
 * @add_lane: adds what a lane's version has changed to @total
 * @make_room: the heap has refused an update its memory; returns 1 if another try may get it.
 *	@batch is the update, or NULL if only a value was being made.
 */
struct map_policy {
	enum shmgc_value_kind kind;
	enum form form;
	enum form snapshot_form;
	const struct tree_type *tree;
	void *(*new_notes)(shmgc_thread *t);

	shmgc_value (*unwrap)(shmgc_thread *t, const struct entry *entry);
	bool (*is_hidden)(shmgc_thread *t, const struct entry *entry);
	uint64_t (*count_hidden)(shmgc_thread *t, const struct tree *tree);
	void (*looked_up)(struct notes *notes, struct entry *entry);

	void (*begin)(struct update *update, const struct snapshot *base);
	bool (*is_dead)(const struct update *update, const struct entry *entry);
	int (*admit)(struct update *update, struct entry *entry, const struct shmgc_change *change,
		     const struct entry *old);
	void (*replaced)(struct update *update, const struct entry *old, const struct entry *entry);
	int (*maintain)(struct update *update, struct shmgc_change *change);
	int (*after_puts)(struct update *update);
	void (*seal)(const struct accounts *accounts, struct snapshot *next);
	void (*published)(shmgc_thread *t, struct map *map, size_t changes);

	unsigned int (*plan_lanes)(const struct map *map, const struct snapshot *base,
				   unsigned int depth, bool contended);
	void (*open_lanes)(const struct map *map, const struct snapshot *base, struct lanes *lanes);
	void (*add_lane)(struct accounts *total, const struct snapshot *lane);

	int (*make_room)(shmgc_thread *t, struct map *map, const struct batch *batch);
};

/* The value of an entry that is neither hidden nor dead, or NULL with an error. */
static inline shmgc_value entry_value(shmgc_thread *t, const struct map_policy *policy,
				      const struct entry *entry)
{
	return unlikely(policy->unwrap) ? policy->unwrap(t, entry) : entry->value;
}

#endif /* SHMGC_TABLES_POLICY_H */
