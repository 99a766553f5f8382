/* SPDX-License-Identifier: MIT */
/* Reading a map of any policy, whatever its current word is. Nothing here allocates in the heap. */
#ifndef SHMGC_TABLES_MAP_H
#define SHMGC_TABLES_MAP_H

#include <shmgc.h>

#include "tables/announcement.h"
#include "tables/lanes.h"
#include "tables/policy.h"
#include "tables/tree.h"
#include "values/format.h"

/**
 * struct view - the entries of a map or a snapshot, as one version or as lanes
 * @t: the section that reads them
 * @policy: the map's
 * @version: NULL if there are @lanes, or the map is new or has been cleared
 * @lanes: or NULL; unless the view is frozen, they may be changing
 * @bundle: or NULL; it has the versions to use for @lanes
 */
struct view {
	shmgc_thread *t;
	const struct map_policy *policy;
	struct snapshot *version;
	struct lanes *lanes;
	void *bundle;
};

extern const struct map_policy shmgc__plain_map, shmgc__sorted_map;

static inline int view_current(struct view *view, const struct map *map)
{
	void *current = shmgc_load(&map->current);
	enum form form = current ? form_of(view->t, current) : view->policy->snapshot_form;

	if (form == FORM_LANES)
		view->lanes = current;
	else if (form == FORM_ANNOUNCEMENT)
		view->version = shmgc__announcement_read(view->t, current);
	else if (form == view->policy->snapshot_form)
		view->version = current;
	else
		return shmgc__wrong_kind(form, "a version of the map");
	return 0;
}

/* A view has one part, or one for each lane. */
static inline size_t view_parts(const struct view *view)
{
	return view->lanes ? lane_count(view->lanes) : 1;
}

/* A part's version, which is NULL only for a whole map. */
struct snapshot *shmgc__view_part(const struct view *view, size_t index);

static inline struct tree view_tree(const struct view *view, const struct snapshot *part)
{
	return (struct tree){ .type = view->policy->tree,
			      .root = part ? part->root : NULL,
			      .level = view->lanes ? view->lanes->level : 0 };
}

static inline bool view_is_frozen(const struct view *view)
{
	return !view->lanes || view->bundle || lanes_state(view->lanes) == LANES_SEALED;
}

/* Fixes the view at the entries of one moment. A writer seals lanes, and a reader bundles them. */
int shmgc__view_freeze(struct view *view);

/* These pass over the entries that the policy hides. All but the first take a frozen view. */

/* NULL, with no error, if the key is absent. */
struct entry *shmgc__view_find(const struct view *view, const struct shmgc_key *key);
uint64_t shmgc__view_count(const struct view *view);
/* The first entry at or after *@cursor, which then moves past it, or NULL. */
struct entry *shmgc__view_next(const struct view *view, uint64_t *cursor);

/* The same, with hidden entries too. If the view is not frozen, it may miss or repeat some. */
struct entry *shmgc__view_next_stored(const struct view *view, uint64_t *cursor);

/* The view as a value. */
shmgc_value shmgc__view_snapshot(const struct view *view);
/* Its entries, hidden ones too, and a cache's accounts unless @accounts is NULL. */
uint64_t shmgc__view_totals(const struct view *view, struct accounts *accounts);

/* An empty map, whose settings are still to be filled in. */
struct map *shmgc__map_new(shmgc_thread *t, const struct map_policy *policy);

#endif /* SHMGC_TABLES_MAP_H */
