// SPDX-License-Identifier: MIT
/*
 * A cache is a map whose policy charges for entries, lets them expire and keeps to a bound.
 *
 * In lanes, each lane may grow by its share of the room that was left when they were opened. If
 * there was next to none, it makes room by evicting its own entries. Anything else needs the whole
 * cache.
 *
 * If the heap fills before the bound is reached, the cache sheds entries and sets itself a ceiling
 * below what it had. The ceiling rises again slowly, so the cache finds room that has come free.
 */
#include <inttypes.h>
#include <sched.h>

#include "base/error.h"
#include "runtime/object.h"
#include "tables/ages.h"
#include "tables/batch.h"
#include "tables/cache_policy.h"
#include "tables/eviction.h"
#include "tables/map.h"
#include "tables/notes.h"
#include "tables/publish.h"
#include "values/value.h"

#define NODE_SHARE 32 /* about what the trie's nodes take for each entry */
#define EXPIRED_PER_PUT 2 /* more than a put adds, so that a backlog shrinks */
#define SHRINK_STEP 32 /* entries that go in one update, on the way down to a ceiling or a bound */
#define SHED_STEPS 64
#define CHANGE_BYTES 512 /* a high estimate of a change's entry and of the nodes that it copies */
#define UNUSABLE_SHARE 8 /* allows for the heap's reserve, and for rounding to regions */
#define CEILING_RISE 64 /* it rises by the bytes that are put over this */
#define FULL_WITHIN 64 /* a cache is full if it is within its bound over this */
#define LANE_ENTRIES 16 /* the fewest among which a lane chooses its victims, on average */
#define LANE_VICTIMS 8 /* the most that it evicts for one put */

static struct cache_notes *cache_notes_of(const struct map *map)
{
	return (struct cache_notes *)notes_of(map);
}

/* 0 for none. */
static uint64_t ceiling_of(const struct map *map)
{
	struct cache_notes *notes = cache_notes_of(map);

	return notes ? __atomic_load_n(&notes->ceiling, __ATOMIC_RELAXED) : 0;
}

static void set_ceiling(struct map *map, uint64_t ceiling)
{
	if (cache_notes_of(map))
		__atomic_store_n(&cache_notes_of(map)->ceiling, ceiling, __ATOMIC_RELAXED);
}

static void *new_notes(shmgc_thread *t)
{
	return form_new(t, FORM_CACHE_NOTES, TALLIES);
}

/* Reading the clock is the dear part, and an entry that never expires does without. */
static bool is_hidden(shmgc_thread *t, const struct entry *entry)
{
	(void)t;
	return ages_of(entry)->expires != SHMGC_FOREVER && has_expired(entry, wall_clock());
}

static uint64_t count_hidden(shmgc_thread *t, const struct tree *tree)
{
	(void)t;
	if (((const struct ages *)tree->root)->expires == SHMGC_FOREVER)
		return 0;
	return shmgc__ages_count_expired(tree, wall_clock());
}

static void looked_up(struct notes *notes, struct entry *entry)
{
	struct tally *tally = ((struct cache_notes *)notes)->tallies;

	tally += (unsigned int)sched_getcpu() % TALLIES;
	__atomic_fetch_add(entry ? &tally->hits : &tally->misses, 1, __ATOMIC_RELAXED);
	if (entry)
		shmgc__eviction_hit(entry);
}

static void add_lane(struct accounts *total, const struct snapshot *lane)
{
	const struct cache_snapshot *from = (const struct cache_snapshot *)lane;

	total->bytes += from->bytes;
	total->evictions += from->evictions;
	total->expirations += from->expirations;
	if (total->writes < from->writes)
		total->writes = from->writes;
}

static void begin(struct update *update, const struct snapshot *base)
{
	update->accounts = (struct accounts){ 0 };
	if (base)
		add_lane(&update->accounts, base);
	update->first_write = update->accounts.writes;
	update->added_bytes = 0;
	update->now = update->now ?: wall_clock();
}

static void seal(const struct accounts *accounts, struct snapshot *next)
{
	struct cache_snapshot *to = (struct cache_snapshot *)next;

	to->bytes = accounts->bytes;
	to->writes = accounts->writes;
	to->evictions = accounts->evictions;
	to->expirations = accounts->expirations;
}

static bool is_dead(const struct update *update, const struct entry *entry)
{
	return has_expired(entry, update->now);
}

static uint64_t charge_of(const struct entry *entry)
{
	return entry ? ((const struct cache_entry *)entry)->charge : 0;
}

static void stop_evicting_by(struct lanes *lanes, uint64_t time)
{
	uint64_t until = __atomic_load_n(&lanes->evicts_until, __ATOMIC_RELAXED);

	while (time < until &&
	       !__atomic_compare_exchange_n(&lanes->evicts_until, &until, time, true,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

static void replaced(struct update *update, const struct entry *old, const struct entry *entry)
{
	update->accounts.bytes += charge_of(entry) - charge_of(old);
	update->accounts.expirations += old && has_expired(old, update->now);
	/* No lane may evict while another has an expired entry, or room from deletions. */
	if (update->lanes && entry)
		stop_evicting_by(update->lanes, ages_of(entry)->expires);
	else if (update->lanes && !update->added_bytes)
		stop_evicting_by(update->lanes, 0);
}

static int set_charge(struct update *update, struct entry *entry, uint64_t stated)
{
	uint64_t charge = shmgc__object_size(update->t, entry) + NODE_SHARE;
	uint64_t bound = bound_of(update->map);

	if (!stated && shmgc_is_object(entry->value) &&
	    shmgc__measure(update->t, entry->value, bound, &charge))
		return -1;
	if (stated > bound || charge + stated > bound)
		return shmgc__fail(E2BIG, "the entry is larger than the cache's %" PRIu64 " bytes",
				   bound);
	((struct cache_entry *)entry)->charge = charge + stated;
	return 0;
}

static bool keeps_expiry(const struct shmgc_change *change)
{
	if (change->op == SHMGC_OP_INCR || change->op == SHMGC_OP_INCR_DOUBLE)
		return !(change->flags & SHMGC_RENEW_TTL);
	return change->flags & SHMGC_KEEP_TTL;
}

static int admit(struct update *update, struct entry *entry, const struct shmgc_change *change,
		 const struct entry *old)
{
	uint64_t ttl = change->ttl_ns ?: default_ttl_of(update->map);
	struct ages *ages = ages_of(entry);

	if (change->op == SHMGC_OP_TOUCH)
		((struct cache_entry *)entry)->charge = charge_of(old);
	else if (set_charge(update, entry, change->charge))
		return -1;
	update->added_bytes += charge_of(entry);
	shmgc__eviction_enqueue(update, entry, old);
	if (old && keeps_expiry(change))
		ages->expires = ages_of(old)->expires;
	else if (__builtin_add_overflow(update->now, ttl, &ages->expires))
		ages->expires = SHMGC_FOREVER;
	return 0;
}

static int trim_lane(struct update *update)
{
	const struct lanes *lanes = update->lanes;

	if (lanes->bound != bound_of(update->map))
		return set_back(update, SETBACK_NEEDS_WHOLE);
	if (shmgc__eviction_trim(update, lanes->credit, LANE_VICTIMS, false))
		return -1;
	if ((int64_t)update->accounts.bytes > (int64_t)lanes->credit)
		return set_back(update, SETBACK_NEEDS_WHOLE);
	return 0;
}

/* Evicts as much as the update has put, and one step more, if the cache is above its ceiling. */
static int approach_ceiling(struct update *update, uint64_t ceiling)
{
	uint64_t bytes = update->accounts.bytes, added = update->added_bytes;
	uint64_t before = bytes > added ? bytes - added : 0,
		 least = ceiling > added ? ceiling : added;

	if (shmgc__eviction_trim(update, before > least ? before : least, SIZE_MAX, false) ||
	    shmgc__eviction_trim(update, least, SHRINK_STEP, true))
		return -1;
	ceiling += 1 + added / CEILING_RISE;
	set_ceiling(update->map,
		    ceiling < bound_of(update->map) && ceiling / 2 < bytes ? ceiling : 0);
	return 0;
}

static int after_puts(struct update *update)
{
	uint64_t ceiling = ceiling_of(update->map);

	if (shmgc__eviction_purge(update, EXPIRED_PER_PUT) < 0)
		return -1;
	if (update->lanes)
		return trim_lane(update);
	if (shmgc__eviction_trim(update, bound_of(update->map), SIZE_MAX, false))
		return -1;
	return ceiling ? approach_ceiling(update, ceiling) : 0;
}

static int maintain(struct update *update, struct shmgc_change *change)
{
	ssize_t removed;

	if ((unsigned int)change->op == MAINTAIN_SHRINK) {
		/* A new version, even if it is the same, overtakes updates that had the old bound. */
		update->changed = true;
		if (shmgc__eviction_trim(update, change->charge, change->delta, true))
			return -1;
		change->value = shmgc_bool(update->accounts.bytes > change->charge);
		return 0;
	}
	removed = shmgc__eviction_purge(update, change->delta);
	change->value = small_int(removed);
	return removed < 0 ? -1 : 0;
}

int shmgc__cache_shrink(shmgc_thread *t, struct map *map, uint64_t bytes)
{
	struct shmgc_change change = { .op = (enum shmgc_op)MAINTAIN_SHRINK,
				       .key = shmgc_key_int(0),
				       .delta = SHRINK_STEP,
				       .charge = bytes };
	struct batch batch = { .changes = &change, .count = 1, .only_removes = true };

	if (shmgc__publish(t, &shmgc__cache_policy, map, &batch))
		return -1;
	return change.value == SHMGC_TRUE;
}

static bool is_full(const struct map *map, const struct snapshot *version)
{
	uint64_t bound = bound_of(map);

	return ((const struct cache_snapshot *)version)->bytes >= bound - bound / FULL_WITHIN;
}

/* Lanes make eviction a little less exact, so a full cache has them only when writers meet. */
static unsigned int plan_lanes(const struct map *map, const struct snapshot *base,
			       unsigned int depth, bool contended)
{
	if (ceiling_of(map) || ((const struct cache_snapshot *)base)->bytes > bound_of(map))
		return 0;
	if (!is_full(map, base))
		return depth;
	while (depth > 1 && base->count >> TRIE_BITS * depth < LANE_ENTRIES)
		depth--;
	return contended ? depth : 0;
}

static void open_lanes(const struct map *map, const struct snapshot *base, struct lanes *lanes)
{
	add_lane(&lanes->accounts, base);
	lanes->bound = bound_of(map);
	/* If the bound has just been lowered, these lanes are for a bound that the cache has not. */
	if (lanes->bound < lanes->accounts.bytes)
		lanes->bound = lanes->accounts.bytes;
	lanes->credit = (lanes->bound - lanes->accounts.bytes) / lane_count(lanes);
	if (is_full(map, base) && base->count / lane_count(lanes) >= LANE_ENTRIES)
		lanes->evicts_until = ((const struct ages *)base->root)->expires;
}

/* About what a batch allocates, besides its values. It needs all of that at once. */
static uint64_t batch_bytes(const struct batch *batch)
{
	uint64_t bytes = 0;

	for (size_t i = 0; batch && i < batch->count; i++) {
		const struct shmgc_key *key = &batch->changes[i].key;

		bytes += CHANGE_BYTES + (key->kind == SHMGC_VALUE_INT ? 0 : key->size);
	}
	return bytes;
}

/* Whether evicting all of a cache that has @held would make room for @refused bytes and @batch. */
static bool could_fit(shmgc_thread *t, const struct map *map, uint64_t refused,
		      const struct batch *batch, uint64_t held)
{
	uint64_t needed = refused + batch_bytes(batch);
	struct shmgc_heap_stats stats;

	if (!refused || !held || refused > bound_of(map))
		return false;
	if (shmgc_get_stats(shmgc__heap_of(t), &stats))
		return false;
	return needed <= held ||
	       needed + needed / UNUSABLE_SHARE + stats.live_bytes <= stats.max_size + held;
}

static int make_room(shmgc_thread *t, struct map *map, const struct batch *batch)
{
	struct view view = { .t = t, .policy = &shmgc__cache_policy };
	uint64_t needed = shmgc__take_refused_bytes(), target;
	struct accounts accounts;
	int more = 1, steps = 0;

	if (view_current(&view, map) || shmgc__view_freeze(&view))
		return -1;
	shmgc__view_totals(&view, &accounts);
	if (!could_fit(t, map, needed, batch, accounts.bytes))
		return 0;
	target = accounts.bytes - accounts.bytes / 4;
	set_ceiling(map, target);
	if (needed > accounts.bytes / 4)
		target = needed < accounts.bytes ? accounts.bytes - needed : 0;
	shmgc__reserve_begin(t);
	for (; more > 0 && steps < SHED_STEPS; steps += more >= 0)
		more = shmgc__cache_shrink(t, map, target);
	shmgc__reserve_end(t);
	if (!steps && errno == EAGAIN)
		shmgc__note_refused_bytes(needed);
	return steps ? 1 : -1;
}

const struct map_policy shmgc__cache_policy = {
	.kind = SHMGC_VALUE_CACHE,
	.form = FORM_CACHE,
	.snapshot_form = FORM_CACHE_SNAPSHOT,
	.tree = &shmgc__aged_trie.tree,
	.new_notes = new_notes,
	.is_hidden = is_hidden,
	.count_hidden = count_hidden,
	.looked_up = looked_up,
	.begin = begin,
	.is_dead = is_dead,
	.admit = admit,
	.replaced = replaced,
	.maintain = maintain,
	.after_puts = after_puts,
	.seal = seal,
	.plan_lanes = plan_lanes,
	.open_lanes = open_lanes,
	.add_lane = add_lane,
	.make_room = make_room,
};
