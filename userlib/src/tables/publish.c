// SPDX-License-Identifier: MIT
/*
 * How an update takes place. It builds a new version in private and makes it current with one
 * compare-and-swap, so a writer that is killed or stopped leaves the map whole and blocks nobody.
 * A map's current word is one of three things, and an update has a way for each:
 *
 * - A version of the whole map, or NULL for an empty one. The update swaps in the next. After a
 *   streak of updates of single keys, it swaps in lanes instead.
 * - Lanes (lanes.c). An update of one key swaps in the next version of that key's lane. Any other
 *   closes the lanes first. The streak before them pays for that, so batches and snapshots that
 *   come often keep the map whole.
 * - An announcement (announcement.c), from an update that has been overtaken too often. The update
 *   finishes that one first, or calls it off if its maker has died.
 *
 * Clearing a map stores NULL over any of them. Updates that were under way in the lanes or the
 * announcement then count as having come before it.
 */
#include "base/error.h"
#include "runtime/object.h"
#include "tables/announcement.h"
#include "tables/lanes.h"
#include "tables/notes.h"
#include "tables/publish.h"

#define LANE_TRIES 32
#define KEY_TRIES 4 /* at the whole map, before an update of one key is announced */
#define LANE_SLACK 16 /* entries that a lane may gain, besides half of its share */

/* The number of lanes at a depth, and the streak and the entries that they are opened for. */
static uint64_t width_at(unsigned int depth)
{
	return 1ULL << TRIE_BITS * depth;
}

static unsigned int depth_due(const struct update *update, const struct snapshot *base,
			      uint64_t streak)
{
	unsigned int depth = LANES_DEPTH_MAX;
	bool contended = streak & STREAK_CONTENDED;

	if (!base || streak / STREAK_UNIT < width_at(depth - 1))
		return 0;
	if (base->count < width_at(depth))
		depth--;
	if (base->count < 2 * width_at(depth) && !contended)
		return 0;
	if (update->policy->plan_lanes)
		depth = update->policy->plan_lanes(update->map, base, depth, contended);
	return streak / STREAK_UNIT >= width_at(depth) ? depth : 0;
}

/*
 * Every writer that finds lanes due makes them, since one alone would always be overtaken. They are
 * only for speed, so a lack of room for them is no error.
 */
static bool try_lanes(const struct update *update, struct snapshot *base)
{
	unsigned int depth = depth_due(update, base, get_streak(update->map));
	struct lanes *lanes;

	if (likely(!depth))
		return false;
	lanes = shmgc__lanes_open(update->t, update->policy, update->map, base, depth);
	if (!lanes || shmgc_cas(update->t, &update->map->current, base, lanes))
		set_streak(update->t, update->map, STREAK_NONE);
	return lanes;
}

/* A lane that has grown by half asks for new lanes, with a fair share each. */
static bool is_crowded(const struct lanes *lanes, const struct snapshot *lane)
{
	int64_t gained = lane->count - LANE_SLACK;

	return gained > 0 && gained * lane_count(lanes) > lanes->count / 2;
}

static int swap_in_lane(struct update *update, struct lanes *lanes, struct batch *batch)
{
	const struct tree_type *tree = update->policy->tree;
	const struct shmgc_key *key = &batch->changes->key;
	uint32_t hash = tree_hash(tree, key, lanes->seed);
	void **word = &lanes->words[tree->route(lanes, key, hash)];

	update->lanes = lanes;
	update->watched = NULL;
	for (int tries = 0; tries < LANE_TRIES && lanes_state(lanes) == LANES_OPEN; tries++) {
		struct snapshot *base = shmgc_load(word), *next;

		prefetch_root(base);
		if (base == LANE_SEALED || (is_crowded(lanes, base) && !batch->only_removes))
			break;
		update->now = 0;
		if (shmgc__batch_make(update, batch, base, hash, &next))
			return -1;
		if (next == base || shmgc_cas(update->t, word, base, next))
			return 0;
	}
	return set_back(update, SETBACK_NEEDS_WHOLE);
}

static int swap_in_whole(struct update *update, struct snapshot *base, struct batch *batch)
{
	struct map *map = update->map;
	struct snapshot *next;

	update->watched = &map->current;
	update->unchanged = base;
	update->now = 0;
	if (shmgc__batch_make(update, batch, base, 0, &next))
		return -1;
	if (next == base)
		return 0;
	if (!shmgc_cas(update->t, &map->current, base, next))
		return set_back(update, SETBACK_OVERTAKEN);
	set_streak(update->t, map, batch->one_key ? get_streak(map) + STREAK_UNIT : STREAK_NONE);
	return 0;
}

/* Turns lanes or an announcement into a version. Another update may have followed by then. */
static int settle(const struct update *update, void *current, enum form form)
{
	struct snapshot *version;

	if (form == FORM_ANNOUNCEMENT)
		return shmgc__announcement_help(update->t, update->policy, update->map, current);
	if (form != FORM_LANES)
		return shmgc__wrong_kind(form, "a version of the map");
	version = shmgc__lanes_close(update->t, update->policy, current);
	if (!version)
		return -1;
	if (shmgc_cas(update->t, &update->map->current, current, version))
		set_streak(update->t, update->map, STREAK_NONE);
	return 0;
}

static enum form form_of_current(const struct update *update, void *current)
{
	return current ? form_of(update->t, current) : update->policy->snapshot_form;
}

/* Its race is only from a load to the compare-and-swap, which no other writer's is shorter than. */
static int announce(struct update *update, struct batch *batch)
{
	struct announcement *announcement = shmgc__announcement_new(update, batch);
	struct map *map = update->map;

	update->setback = SETBACK_NONE;
	while (announcement) {
		uint64_t now = update->policy->is_dead ? wall_clock() : 0;
		void *current = shmgc_load(&map->current);
		enum form form = form_of_current(update, current);

		if (form != update->policy->snapshot_form) {
			if (settle(update, current, form))
				break;
			continue;
		}
		announcement->now = now;
		shmgc_store(update->t, &announcement->base, current);
		if (shmgc_cas(update->t, &map->current, current, announcement)) {
			if (!batch->one_key)
				set_streak(update->t, map, STREAK_NONE);
			return shmgc__announcement_finish(update, announcement, batch);
		}
	}
	return -1;
}

static int swap_in(struct update *update, struct batch *batch)
{
	unsigned int tries = batch->one_key ? KEY_TRIES : 1;
	struct map *map = update->map;
	bool fits_lane = batch->one_key, may_open = batch->one_key;

	for (;;) {
		void *current = shmgc_load(&map->current);
		enum form form = form_of_current(update, current);
		bool migrating;
		int err;

		if (form == FORM_LANES && fits_lane) {
			err = swap_in_lane(update, current, batch);
			if (likely(!err || !update->setback))
				return err;
			fits_lane = false;
		}
		if (form != update->policy->snapshot_form) {
			if (settle(update, current, form))
				return -1;
			continue;
		}
		if (may_open && try_lanes(update, current)) {
			may_open = false;
			continue;
		}
		update->lanes = NULL;
		migrating = is_migrating(shmgc_load(&map->notes));
		err = tries || migrating ? swap_in_whole(update, current, batch) :
					   announce(update, batch);
		if (!err || !update->setback)
			return err;
		set_streak(update->t, map, get_streak(map) | STREAK_CONTENDED);
		if (tries)
			tries--;
		else if (shmgc_should_leave(update->t))
			return shmgc__fail(EAGAIN,
					   "a cycle is waiting: leave the section and try again");
	}
}

int shmgc__publish(shmgc_thread *t, const struct map_policy *policy, struct map *map,
		   struct batch *batch)
{
	struct update update;
	int err;

	update.t = t;
	update.policy = policy;
	update.map = map;
	err = swap_in(&update, batch);
	if (err && errno == ENOMEM && batch->only_removes) {
		for (size_t i = 0; i < batch->count; i++)
			batch->changes[i].error = 0;
		shmgc__reserve_begin(t);
		err = swap_in(&update, batch);
		shmgc__reserve_end(t);
	}
	return err;
}
