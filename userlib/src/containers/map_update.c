// SPDX-License-Identifier: MIT
/*
 * Changing maps and caches. An update makes a whole new version in private, accounts included,
 * and its only write that others can see is the compare-and-swap of the map's current version.
 */
#include "map.h"

struct batch {
	struct shmgc_change *changes;
	size_t count;
	shmgc_value expected; /* or NULL; it lets shmgc_map_cas() look its key up only once */
};

int shmgc__update_replace(struct update *update, const struct entry *old, struct entry *entry)
{
	if (entry ? shmgc__trie_put(update->t, &update->trie, entry, old) :
		    shmgc__trie_remove(update->t, &update->trie, old))
		return -1;
	update->changed = true;
	update->next.base.count += !old - !entry;
	if (update->cache && old) {
		update->next.bytes -= ((const struct cache_entry *)old)->charge;
		update->next.expirations += has_expired(old, update->now);
	}
	if (update->cache && entry)
		update->next.bytes += ((struct cache_entry *)entry)->charge;
	return 0;
}

static int check_key(const struct shmgc_key *key)
{
	if (key->kind == SHMGC_VALUE_INT)
		return 0;
	if (key->kind != SHMGC_VALUE_STRING && key->kind != SHMGC_VALUE_BYTES)
		return shmgc__fail(EINVAL, "a map's key must be a string, bytes or an integer");
	if (key->size > SHMGC_KEY_MAX)
		return shmgc__fail(E2BIG, "a key has %zu bytes; the limit is %d", key->size,
				   SHMGC_KEY_MAX);
	return key->kind == SHMGC_VALUE_STRING ? shmgc__check_utf8(key->data, key->size) : 0;
}

static int check_change(const struct shmgc_change *change)
{
	if (change->reserved[0] | change->reserved[1] | change->reserved[2])
		return shmgc__fail(
			EINVAL,
			"a change's reserved words are not 0; zero it first, or upgrade libshmgc");
	switch (change->op) {
	case SHMGC_OP_PUT:
	case SHMGC_OP_ADD:
		return change->value ? check_key(&change->key) : -1;
	case SHMGC_OP_INCR:
		return check_key(&change->key);
	case SHMGC_OP_EXPECT:
		return change->value ? 0 : -1;
	case SHMGC_OP_DELETE:
	case SHMGC_OP_ABSENT:
		return 0;
	}
	return shmgc__fail(EINVAL, "%d is not an operation on a map", change->op);
}

static bool is_condition(enum shmgc_op op)
{
	return op == SHMGC_OP_EXPECT || op == SHMGC_OP_ABSENT;
}

static int check_conditions(shmgc_thread *t, const struct shmgc_change *change,
			    shmgc_value expected)
{
	int same;

	if ((change->op == SHMGC_OP_ADD || change->op == SHMGC_OP_ABSENT) && change->previous)
		return shmgc__fail(EEXIST, "the map already has this key");
	if (change->op == SHMGC_OP_EXPECT)
		expected = change->value;
	if (!expected)
		return 0;
	same = change->previous ? shmgc_equal(t, change->previous, expected) : 0;
	if (!same)
		return shmgc__fail(ESTALE, "the key does not have the expected value");
	return same < 0 ? -1 : 0;
}

static shmgc_value add_delta(shmgc_thread *t, const struct shmgc_change *change)
{
	int64_t sum = 0;

	if (change->previous && shmgc_as_int(t, change->previous, &sum))
		return NULL;
	if (__builtin_add_overflow(sum, change->delta, &sum))
		return no_value(
			shmgc__fail(EOVERFLOW, "the counter would overflow 64 signed bits"));
	return shmgc_int(t, sum);
}

static int make_change(struct update *update, struct shmgc_change *change, shmgc_value expected)
{
	uint32_t hash = trie_hash(&change->key, update->next.base.seed);
	struct entry *old = shmgc__trie_find(&update->trie, &change->key, hash), *entry;
	struct entry *live = old && update->cache && has_expired(old, update->now) ? NULL : old;

	change->previous = live ? live->value : NULL;
	if (check_conditions(update->t, change, expected))
		return -1;
	if (is_condition(change->op))
		return 0;
	if (change->op == SHMGC_OP_DELETE)
		return old ? shmgc__update_replace(update, old, NULL) : 0;
	if (change->op == SHMGC_OP_INCR)
		change->value = add_delta(update->t, change);
	if (!change->value)
		return -1;
	entry = shmgc__entry_new(update->t, update->cache, &change->key, hash, change->value);
	if (!entry || (update->cache && shmgc__cache_admit(update, entry, change, live)) ||
	    shmgc__update_replace(update, old, entry))
		return -1;
	return update->cache ? shmgc__cache_trim(update) : 0;
}

static int make_changes(struct update *update, void *context)
{
	struct batch *batch = context;

	for (size_t i = 0; i < batch->count; i++)
		batch->changes[i].error = 0;
	for (struct shmgc_change *c = batch->changes; c < batch->changes + batch->count; c++) {
		if (make_change(update, c, batch->expected)) {
			c->error = errno;
			return -1;
		}
	}
	return 0;
}

static void begin_update(struct update *update, const struct map *map, const struct snapshot *base)
{
	update->next = (struct cache_snapshot){ .base.seed = map->seed };
	if (base && update->cache)
		update->next = *(const struct cache_snapshot *)base;
	else if (base)
		update->next.base = *base;
	update->trie = (struct trie){ update->next.base.root, update->next.base.root,
				      update->cache };
	update->now = update->cache ? shmgc__cache_now() : 0;
	update->changed = false;
}

static struct snapshot *seal_update(struct update *update)
{
	struct snapshot *next = form_new(update->t,
					 update->cache ? FORM_CACHE_SNAPSHOT : FORM_SNAPSHOT, 0);

	if (!next)
		return NULL;
	update->next.base.root = NULL;
	if (update->cache)
		*(struct cache_snapshot *)next = update->next;
	else
		*next = update->next.base;
	shmgc_store(update->t, &next->root, update->trie.root);
	return next;
}

static int publish(struct update *update, struct map *map,
		   int (*change)(struct update *update, void *context), void *context)
{
	do {
		struct snapshot *base = shmgc_load(&map->current), *next;

		begin_update(update, map, base);
		if (change(update, context))
			return -1;
		if (!update->changed)
			return 0;
		next = seal_update(update);
		if (!next)
			return -1;
		if (shmgc_cas(update->t, &map->current, base, next))
			return 0;
	} while (!shmgc_should_leave(update->t));
	return shmgc__fail(EAGAIN, "a cycle is waiting: leave the section and try again");
}

static int check_writable(shmgc_thread *t, enum form form)
{
	if (form != FORM_MAP && form != FORM_CACHE)
		return shmgc__wrong_kind(form, "a map or a cache");
	return shmgc__need_writer(t, "change a map");
}

int shmgc__map_update(shmgc_thread *t, shmgc_value map, bool only_removes,
		      int (*change)(struct update *update, void *context), void *context)
{
	enum form form = form_of(t, map);
	struct update update;
	int err;

	if (check_writable(t, form))
		return -1;
	update.t = t;
	update.cache = form == FORM_CACHE ? object_of(map) : NULL;
	err = publish(&update, object_of(map), change, context);
	if (err && errno == ENOMEM && only_removes) {
		shmgc__reserve_begin(t);
		err = publish(&update, object_of(map), change, context);
		shmgc__reserve_end(t);
	}
	return err;
}

int shmgc_map_apply(shmgc_thread *t, shmgc_value map, struct shmgc_change *changes, size_t count)
{
	bool only_removes = true;

	for (struct shmgc_change *c = changes; c < changes + count; c++) {
		c->error = 0;
		only_removes &= c->op == SHMGC_OP_DELETE || is_condition(c->op);
	}
	for (struct shmgc_change *c = changes; c < changes + count; c++) {
		if (check_change(c)) {
			c->error = errno;
			return -1;
		}
	}
	return shmgc__map_update(t, map, only_removes, make_changes,
				 &(struct batch){ changes, count, NULL });
}

int shmgc_map_put(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value value)
{
	struct shmgc_change change = { .op = SHMGC_OP_PUT, .key = key, .value = value };

	return shmgc_map_apply(t, map, &change, 1);
}

int shmgc_map_add(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value value)
{
	struct shmgc_change change = { .op = SHMGC_OP_ADD, .key = key, .value = value };

	return shmgc_map_apply(t, map, &change, 1);
}

int shmgc_map_cas(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value expected,
		  shmgc_value value)
{
	struct shmgc_change change = { .op = SHMGC_OP_PUT, .key = key, .value = value };
	struct batch batch = { &change, 1, expected };

	if (!expected || check_change(&change))
		return -1;
	if (!shmgc__map_update(t, map, false, make_changes, &batch))
		return 1;
	return change.error == ESTALE ? 0 : -1;
}

int shmgc_map_incr(shmgc_thread *t, shmgc_value map, struct shmgc_key key, int64_t delta,
		   int64_t *sum)
{
	struct shmgc_change change = { .op = SHMGC_OP_INCR, .key = key, .delta = delta };

	if (shmgc_map_apply(t, map, &change, 1))
		return -1;
	if (sum)
		*sum = int_of(change.value);
	return 0;
}

int shmgc_map_delete(shmgc_thread *t, shmgc_value map, struct shmgc_key key)
{
	struct shmgc_change change = { .op = SHMGC_OP_DELETE, .key = key };

	if (shmgc_map_apply(t, map, &change, 1))
		return -1;
	return change.previous ? 0 : shmgc__fail(ENOENT, "the map has no such key");
}

int shmgc_map_clear(shmgc_thread *t, shmgc_value map)
{
	if (check_writable(t, form_of(t, map)))
		return -1;
	shmgc_store(t, &((struct map *)map)->current, NULL);
	return 0;
}
