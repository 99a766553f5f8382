/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_CACHE_POLICY_H
#define SHMGC_TABLES_CACHE_POLICY_H

#include <shmgc.h>

#include "tables/policy.h"

extern const struct map_policy shmgc__cache_policy;

/* A cache's settings change while it is in use. */
static inline uint64_t bound_of(const struct map *map)
{
	return __atomic_load_n(&((const struct cache *)map)->max_bytes, __ATOMIC_SEQ_CST);
}

static inline uint64_t default_ttl_of(const struct map *map)
{
	return __atomic_load_n(&((const struct cache *)map)->ttl_ns, __ATOMIC_RELAXED);
}

/* Evicts a few entries, towards @bytes. Returns 1 if the cache has more, 0 if not, or -1. */
int shmgc__cache_shrink(shmgc_thread *t, struct map *map, uint64_t bytes);

#endif /* SHMGC_TABLES_CACHE_POLICY_H */
