// SPDX-License-Identifier: MIT
/* A cache is a map whose policy charges for entries, lets them expire and evicts them. */
#include <inttypes.h>
#include <time.h>

#include "base/error.h"
#include "base/sized.h"
#include "tables/ages.h"
#include "tables/batch.h"
#include "tables/cache.h"
#include "tables/map.h"
#include "tables/map_update.h"
#include "tables/named.h"
#include "tables/policy.h"
#include "tables/trie.h"
#include "values/format.h"
#include "values/value.h"

#define NODE_SHARE 32 /* about what the trie's nodes take for each entry */
#define EXPIRED_PER_PUT 2 /* more than a put adds, so that a backlog shrinks */
#define BOUND_MAX (UINT64_MAX / 4) /* keeps sums of charges from overflowing */

/* The policy's state in an update: the accounts of the next version, and the update's time. */
struct accounts {
	uint64_t bytes;
	uint64_t writes;
	uint64_t evictions;
	uint64_t expirations;
	uint64_t now;
};

_Static_assert(sizeof(struct accounts) <= POLICY_STATE_SIZE, "an update must hold the accounts");

static struct accounts *accounts_of(struct update *update)
{
	return (void *)update->policy_state;
}

static const struct cache *cache_of(const struct update *update)
{
	return (const struct cache *)update->map;
}

static uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Reading the clock is the dear part, and an entry that never expires does without. */
static bool is_hidden(const struct entry *entry)
{
	return ages_of(entry)->expires != SHMGC_FOREVER && has_expired(entry, wall_clock());
}

static uint64_t count_hidden(const struct trie *trie)
{
	return shmgc__ages_count_expired(trie, wall_clock());
}

static void begin(struct update *update, const struct snapshot *base)
{
	static const struct cache_snapshot empty;
	const struct cache_snapshot *from = base ? (const struct cache_snapshot *)base : &empty;

	*accounts_of(update) = (struct accounts){ from->bytes, from->writes, from->evictions,
						  from->expirations, wall_clock() };
}

static void seal(struct update *update, struct snapshot *next)
{
	const struct accounts *accounts = accounts_of(update);
	struct cache_snapshot *to = (struct cache_snapshot *)next;

	to->bytes = accounts->bytes;
	to->writes = accounts->writes;
	to->evictions = accounts->evictions;
	to->expirations = accounts->expirations;
}

static bool is_dead(struct update *update, const struct entry *entry)
{
	return has_expired(entry, accounts_of(update)->now);
}

static void replaced(struct update *update, const struct entry *old, const struct entry *entry)
{
	struct accounts *accounts = accounts_of(update);

	if (old) {
		accounts->bytes -= ((const struct cache_entry *)old)->charge;
		accounts->expirations += has_expired(old, accounts->now);
	}
	if (entry)
		accounts->bytes += ((const struct cache_entry *)entry)->charge;
}

static int admit(struct update *update, struct entry *entry, const struct shmgc_change *change,
		 const struct entry *old)
{
	uint64_t ttl = change->ttl_ns ?: cache_of(update)->ttl_ns,
		 bound = cache_of(update)->max_bytes;
	uint64_t charge = shmgc__object_size(update->t, entry) + NODE_SHARE;
	struct ages *ages = ages_of(entry);

	if (!change->charge && shmgc__measure(update->t, entry->value, bound, &charge))
		return -1;
	if (change->charge > bound || charge + change->charge > bound)
		return shmgc__fail(E2BIG, "the entry is larger than the cache's %" PRIu64 " bytes",
				   bound);
	((struct cache_entry *)entry)->charge = charge + change->charge;
	ages->written = accounts_of(update)->writes++;
	if (old && change->op == SHMGC_OP_INCR)
		ages->expires = ages_of(old)->expires;
	else if (__builtin_add_overflow(accounts_of(update)->now, ttl, &ages->expires))
		ages->expires = SHMGC_FOREVER;
	return 0;
}

static bool any_expired(struct update *update)
{
	return update->trie.root &&
	       shmgc__ages_any_expired(&update->trie, accounts_of(update)->now);
}

static ssize_t remove_expired(struct update *update, size_t limit)
{
	size_t removed = 0;

	for (; removed < limit && any_expired(update); removed++)
		if (shmgc__update_replace(update, shmgc__ages_soonest(&update->trie), NULL))
			return -1;
	return removed;
}

/* Removes some expired entries, and then whatever the bound requires. */
static int trim(struct update *update)
{
	if (remove_expired(update, EXPIRED_PER_PUT) < 0)
		return -1;
	while (accounts_of(update)->bytes > cache_of(update)->max_bytes && update->trie.root) {
		bool early = !any_expired(update);
		struct entry *victim = early ? shmgc__ages_oldest(&update->trie) :
					       shmgc__ages_soonest(&update->trie);

		if (shmgc__update_replace(update, victim, NULL))
			return -1;
		accounts_of(update)->evictions += early;
	}
	return 0;
}

const struct map_policy shmgc__cache_policy = {
	.form = FORM_CACHE,
	.size = sizeof(struct cache),
	.snapshot_form = FORM_CACHE_SNAPSHOT,
	.trie = &shmgc__aged_trie,
	.is_hidden = is_hidden,
	.count_hidden = count_hidden,
	.begin = begin,
	.is_dead = is_dead,
	.admit = admit,
	.replaced = replaced,
	.after_put = trim,
	.seal = seal,
};

static int check_bound(uint64_t max_bytes)
{
	if (max_bytes && max_bytes <= BOUND_MAX)
		return 0;
	return shmgc__fail(EINVAL, "a cache's bound must be above 0 and below 2^62 bytes");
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

static int check_cache(enum form form)
{
	return form == FORM_CACHE ? 0 : shmgc__wrong_kind(form, "a cache");
}

shmgc_handle shmgc_cache_open(shmgc_heap *heap, const char *root, unsigned int flags,
			      uint64_t max_bytes, uint64_t ttl_ns)
{
	struct cache_request request = { { create_cache, check_cache }, max_bytes, ttl_ns };

	if ((flags & SHMGC_CREATE) && check_bound(max_bytes))
		return 0;
	return shmgc__table_open(heap, root, flags, &request.base);
}

static int need_cache(shmgc_thread *t, shmgc_value cache)
{
	return check_cache(form_of(t, cache));
}

int shmgc_cache_put(shmgc_thread *t, shmgc_value cache, struct shmgc_key key, shmgc_value value,
		    uint64_t ttl_ns)
{
	struct shmgc_change change = { .key = key, .value = value, .ttl_ns = ttl_ns };
	struct batch batch = { .changes = &change, .count = 1 };

	if (need_cache(t, cache) || shmgc__batch_check(&batch))
		return -1;
	return shmgc__batch_apply(t, &shmgc__cache_policy, object_of(cache), &batch);
}

shmgc_value shmgc_cache_get_sized(shmgc_thread *t, shmgc_value cache, struct shmgc_key key,
				  struct shmgc_cache_entry *entry, size_t size)
{
	enum form form = form_of(t, cache);
	struct cache_entry *found;
	struct version version;

	if (form == FORM_MAP || (form == FORM_SNAPSHOT && cache != EMPTY_SNAPSHOT))
		return no_value(shmgc__fail(EINVAL, "expected a cache, but got a map"));
	if (form != FORM_CACHE && form != FORM_CACHE_SNAPSHOT && cache != EMPTY_SNAPSHOT)
		return no_value(shmgc__wrong_kind(form, "a map, a cache or a snapshot"));
	version = version_of(&shmgc__cache_policy, cache, form);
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

	if (need_cache(t, cache) ||
	    shmgc__map_update(t, &shmgc__cache_policy, object_of(cache), true, purge, &purging))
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
