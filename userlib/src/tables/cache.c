// SPDX-License-Identifier: MIT
/* The calls of <shmgc/cache.h>. */
#include "base/error.h"
#include "base/sized.h"
#include "tables/batch.h"
#include "tables/cache_policy.h"
#include "tables/map.h"
#include "tables/named.h"
#include "tables/notes.h"
#include "tables/publish.h"
#include "tables/table.h"
#include "values/format.h"
#include "values/scalar.h"

#define BOUND_MAX (UINT64_MAX / 4) /* keeps sums of charges from overflowing */

static int check_bound(uint64_t max_bytes)
{
	if (max_bytes && max_bytes <= BOUND_MAX)
		return 0;
	return shmgc__fail(EINVAL, "a cache's bound must be above 0 and below 2^62 bytes");
}

static int check_cache(enum form form)
{
	return shmgc__form_kind(form) == SHMGC_VALUE_CACHE ? 0 : shmgc__wrong_kind(form, "a cache");
}

static int need_cache(shmgc_thread *t, shmgc_value cache)
{
	return check_cache(form_of(t, cache));
}

shmgc_value shmgc_cache_new(shmgc_thread *t, uint64_t max_bytes, uint64_t ttl_ns)
{
	struct cache *cache;

	if (check_bound(max_bytes))
		return NULL;
	cache = (struct cache *)shmgc__map_new(t, &shmgc__cache_policy);
	if (cache) {
		cache->max_bytes = max_bytes;
		cache->ttl_ns = ttl_ns ?: SHMGC_FOREVER;
	}
	return value_of(cache);
}

/* Whether a cache is above its bound, as it is until a lower one has been seen through. */
static bool is_over(shmgc_thread *t, const struct map *map)
{
	struct view view = { .t = t, .policy = &shmgc__cache_policy };

	if (view_current(&view, map))
		return true;
	if (view.lanes)
		return view.lanes->bound > bound_of(map);
	return view.version && ((struct cache_snapshot *)view.version)->bytes > bound_of(map);
}

int shmgc_cache_configure(shmgc_thread *t, shmgc_value cache, uint64_t max_bytes, uint64_t ttl_ns)
{
	struct cache *self = object_of(cache);
	int over;

	if (need_cache(t, cache) || check_bound(max_bytes))
		return -1;
	ttl_ns = ttl_ns ?: SHMGC_FOREVER;
	over = max_bytes < bound_of(&self->base) || is_over(t, &self->base);
	if (!over && max_bytes == bound_of(&self->base) && ttl_ns == default_ttl_of(&self->base))
		return 0;
	if (!shmgc__table_for_update(t, cache))
		return -1;
	__atomic_store_n(&self->ttl_ns, ttl_ns, __ATOMIC_RELAXED);
	__atomic_store_n(&self->max_bytes, max_bytes, __ATOMIC_SEQ_CST);
	while (over > 0) {
		over = shmgc__cache_shrink(t, &self->base, bound_of(&self->base));
		if (over > 0 && shmgc_should_leave(t))
			return shmgc__fail(EAGAIN,
					   "a cycle is waiting: leave the section and try again");
	}
	return over;
}

struct cache_request {
	struct table_request base;
	uint64_t max_bytes;
	uint64_t ttl_ns;
};

static void *create_cache(shmgc_thread *t, const struct table_request *base)
{
	const struct cache_request *request = (const struct cache_request *)base;

	return shmgc_cache_new(t, request->max_bytes, request->ttl_ns);
}

static int configure_cache(shmgc_thread *t, shmgc_value cache, const struct table_request *base)
{
	const struct cache_request *request = (const struct cache_request *)base;

	if (!(request->max_bytes | request->ttl_ns) || (t->status & SHMGC_SLOT_READ_ONLY))
		return 0;
	return shmgc_cache_configure(t, cache, request->max_bytes ?: bound_of(object_of(cache)),
				     request->ttl_ns);
}

shmgc_handle shmgc_cache_open(shmgc_heap *heap, const char *root, unsigned int flags,
			      uint64_t max_bytes, uint64_t ttl_ns)
{
	struct cache_request request = { { create_cache, check_cache, configure_cache },
					 max_bytes,
					 ttl_ns };

	if ((flags & SHMGC_CREATE) && check_bound(max_bytes))
		return 0;
	return shmgc__table_open(heap, root, flags, &request.base);
}

int shmgc_cache_put(shmgc_thread *t, shmgc_value cache, struct shmgc_key key, shmgc_value value,
		    uint64_t ttl_ns)
{
	struct shmgc_change change = { .key = key, .value = value, .ttl_ns = ttl_ns };

	return need_cache(t, cache) ?: shmgc_map_apply(t, cache, &change, 1);
}

int shmgc_cache_touch(shmgc_thread *t, shmgc_value cache, struct shmgc_key key, uint64_t ttl_ns)
{
	struct shmgc_change change = { .op = SHMGC_OP_TOUCH, .key = key, .ttl_ns = ttl_ns };

	return need_cache(t, cache) ?: shmgc_map_apply(t, cache, &change, 1);
}

shmgc_value shmgc_cache_get_sized(shmgc_thread *t, shmgc_value cache, struct shmgc_key key,
				  struct shmgc_cache_entry *entry, size_t size)
{
	struct cache_entry *found;
	struct view view;

	if (shmgc__table_view(t, cache, &shmgc__cache_policy, &view))
		return NULL;
	if (view.policy != &shmgc__cache_policy)
		return no_value(shmgc__fail(EINVAL, "expected a cache, but got a map"));
	found = (struct cache_entry *)shmgc__table_lookup(&view, cache, &key);
	if (found && entry) {
		struct shmgc_cache_entry known = { found->ages.expires, found->charge };

		shmgc__copy_out(entry, size, &known, sizeof(known));
	}
	return found ? found->entry.value : NULL;
}

ssize_t shmgc_cache_purge(shmgc_thread *t, shmgc_value cache, size_t limit)
{
	struct shmgc_change change = { .op = (enum shmgc_op)MAINTAIN_PURGE,
				       .key = shmgc_key_int(0),
				       .delta = limit < SHMGC_PURGE_MAX ? limit : SHMGC_PURGE_MAX };
	struct batch batch = { .changes = &change, .count = 1, .only_removes = true };

	if (need_cache(t, cache) || !shmgc__table_for_update(t, cache) ||
	    shmgc__publish(t, &shmgc__cache_policy, object_of(cache), &batch))
		return -1;
	return int_of(change.value);
}

int shmgc_cache_get_stats_sized(shmgc_thread *t, shmgc_value cache,
				struct shmgc_cache_stats *result, size_t size)
{
	const struct map *map = object_of(cache);
	struct shmgc_cache_stats stats = { 0 };
	const struct cache_notes *notes;
	struct accounts accounts;
	struct view view;

	if (need_cache(t, cache) || shmgc__table_view(t, cache, NULL, &view) ||
	    shmgc__view_freeze(&view))
		return -1;
	stats.max_bytes = bound_of(map);
	stats.ttl_ns = default_ttl_of(map);
	stats.entries = shmgc__view_totals(&view, &accounts);
	stats.bytes = accounts.bytes;
	stats.evictions = accounts.evictions;
	stats.expirations = accounts.expirations;
	notes = form_of(t, cache) == FORM_CACHE ? (struct cache_notes *)notes_of(map) : NULL;
	for (size_t i = 0; notes && i < TALLIES; i++) {
		stats.hits += __atomic_load_n(&notes->tallies[i].hits, __ATOMIC_RELAXED);
		stats.misses += __atomic_load_n(&notes->tallies[i].misses, __ATOMIC_RELAXED);
	}
	shmgc__copy_out(result, size, &stats, sizeof(stats));
	return 0;
}
