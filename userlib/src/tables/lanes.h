/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_LANES_H
#define SHMGC_TABLES_LANES_H

#include <shmgc.h>

#include "tables/policy.h"
#include "tables/tree.h"
#include "values/format.h"

#define LANES_DEPTH_MAX 3

/* In the place of a lane's version, once the lane has been sealed. */
#define LANE_SEALED ((void *)SHMGC_NULL)

static inline enum lanes_state lanes_state(const struct lanes *lanes)
{
	return __atomic_load_n(&lanes->state, __ATOMIC_ACQUIRE);
}

/* A version is made just after its root, and often still lies there: this overlaps the two misses. */
static inline void prefetch_root(const void *version)
{
	for (uintptr_t line = 1; line <= 3; line++)
		__builtin_prefetch((void *)((uintptr_t)version - line * CACHE_LINE));
}

/* A lane's latest version, sealed or not. */
static inline struct snapshot *lane_version(const struct lanes *lanes, size_t index)
{
	void *version = shmgc_load(&lanes->words[index]);

	return likely(version != LANE_SEALED) ? version : sealed_lane(lanes, index);
}

/* Makes lanes with the entries of the version @base. They are still private. */
struct lanes *shmgc__lanes_open(shmgc_thread *t, const struct map_policy *policy, struct map *map,
				const struct snapshot *base, unsigned int depth);

/* Ends all changes to the lanes, which makes them a snapshot. It needs no room in the heap. */
void shmgc__lanes_seal(shmgc_thread *t, struct lanes *lanes);

/* Seals the lanes, and makes one version with their entries. */
struct snapshot *shmgc__lanes_close(shmgc_thread *t, const struct map_policy *policy,
				    struct lanes *lanes);

/* Without writing: a bundle of the lanes themselves and of the version that each had at one time. */
void *shmgc__lanes_bundle(shmgc_thread *t, struct lanes *lanes);

#endif /* SHMGC_TABLES_LANES_H */
