// SPDX-License-Identifier: MIT
/* What a cache adds to a map: charges, expiry and eviction. */
#include <inttypes.h>
#include <time.h>

#include "map.h"
#include "value.h"

#define NODE_SHARE 32 /* about what the trie's nodes take for each entry */
#define EXPIRED_PER_PUT 2 /* more than a put adds, so that a backlog shrinks */
#define BOUND_MAX (UINT64_MAX / 4) /* keeps sums of charges from overflowing */

uint64_t shmgc__cache_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

int shmgc__cache_admit(struct update *update, struct entry *entry,
		       const struct shmgc_change *change, const struct entry *old)
{
	uint64_t ttl = change->ttl_ns ?: update->cache->ttl_ns, bound = update->cache->max_bytes;
	uint64_t charge = shmgc__object_size(update->t, entry) + NODE_SHARE;
	struct ages *ages = ages_of(entry);

	if (!change->charge && shmgc__measure(update->t, entry->value, bound, &charge))
		return -1;
	if (change->charge > bound || charge + change->charge > bound)
		return shmgc__fail(E2BIG, "the entry is larger than the cache's %" PRIu64 " bytes",
				   bound);
	((struct cache_entry *)entry)->charge = charge + change->charge;
	ages->written = update->next.writes++;
	if (old && change->op == SHMGC_OP_INCR)
		ages->expires = ages_of(old)->expires;
	else if (__builtin_add_overflow(update->now, ttl, &ages->expires))
		ages->expires = SHMGC_FOREVER;
	return 0;
}

static bool any_expired(const struct update *update)
{
	return update->trie.root && shmgc__trie_any_expired(&update->trie, update->now);
}

static ssize_t remove_expired(struct update *update, size_t limit)
{
	size_t removed = 0;

	for (; removed < limit && any_expired(update); removed++)
		if (shmgc__update_replace(update, shmgc__trie_soonest(&update->trie), NULL))
			return -1;
	return removed;
}

int shmgc__cache_trim(struct update *update)
{
	if (remove_expired(update, EXPIRED_PER_PUT) < 0)
		return -1;
	while (update->next.bytes > update->cache->max_bytes && update->trie.root) {
		bool early = !any_expired(update);
		struct entry *victim = early ? shmgc__trie_oldest(&update->trie) :
					       shmgc__trie_soonest(&update->trie);

		if (shmgc__update_replace(update, victim, NULL))
			return -1;
		update->next.evictions += early;
	}
	return 0;
}

static int make_model(struct cache *model, uint64_t max_bytes, uint64_t ttl_ns)
{
	*model = (struct cache){ .max_bytes = max_bytes, .ttl_ns = ttl_ns ?: SHMGC_FOREVER };
	if (max_bytes && max_bytes <= BOUND_MAX)
		return 0;
	return shmgc__fail(EINVAL, "a cache's bound must be above 0 and below 2^62 bytes");
}

shmgc_value shmgc_cache_new(shmgc_thread *t, uint64_t max_bytes, uint64_t ttl_ns)
{
	struct cache model;

	return make_model(&model, max_bytes, ttl_ns) ? NULL : shmgc__map_new(t, &model);
}

shmgc_handle shmgc_cache_open(shmgc_heap *heap, const char *root, unsigned int flags,
			      uint64_t max_bytes, uint64_t ttl_ns)
{
	struct cache model = { 0 };

	if ((flags & SHMGC_CREATE) && make_model(&model, max_bytes, ttl_ns))
		return 0;
	return shmgc__map_open(heap, root, flags, &model);
}

static int need_cache(shmgc_thread *t, shmgc_value cache)
{
	enum form form = form_of(t, cache);

	return form == FORM_CACHE ? 0 : shmgc__wrong_kind(form, "a cache");
}

int shmgc_cache_put(shmgc_thread *t, shmgc_value cache, struct shmgc_key key, shmgc_value value,
		    uint64_t ttl_ns)
{
	struct shmgc_change change = { .key = key, .value = value, .ttl_ns = ttl_ns };

	return need_cache(t, cache) ?: shmgc_map_apply(t, cache, &change, 1);
}

shmgc_value shmgc_cache_get_sized(shmgc_thread *t, shmgc_value cache, struct shmgc_key key,
				  struct shmgc_cache_entry *entry, size_t size)
{
	struct cache_entry *found;
	struct version version;

	if (shmgc__map_version(t, cache, &version))
		return NULL;
	if (!version.trie.aged && cache != EMPTY_SNAPSHOT)
		return no_value(shmgc__fail(EINVAL, "expected a cache, but got a map"));
	found = (struct cache_entry *)shmgc__map_lookup(&version, &key);
	if (found && entry) {
		struct shmgc_cache_entry known = { found->ages.expires, found->charge };

		shmgc__copy_out(entry, size, &known, sizeof(known));
	}
	return found ? found->entry.value : NULL;
}

struct purging {
	size_t limit;
	ssize_t removed;
};

static int purge(struct update *update, void *context)
{
	struct purging *purging = context;

	purging->removed = remove_expired(update, purging->limit);
	return purging->removed < 0 ? -1 : 0;
}

ssize_t shmgc_cache_purge(shmgc_thread *t, shmgc_value cache, size_t limit)
{
	struct purging purging = { limit < SHMGC_PURGE_MAX ? limit : SHMGC_PURGE_MAX, 0 };

	if (need_cache(t, cache) || shmgc__map_update(t, cache, true, purge, &purging))
		return -1;
	return purging.removed;
}

int shmgc_cache_get_stats_sized(shmgc_thread *t, shmgc_value cache,
				struct shmgc_cache_stats *result, size_t size)
{
	const struct cache_snapshot *current;
	const struct cache *self = object_of(cache);
	struct shmgc_cache_stats stats;

	if (need_cache(t, cache))
		return -1;
	stats = (struct shmgc_cache_stats){ .max_bytes = self->max_bytes, .ttl_ns = self->ttl_ns };
	current = (const struct cache_snapshot *)shmgc_load(&self->base.current);
	if (current) {
		stats.entries = current->base.count;
		stats.bytes = current->bytes;
		stats.evictions = current->evictions;
		stats.expirations = current->expirations;
	}
	shmgc__copy_out(result, size, &stats, sizeof(stats));
	return 0;
}
