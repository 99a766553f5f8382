// SPDX-License-Identifier: MIT
/*
 * Lanes: a map's tree, cut into subtrees that each have a current version of their own. Updates of
 * single keys in different lanes share no word that is written, and copy only the path in the lane.
 *
 *                 open                     seal                    close
 *   one version --------> LANES_OPEN --> LANES_SEALING --> LANES_SEALED --> one version
 *
 * Each version of a lane is a new object, so a lane never returns to an earlier one. Any number of
 * threads seal at once, and one that dies or stops leaves the rest to the next that comes.
 */
#include <stdlib.h>

#include "base/error.h"
#include "runtime/bundle.h"
#include "tables/lanes.h"
#include "tables/map_update.h"

struct lanes *shmgc__lanes_open(shmgc_thread *t, const struct map_policy *policy, struct map *map,
				const struct snapshot *base, unsigned int depth)
{
	struct tree tree = { .type = policy->tree, .root = base->root };
	struct lanes *lanes = policy->tree->split(t, &tree, depth);
	struct accounts start = { 0 };

	if (!lanes)
		return NULL;
	lanes->kind = policy->kind;
	lanes->seed = base->seed;
	lanes->count = base->count;
	if (policy->open_lanes)
		policy->open_lanes(map, base, lanes);
	start.writes = lanes->accounts.writes;
	for (size_t i = 0; i < lane_count(lanes); i++) {
		struct snapshot contents = { lanes->words[i], base->seed, 0 };
		struct snapshot *version = version_new(t, policy, contents, &start);

		if (!version)
			return NULL;
		shmgc_store(t, &lanes->words[i], version);
	}
	return lanes;
}

/*
 * The version is copied to its second place before it leaves its first. The copy is read before the
 * version, so it only ever moves forward, and a thread that was delayed cannot set it back.
 */
static void seal_lane(shmgc_thread *t, void **live, void **sealed)
{
	for (;;) {
		void *copy = shmgc_load(sealed), *version = shmgc_load(live);

		if (version == LANE_SEALED)
			return;
		if ((copy == version || shmgc_cas(t, sealed, copy, version)) &&
		    shmgc_cas(t, live, version, LANE_SEALED))
			return;
	}
}

void shmgc__lanes_seal(shmgc_thread *t, struct lanes *lanes)
{
	uint64_t count = lanes->count;
	uint32_t open = LANES_OPEN;

	if (lanes_state(lanes) == LANES_SEALED)
		return;
	/* Writers that see this start nothing new, so each gets in first only once more. */
	__atomic_compare_exchange_n(&lanes->state, &open, LANES_SEALING, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
	for (size_t i = 0; i < lane_count(lanes); i++)
		seal_lane(t, &lanes->words[i], &lanes->words[lane_count(lanes) + i]);
	for (size_t i = 0; i < lane_count(lanes); i++)
		count += sealed_lane(lanes, i)->count;
	__atomic_store_n(&lanes->sealed_count, count, __ATOMIC_RELAXED);
	__atomic_store_n(&lanes->state, LANES_SEALED, __ATOMIC_RELEASE);
}

struct snapshot *shmgc__lanes_close(shmgc_thread *t, const struct map_policy *policy,
				    struct lanes *lanes)
{
	struct snapshot whole = { .seed = lanes->seed };
	struct accounts accounts = lanes->accounts;

	shmgc__lanes_seal(t, lanes);
	if (policy->tree->join(t, policy->tree, lanes, &whole.root))
		return NULL;
	whole.count = __atomic_load_n(&lanes->sealed_count, __ATOMIC_RELAXED);
	for (size_t i = 0; policy->add_lane && i < lane_count(lanes); i++)
		policy->add_lane(&accounts, sealed_lane(lanes, i));
	return version_new(t, policy, whole, &accounts);
}

/*
 * A pass that finds every lane as the last pass left it has seen them all at one time. Writers
 * cannot prevent that for long: each update allocates, and they wait once a cycle is due.
 */
void *shmgc__lanes_bundle(shmgc_thread *t, struct lanes *lanes)
{
	void **refs = calloc(1 + lane_count(lanes), sizeof(*refs)), *bundle;
	bool changed;

	if (!refs)
		return no_value(shmgc__fail_no_memory());
	refs[0] = lanes;
	do {
		changed = false;
		for (size_t i = 0; i < lane_count(lanes); i++) {
			void *version = lane_version(lanes, i);

			changed |= refs[1 + i] != version;
			refs[1 + i] = version;
		}
	} while (changed);
	bundle = shmgc__bundle_new(t, refs, 1 + lane_count(lanes));
	free(refs);
	return bundle;
}
