// SPDX-License-Identifier: MIT
/* A builder's stack, and how its contents become lists and dictionaries. */
#include "base/error.h"
#include "values/builder_stack.h"
#include "values/dict.h"
#include "values/format.h"
#include "values/hash.h"
#include "values/key.h"
#include "values/list.h"
#include "values/memo.h"

#define STACK_MIN 32
#define KEYS_PER_STEP 1024

/* Replaces what a level has on the stack with one part of the next level in each lane. */
static int gather(shmgc_builder *b, struct container *c, unsigned int level)
{
	size_t count = c->pending[level] / c->lanes, length = c->count / c->lanes;
	void **from = stack_of(b) + b->top - c->pending[level], *parts[2];

	for (unsigned int lane = 0; lane < c->lanes; lane++) {
		struct long_list *list;
		void **to;

		parts[lane] = from[lane];
		if (level && count == 1)
			continue;
		list = form_new(b->t, level ? FORM_LONG_LIST : FORM_LIST, count);
		if (!list)
			return -1;
		parts[lane] = list;
		to = level ? list->parts : parts[lane];
		if (level)
			list->length = (length - 1) % (1ULL << (level + 1) * LIST_BITS) + 1;
		for (size_t i = 0; i < count; i++)
			shmgc_store(b->t, &to[i], from[i * c->lanes + lane]);
	}
	shmgc_copy_refs(b->t, from, parts, c->lanes);
	b->top = b->top - c->pending[level] + c->lanes;
	c->pending[level] = 0;
	c->pending[level + 1] += c->lanes;
	return 0;
}

static int grow_stack(shmgc_builder *b)
{
	void **stack = form_new(b->t, FORM_SCRATCH, b->top ? 2 * b->top : STACK_MIN);

	if (!stack)
		return -1;
	if (b->top)
		shmgc_copy_refs(b->t, stack, stack_of(b), b->top);
	shmgc_store(b->t, &b->home[HOME_STACK], stack);
	return 0;
}

int shmgc__builder_prepare(shmgc_builder *b)
{
	struct container *c = innermost(b);

	if (!c && b->top)
		return shmgc__fail(EINVAL, "the builder already has a whole value: finish it");
	if (c && c->closing)
		return shmgc__fail(EINVAL, "shmgc_build_end() has to be repeated after EAGAIN");
	if (c && c->count && c->count % LIST_FLAT_MAX == 0)
		for (unsigned int level = 0; level < PART_LEVELS - 1; level++)
			if (c->pending[level] == LIST_FLAT_MAX * c->lanes && gather(b, c, level))
				return -1;
	return stack_of(b) && b->top < shmgc_length(stack_of(b)) ? 0 : grow_stack(b);
}

void shmgc__builder_push(shmgc_builder *b, shmgc_value value)
{
	struct container *c = innermost(b);
	void **slot = &stack_of(b)[b->top++];

	shmgc_store(b->t, slot, value);
	if (c) {
		c->count++;
		c->pending[0]++;
	}
}

/* Gathers until each lane is one list. */
static int gather_all(shmgc_builder *b, struct container *c)
{
	for (unsigned int level = 0; c->pending[0] || b->top - c->base > c->lanes; level++)
		if (c->pending[level] && gather(b, c, level))
			return -1;
	return 0;
}

static shmgc_value make_empty(shmgc_builder *b, bool dict)
{
	void **shared = &b->home[dict ? HOME_EMPTY_DICT : HOME_EMPTY_LIST];

	if (!*shared) {
		shmgc_value empty = dict ? shmgc_dict(b->t, NULL, NULL, 0) :
					   shmgc_list(b->t, NULL, 0);

		shmgc_store(b->t, shared, empty);
	}
	return *shared;
}

/* The low bits, which the memo does not use to choose a set, tell a list from an index. */
static uint32_t hash_keys(const shmgc_builder *b, const shmgc_value *keys, size_t count)
{
	uint64_t hash = b->seed;

	for (size_t i = 0; i < count; i++) {
		struct shmgc_text text;
		struct shmgc_key key;

		if (shmgc_is_object(keys[i])) {
			key = key_of(keys[i], &text);
			hash = shmgc__hash(&key, hash);
		} else {
			hash = (hash ^ hash >> 32 ^ (uintptr_t)keys[i]) * 0x9e3779b97f4a7c15;
		}
	}
	return (memo_hash(hash) & ~2U) | (count > DICT_SCAN_MAX) << 1;
}

/* Equal keys would not do: a record with the key 1.0 must not get another's 1. */
static bool same_object(const void *a, const void *b)
{
	return shmgc_is_object(a) && shmgc_is_object(b) && shmgc_header_(a) == shmgc_header_(b) &&
	       !memcmp(a, b, shmgc_length(a) ?: sizeof(struct boxed_int));
}

static bool same_keys(void *known, const shmgc_value *keys, size_t count)
{
	const shmgc_value *list = key_list(known, count).list;

	if (shmgc_length(list) != count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (list[i] != keys[i] && !same_object(list[i], keys[i]))
			return false;
	return true;
}

/* A dictionary whose pairs are all on the stack, with keys that were seen before if possible. */
static shmgc_value make_record(shmgc_builder *b, const struct container *c)
{
	shmgc_value keys[LIST_FLAT_MAX], values[LIST_FLAT_MAX];
	size_t count = c->count / 2;
	unsigned int way = 0;
	struct dict *dict;
	uint32_t hash;
	void *known;

	for (size_t i = 0; i < count; i++) {
		keys[i] = stack_of(b)[c->base + 2 * i];
		values[i] = stack_of(b)[c->base + 2 * i + 1];
	}
	hash = hash_keys(b, keys, count);
	while ((known = memo_next(&b->keys, b->home[HOME_KEYS], hash, &way)))
		if (same_keys(known, keys, count))
			return shmgc__dict_join(b->t, known, (struct items){ values, count });
	dict = object_of(shmgc_dict(b->t, keys, values, count));
	if (dict && shmgc_length(dict) == count &&
	    shmgc__memo_add(b->t, &b->keys, &b->home[HOME_KEYS], hash, dict->keys))
		return NULL;
	return value_of(dict);
}

static int make_long_dict(shmgc_builder *b, struct container *c, shmgc_value *dict)
{
	struct index *index = b->home[HOME_WORK];
	void **lanes = stack_of(b) + c->base;

	if (!index) {
		if (gather_all(b, c))
			return -1;
		b->indexing = (struct indexing){ .length = c->count / 2 };
		index = shmgc__index_new(b->t, (struct items){ lanes[0], c->count / 2 });
		if (!index)
			return -1;
		shmgc_store(b->t, &b->home[HOME_WORK], index);
	}
	if (!shmgc__index_step(b->t, &b->indexing, index, lanes[1], KEYS_PER_STEP))
		return STEP_MORE;
	*dict = shmgc__index_finish(b->t, &b->indexing, index, lanes[1]);
	if (!*dict)
		return -1;
	shmgc_store(b->t, &b->home[HOME_WORK], NULL);
	return 0;
}

int shmgc__builder_close(shmgc_builder *b)
{
	struct container *c = innermost(b);
	shmgc_value value = NULL;
	int result = -1;

	if (!c)
		return shmgc__fail(EINVAL, "no list or dictionary is open");
	if (c->count % c->lanes)
		return shmgc__fail(EINVAL, "a dictionary's last key has no value");
	if (c->tagged && c->count != 2)
		return shmgc__fail(EINVAL, "a tagged value needs a tag and one content");
	c->closing = true;
	if (c->tagged)
		value = shmgc_tagged(b->t, stack_of(b)[c->base], stack_of(b)[c->base + 1]);
	else if (!c->count)
		value = make_empty(b, c->lanes == 2);
	else if (c->lanes == 1)
		value = gather_all(b, c) ? NULL : stack_of(b)[c->base];
	else if (c->pending[0] == c->count)
		value = make_record(b, c);
	else
		result = make_long_dict(b, c, &value);
	if (!value)
		return result;
	b->top = c->base;
	b->depth--;
	shmgc__builder_push(b, value);
	return 0;
}
