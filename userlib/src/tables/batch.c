// SPDX-License-Identifier: MIT
/* What each operation of a struct shmgc_change does to a map. */
#include "base/error.h"
#include "tables/batch.h"
#include "tables/map_update.h"
#include "tables/policy.h"
#include "tables/trie.h"
#include "values/format.h"
#include "values/key.h"

static int check_key(const struct shmgc_key *key)
{
	if (key->kind == SHMGC_VALUE_INT)
		return 0;
	if (key->size > SHMGC_KEY_MAX)
		return shmgc__fail(E2BIG, "a key has %zu bytes; the limit is %d", key->size,
				   SHMGC_KEY_MAX);
	return shmgc__check_key(key);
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
	const struct map_policy *policy = update->policy;
	uint32_t hash = trie_hash(&change->key, update->seed);
	struct entry *old = shmgc__trie_find(&update->trie, &change->key, hash), *entry;
	struct entry *live = old && policy->is_dead && policy->is_dead(update, old) ? NULL : old;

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
	entry = shmgc__entry_new(update->t, policy->trie, &change->key, hash, change->value);
	if (!entry || (policy->admit && policy->admit(update, entry, change, live)) ||
	    shmgc__update_replace(update, old, entry))
		return -1;
	return policy->after_put ? policy->after_put(update) : 0;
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

int shmgc__batch_check(struct batch *batch)
{
	struct shmgc_change *end = batch->changes + batch->count;
	bool only_removes = true;

	for (struct shmgc_change *c = batch->changes; c < end; c++) {
		c->error = 0;
		only_removes &= c->op == SHMGC_OP_DELETE || is_condition(c->op);
	}
	batch->only_removes = only_removes;
	for (struct shmgc_change *c = batch->changes; c < end; c++) {
		if (check_change(c)) {
			c->error = errno;
			return -1;
		}
	}
	return 0;
}

int shmgc__batch_apply(shmgc_thread *t, const struct map_policy *policy, struct map *map,
		       struct batch *batch)
{
	return shmgc__map_update(t, policy, map, batch->only_removes, make_changes, batch);
}
