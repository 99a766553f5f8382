// SPDX-License-Identifier: MIT
/* What each operation of a struct shmgc_change does to a map. */
#include <math.h>

#include "base/error.h"
#include "tables/batch.h"
#include "tables/map_update.h"
#include "tables/policy.h"
#include "values/format.h"
#include "values/key.h"

#define TTL_FLAGS (SHMGC_KEEP_TTL | SHMGC_RENEW_TTL)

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
	if (change->reserved[0] | change->reserved[1] | (change->flags & ~TTL_FLAGS))
		return shmgc__fail(
			EINVAL,
			"a change has unknown flags or reserved words; zero it first, or upgrade libshmgc");
	if (change->flags == TTL_FLAGS)
		return shmgc__fail(EINVAL, "a change cannot both keep and renew a time to live");
	switch (change->op) {
	case SHMGC_OP_PUT:
	case SHMGC_OP_ADD:
		return change->value ? check_key(&change->key) : -1;
	case SHMGC_OP_INCR:
	case SHMGC_OP_INCR_DOUBLE:
		return check_key(&change->key);
	case SHMGC_OP_EXPECT:
		return change->value ? 0 : -1;
	case SHMGC_OP_DELETE:
	case SHMGC_OP_ABSENT:
	case SHMGC_OP_PRESENT:
	case SHMGC_OP_TOUCH:
		return 0;
	}
	return shmgc__fail(EINVAL, "%d is not an operation on a map", change->op);
}

static bool is_condition(enum shmgc_op op)
{
	return op == SHMGC_OP_EXPECT || op == SHMGC_OP_ABSENT || op == SHMGC_OP_PRESENT;
}

int shmgc__batch_check(struct batch *batch)
{
	struct shmgc_change *first = batch->changes, *end = first + batch->count;

	batch->only_removes = true;
	batch->one_key = batch->count;
	for (struct shmgc_change *c = first; c < end; c++) {
		c->error = 0;
		batch->only_removes &= c->op == SHMGC_OP_DELETE || is_condition(c->op);
	}
	for (struct shmgc_change *c = first; c < end; c++) {
		if (check_change(c)) {
			c->error = errno;
			return -1;
		}
		if (c != first && batch->one_key)
			batch->one_key = key_equal(&c->key, &first->key);
	}
	return 0;
}

static int check_conditions(shmgc_thread *t, const struct shmgc_change *change,
			    shmgc_value expected)
{
	int same;

	if ((change->op == SHMGC_OP_ADD || change->op == SHMGC_OP_ABSENT) && change->previous)
		return shmgc__fail(EEXIST, "the map already has this key");
	if ((change->op == SHMGC_OP_PRESENT || change->op == SHMGC_OP_TOUCH) && !change->previous)
		return shmgc__fail(ENOENT, "the map has no such key");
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
	enum form form = change->previous ? form_of(t, change->previous) : FORM_INT;
	int64_t sum;

	if (form != FORM_INT)
		return no_value(shmgc__wrong_kind(form, "an integer"));
	if (__builtin_add_overflow(change->previous ? int_of(change->previous) : 0, change->delta,
				   &sum))
		return no_value(
			shmgc__fail(EOVERFLOW, "the counter would overflow 64 signed bits"));
	return small_int(sum) ?: shmgc_int(t, sum);
}

static shmgc_value add_amount(shmgc_thread *t, const struct shmgc_change *change)
{
	double sum = 0;

	if (change->previous && shmgc_as_double(t, change->previous, &sum))
		return NULL;
	sum += change->amount;
	if (!isfinite(sum))
		return no_value(shmgc__fail(EOVERFLOW, "the counter would not be a finite number"));
	return shmgc_double(t, sum);
}

static int make_change(struct update *update, struct shmgc_change *change, uint32_t hash,
		       shmgc_value expected)
{
	const struct map_policy *policy = update->policy;
	struct entry *old = policy->tree->find(&update->tree, &change->key, hash), *entry;
	struct entry *live = old && policy->is_dead && policy->is_dead(update, old) ? NULL : old;
	struct shmgc_key key = change->key;

	change->previous = live ? entry_value(update->t, policy, live) : NULL;
	if (live && !change->previous)
		return -1;
	if (change->op == SHMGC_OP_TOUCH && policy->kind != SHMGC_VALUE_CACHE)
		return shmgc__fail(EINVAL, "only a cache's entries have a time to live");
	if (check_conditions(update->t, change, expected))
		return -1;
	if (is_condition(change->op))
		return 0;
	if (change->op == SHMGC_OP_DELETE)
		return old ? update_replace(update, old, NULL) : 0;
	if (change->op == SHMGC_OP_INCR)
		change->value = add_delta(update->t, change);
	else if (change->op == SHMGC_OP_INCR_DOUBLE)
		change->value = add_amount(update->t, change);
	else if (change->op == SHMGC_OP_TOUCH)
		change->value = change->previous;
	if (!change->value)
		return -1;
	/* Of equal keys that are written differently, such as 1 and 1.0, the first stays. */
	if (live)
		key = entry_key(&policy->tree->entry, live);
	entry = entry_new(update->t, &policy->tree->entry, &key, hash, change->value);
	if (!entry || (policy->admit && policy->admit(update, entry, change, live)))
		return -1;
	return update_replace(update, old, entry);
}

int shmgc__batch_make(struct update *update, struct batch *batch, struct snapshot *base,
		      uint32_t hash, struct snapshot **next)
{
	const struct map_policy *policy = update->policy;

	if (update_begin(update, base))
		return -1;
	for (size_t i = 0; i < batch->count; i++) {
		struct shmgc_change *change = &batch->changes[i];
		int err;

		if ((unsigned int)change->op >= MAINTAIN_PURGE) {
			err = policy->maintain(update, change);
		} else {
			if (!update->lanes)
				hash = tree_hash(policy->tree, &change->key, update->seed);
			err = make_change(update, change, hash, batch->expected);
		}
		if (err) {
			change->error = update->setback ? 0 : errno;
			return -1;
		}
	}
	*next = base;
	if (!update->changed)
		return 0;
	if (policy->after_puts && !batch->only_removes && policy->after_puts(update))
		return -1;
	*next = update_seal(update);
	return *next ? 0 : -1;
}
