/* SPDX-License-Identifier: MIT */
/*
 * A cache is a map with a bound in bytes and times to live. Use it through <shmgc/map.h>.
 *
 * An entry that has expired is absent to every call. An update that would pass the bound removes
 * expired entries first and then those that are least in use, in the same atomic step, so the bound
 * and the accounts hold whenever a process dies. A get takes no lock. It counts as a use of the
 * entry, and as a hit or a miss, unless it is of a snapshot or from a read-only client.
 *
 * If the heap fills before the bound is reached, an update evicts and fails with EAGAIN, to be tried
 * again. It fails with ENOMEM only when evicting cannot make the room.
 *
 * An entry is charged for its key, its bookkeeping and all of its value, shared with others or
 * not. For a map, a snapshot or a program's object in the value, only that one object counts;
 * struct shmgc_change can state a charge instead.
 *
 * Expiry times are in CLOCK_REALTIME, which is the same in every time namespace. Setting that
 * clock shortens or lengthens the lives of existing entries.
 */
#ifndef SHMGC_CACHE_H
#define SHMGC_CACHE_H

#include <shmgc/map.h>

SHMGC_BEGIN_DECLS_

/* @ttl_ns is the default time to live; 0 and SHMGC_FOREVER both mean no limit. */
shmgc_value shmgc_cache_new(shmgc_thread *t, uint64_t max_bytes, uint64_t ttl_ns);

/*
 * Gives a cache another bound and default, for all its users, and evicts down to the bound. Entries
 * keep their expiry times. After EAGAIN the settings have changed, and another call evicts the rest.
 */
int shmgc_cache_configure(shmgc_thread *t, shmgc_value cache, uint64_t max_bytes, uint64_t ttl_ns);

/*
 * As shmgc_map_open(). A cache that exists takes this bound and default. Without SHMGC_CREATE,
 * @max_bytes may be 0 to keep the bound, and both may be 0 to keep both. A read-only client changes
 * neither.
 */
shmgc_handle shmgc_cache_open(shmgc_heap *heap, const char *root, unsigned int flags,
			      uint64_t max_bytes, uint64_t ttl_ns);

/* As shmgc_map_put(), with a time to live: SHMGC_FOREVER for no limit, or 0 for the default. */
int shmgc_cache_put(shmgc_thread *t, shmgc_value cache, struct shmgc_key key, shmgc_value value,
		    uint64_t ttl_ns);

/* Gives an entry a new time to live, as above, and leaves its value. ENOENT if it is absent. */
int shmgc_cache_touch(shmgc_thread *t, shmgc_value cache, struct shmgc_key key, uint64_t ttl_ns);

struct shmgc_cache_entry {
	uint64_t expires_ns; /* CLOCK_REALTIME, or SHMGC_FOREVER */
	uint64_t charge; /* in bytes, key and bookkeeping included */
};

shmgc_value shmgc_cache_get_sized(shmgc_thread *t, shmgc_value cache, struct shmgc_key key,
				  struct shmgc_cache_entry *entry, size_t size);

/* As shmgc_map_get(), and fills in @entry unless that is NULL. It takes a cache's snapshot too. */
static inline shmgc_value shmgc_cache_get(shmgc_thread *t, shmgc_value cache, struct shmgc_key key,
					  struct shmgc_cache_entry *entry)
{
	return shmgc_cache_get_sized(t, cache, key, entry, sizeof(*entry));
}

#define SHMGC_PURGE_MAX 64

/*
 * Removes up to @limit expired entries, but at most SHMGC_PURGE_MAX, and returns how many. Puts do
 * this as they go, so it is only needed to get memory back from an idle cache. It works in a full
 * heap.
 */
ssize_t shmgc_cache_purge(shmgc_thread *t, shmgc_value cache, size_t limit);

/* Expired entries count until they are removed. Clearing zeroes @entries to @expirations. */
struct shmgc_cache_stats {
	uint64_t max_bytes;
	uint64_t ttl_ns; /* or SHMGC_FOREVER */
	uint64_t entries;
	uint64_t bytes;
	uint64_t evictions; /* entries removed, before their time, to make room */
	uint64_t expirations;
	uint64_t hits;
	uint64_t misses;
};

int shmgc_cache_get_stats_sized(shmgc_thread *t, shmgc_value cache, struct shmgc_cache_stats *stats,
				size_t size);

static inline int shmgc_cache_get_stats(shmgc_thread *t, shmgc_value cache,
					struct shmgc_cache_stats *stats)
{
	return shmgc_cache_get_stats_sized(t, cache, stats, sizeof(*stats));
}

SHMGC_END_DECLS_

#endif /* SHMGC_CACHE_H */
