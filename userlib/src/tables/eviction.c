// SPDX-License-Identifier: MIT
/*
 * Which of a cache's entries goes next: a CLOCK with the quick demotion of S3-FIFO (Yang et al.).
 *
 * There is one queue, in the order of the entries' turns, and a clock that ticks for each new key.
 * A new entry's turn is the present, so it is on probation behind only the other new ones. A hit
 * raises a small count in the entry, and touches nothing else. An entry that has hits when its turn
 * comes pays one, and gets a turn in the future: one lap ahead for each hit that it had, where a lap
 * is as many ticks as the cache has entries. So a scan, or a stream of keys that are used once,
 * passes through without disturbing what is read again.
 */
#include "tables/ages.h"
#include "tables/eviction.h"
#include "tables/notes.h"
#include "tables/trie.h"

#define HITS_MAX 3
#define HIT (1ULL << WRITTEN_HITS_SHIFT)
#define PROBATION_SHARE 10 /* probation lasts for at least a lap over this */
#define CHANCES 16 /* entries that an update may requeue for each that it evicts */
#define SAMPLE 64 /* entries among which it looks for a victim after that */

static unsigned int hits_in(uint64_t written)
{
	return written >> WRITTEN_HITS_SHIFT & HITS_MAX;
}

static unsigned int hits_of(const struct entry *entry)
{
	return hits_in(written_of(ages_of(entry)));
}

void shmgc__eviction_hit(struct entry *entry)
{
	uint64_t written = written_of(ages_of(entry));

	if ((written & WRITTEN_COUNTS_HITS) && hits_in(written) < HITS_MAX)
		__atomic_store_n(&ages_of(entry)->written, written + HIT, __ATOMIC_RELAXED);
}

/* A lane stands for the whole cache, whose clock ticks for the other lanes' keys too. */
static uint64_t tick_of(const struct update *update)
{
	return update->lanes ? lane_count(update->lanes) : 1;
}

static uint64_t lap_of(const struct update *update)
{
	return 1 + (update->lanes ? update->lanes->count : update->count);
}

static void set_turn(const struct update *update, struct entry *entry, uint64_t turn,
		     unsigned int hits)
{
	ages_of(entry)->written = turn & WRITTEN_TURN;
	if (notes_of(update->map))
		ages_of(entry)->written |= WRITTEN_COUNTS_HITS | hits * HIT;
}

void shmgc__eviction_enqueue(struct update *update, struct entry *entry, const struct entry *old)
{
	uint64_t *clock = &update->accounts.writes;

	if (old) {
		uint64_t turn = turn_of(ages_of(old));

		set_turn(update, entry, turn > *clock ? turn : *clock,
			 hits_of(old) + (hits_of(old) < HITS_MAX));
		return;
	}
	if (update->tree.root) {
		uint64_t earliest = turn_of(update->tree.root) + lap_of(update) / PROBATION_SHARE;

		if (*clock < earliest)
			*clock = earliest;
	}
	set_turn(update, entry, *clock, 0);
	*clock += tick_of(update);
}

static bool any_expired(const struct update *update)
{
	return update->tree.root && ((struct ages *)update->tree.root)->expires <= update->now;
}

ssize_t shmgc__eviction_purge(struct update *update, size_t limit)
{
	size_t removed = 0;

	for (; removed < limit && any_expired(update); removed++)
		if (update_replace(update, shmgc__ages_soonest(&update->tree), NULL))
			return -1;
	return removed;
}

static int requeue(struct update *update, const struct entry *old, uint64_t turn, unsigned int hits)
{
	const struct entry_type *type = &update->tree.type->entry;
	struct shmgc_key key = entry_key(type, old);
	struct entry *entry = entry_new(update->t, type, &key, head_of(type, old)->hash,
					old->value);

	if (!entry)
		return -1;
	((struct cache_entry *)entry)->charge = ((const struct cache_entry *)old)->charge;
	ages_of(entry)->expires = ages_of(old)->expires;
	set_turn(update, entry, turn, hits);
	return update_replace(update, old, entry);
}

/* Whether this update has put the entry's value there. It spares those while it can. */
static bool is_own(const struct update *update, const struct entry *entry)
{
	const struct entry_type *type = &update->tree.type->entry;
	struct tree before = update->tree;
	struct shmgc_key key = entry_key(type, entry);
	const struct cache_entry *old;

	if (turn_of(ages_of(entry)) < update->first_write)
		return false;
	before.root = (void *)before.published;
	old = (struct cache_entry *)shmgc__trie_find(&before, &key, head_of(type, entry)->hash);
	return !old || old->entry.value != entry->value || has_expired(&old->entry, update->now) ||
	       old->charge != ((const struct cache_entry *)entry)->charge;
}

/*
 * Of the entries near @first in the trie, the one with the fewest hits and then the first turn. It
 * is @first if they are all the update's own.
 */
static const struct entry *coldest_near(const struct update *update, const struct entry *first)
{
	uint64_t cursor = trie_cursor(head_of(&update->tree.type->entry, first)->hash);
	const struct entry *coldest = NULL;

	for (int i = 0; i < SAMPLE; i++) {
		const struct entry *entry = shmgc__trie_next(&update->tree, &cursor);

		if (!entry)
			cursor = 0;
		else if ((!coldest || written_of(ages_of(entry)) < written_of(ages_of(coldest))) &&
			 !is_own(update, entry))
			coldest = entry;
	}
	return coldest ?: first;
}

/* The next entry to evict, or NULL if requeueing fails. */
static const struct entry *choose_victim(struct update *update, unsigned int chances)
{
	for (;; chances--) {
		const struct entry *first = shmgc__ages_oldest(&update->tree);
		unsigned int hits = hits_of(first);

		if (is_own(update, first) || (hits && !chances))
			return coldest_near(update, first);
		if (!hits)
			return first;
		if (requeue(update, first, update->accounts.writes + hits * lap_of(update),
			    hits - 1))
			return NULL;
	}
}

int shmgc__eviction_trim(struct update *update, int64_t bytes, size_t limit, bool keeps_order)
{
	for (; limit && (int64_t)update->accounts.bytes > bytes && update->tree.root; limit--) {
		bool early = !any_expired(update);
		const struct entry *victim;

		victim = early ? choose_victim(update, keeps_order ? 0 : CHANCES) :
				 shmgc__ages_soonest(&update->tree);
		if (!victim)
			return -1;
		/* Another lane is to give up an entry that is older, or has expired. */
		if (early && update->lanes &&
		    (update->now >=
			     __atomic_load_n(&update->lanes->evicts_until, __ATOMIC_RELAXED) ||
		     is_own(update, victim)))
			return set_back(update, SETBACK_NEEDS_WHOLE);
		if (update_replace(update, victim, NULL))
			return -1;
		update->accounts.evictions += early;
	}
	return 0;
}
