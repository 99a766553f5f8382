/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_MAP_UPDATE_H
#define SHMGC_TABLES_MAP_UPDATE_H

#include <time.h>

#include <shmgc.h>

#include "tables/policy.h"
#include "tables/tree.h"
#include "values/format.h"

/**
 * struct update - the next version of a map or of one lane, while it is private
 * @t: the section that makes it
 * @policy: the map's
 * @map: whose version it is
 * @lanes: those that it is a lane of, or NULL for a version of the whole map
 * @watched: a word that holds @unchanged for as long as the update can be published, or NULL
 * @unchanged: see @watched
 * @now: the time that a cache's update takes place at, or 0 for the policy to set it
 * @tree: its entries
 * @seed: of their hashes
 * @count: their number; in a lane, how many it has gained
 * @changed: whether it differs from its base
 * @setback: why it has been given up with no error
 * @accounts: a cache's; in a lane, what they have gained
 * @first_write: the cache's clock before the update
 * @added_bytes: the charges of the entries that it has put in a cache
 */
struct update {
	shmgc_thread *t;
	const struct map_policy *policy;
	struct map *map;
	struct lanes *lanes;
	void *const *watched;
	const void *unchanged;
	uint64_t now;

	/* These start afresh with each attempt. */
	struct tree tree;
	uint64_t seed;
	uint64_t count;
	bool changed;
	enum setback {
		SETBACK_NONE,
		SETBACK_OVERTAKEN, /* @watched has changed */
		SETBACK_NEEDS_WHOLE, /* one lane is not enough for it */
	} setback;
	struct accounts accounts;
	uint64_t first_write;
	uint64_t added_bytes;
};

static inline uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Gives the update up. Returns -1, but sets no error. */
static inline int set_back(struct update *update, enum setback setback)
{
	update->setback = setback;
	return -1;
}

/* Starts from @base, which is NULL for a map that is new or has been cleared. */
static inline int update_begin(struct update *update, const struct snapshot *base)
{
	void *root = base ? base->root : NULL;

	update->tree = (struct tree){ update->policy->tree, root, root,
				      update->lanes ? update->lanes->level : 0 };
	update->seed = base ? base->seed : 0;
	update->count = base ? base->count : 0;
	update->changed = false;
	update->setback = SETBACK_NONE;
	if (update->policy->begin)
		update->policy->begin(update, base);
	return base ? 0 : shmgc__seed(update->t, &update->seed);
}

/* Puts @entry in place of @old. Either may be NULL. */
static inline int update_replace(struct update *update, const struct entry *old,
				 struct entry *entry)
{
	if (update->changed && update->watched && shmgc_load(update->watched) != update->unchanged)
		return set_back(update, SETBACK_OVERTAKEN);
	if (update->tree.type->edit(update->t, &update->tree, entry, old))
		return -1;
	update->changed = true;
	update->count += !old - !entry;
	if (update->policy->replaced)
		update->policy->replaced(update, old, entry);
	return 0;
}

static inline struct snapshot *version_new(shmgc_thread *t, const struct map_policy *policy,
					   struct snapshot contents,
					   const struct accounts *accounts)
{
	struct snapshot *version = form_new(t, policy->snapshot_form, 0);

	if (!version)
		return NULL;
	version->seed = contents.seed;
	version->count = contents.count;
	if (policy->seal)
		policy->seal(accounts, version);
	shmgc_store(t, &version->root, contents.root);
	return version;
}

static inline struct snapshot *update_seal(struct update *update)
{
	return version_new(update->t, update->policy,
			   (struct snapshot){ update->tree.root, update->seed, update->count },
			   &update->accounts);
}

#endif /* SHMGC_TABLES_MAP_UPDATE_H */
