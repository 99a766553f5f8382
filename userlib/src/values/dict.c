// SPDX-License-Identifier: MIT
/* Immutable dictionaries: a list of keys, a list of values, and an index if they are long. */
#include "base/error.h"
#include "values/dict.h"
#include "values/format.h"
#include "values/hash.h"
#include "values/key.h"
#include "values/list.h"
#include "values/tagged.h"

/* The identity of a key to look for, and the immediate that it would be stored as, if any. */
struct probe {
	struct shmgc_key identity;
	shmgc_value immediate;
};

static inline struct probe probe_for(const struct shmgc_key *key)
{
	struct probe probe = { key_identity(key), NULL };

	if (probe.identity.kind == SHMGC_VALUE_INT)
		probe.immediate = small_int(probe.identity.number);
	else if (probe.identity.kind == SHMGC_VALUE_STRING)
		probe.immediate = short_string(probe.identity.data, probe.identity.size);
	return probe;
}

static inline bool probe_matches(const struct probe *probe, shmgc_value stored)
{
	struct shmgc_text text;
	struct shmgc_key key;

	if (!shmgc_is_object(stored))
		return probe->immediate == stored;
	key = key_of(stored, &text);
	return same_identity(probe->identity, key_identity(&key));
}

static bool same_key(shmgc_value a, shmgc_value b)
{
	struct shmgc_text text;
	struct shmgc_key key;
	struct probe probe;

	if (a == b || (!shmgc_is_object(a) && !shmgc_is_object(b)))
		return a == b;
	key = key_of(a, &text);
	probe = probe_for(&key);
	return probe_matches(&probe, b);
}

/* The slot that has the key, or else the free one for it. Sets @check to its bits of the hash. */
static uint32_t *find_slot(const struct index *index, struct items keys,
			   const struct shmgc_key *key, uint32_t *check)
{
	uint32_t mask = shmgc_length(index->table) - 1, *slots = index->table->slots;
	uint64_t hash = shmgc__hash(key, index->seed);
	struct probe probe = probe_for(key);
	uint32_t at = hash >> 32 & mask;

	*check = hash & ~mask;
	for (; slots[at]; at = (at + 1) & mask)
		if ((slots[at] & ~mask) == *check &&
		    probe_matches(&probe, *item_at(keys, (slots[at] & mask) - 1)))
			break;
	return &slots[at];
}

/* Finds a string that is stored as such, which is what records have, with no identity made. */
static inline ssize_t scan_names(struct items keys, const char *name, size_t size)
{
	shmgc_value immediate = short_string(name, size), *stored = keys.list;

	for (size_t i = 0; i < keys.length; i++) {
		if (immediate ? stored[i] == immediate :
				shmgc_is_object(stored[i]) && shmgc_length(stored[i]) == size + 1 &&
					!memcmp(stored[i], name, size) && !is_packed(stored[i]))
			return i;
	}
	return -1;
}

ssize_t shmgc__dict_find(const struct pairs *pairs, const struct shmgc_key *key)
{
	const shmgc_value *keys = pairs->keys.list;
	struct probe probe;
	uint32_t check, slot;

	if (pairs->index) {
		slot = *find_slot(pairs->index, pairs->keys, key, &check);
		return slot ? (ssize_t)(slot ^ check) - 1 : -1;
	}
	probe = probe_for(key);
	for (size_t i = 0; i < pairs->keys.length; i++)
		if (probe_matches(&probe, keys[i]))
			return i;
	return -1;
}

shmgc_value shmgc__dict_join(shmgc_thread *t, void *keys, struct items values)
{
	struct long_dict *big;
	struct dict *dict;

	if (!keys)
		return NULL;
	if (values.length > LIST_FLAT_MAX) {
		big = form_new(t, FORM_LONG_DICT, 0);
		if (big) {
			shmgc_store(t, &big->keys, keys);
			shmgc_store(t, &big->values, values.list);
		}
		return value_of(big);
	}
	dict = form_new(t, FORM_DICT, values.length);
	if (dict) {
		shmgc_store(t, &dict->keys, keys);
		shmgc_copy_refs(t, dict->values, values.list, values.length);
	}
	return value_of(dict);
}

struct index *shmgc__index_new(shmgc_thread *t, struct items keys)
{
	struct table *table;
	struct index *index;
	size_t slots = 2 * DICT_SCAN_MAX;

	if (keys.length > SHMGC_DICT_MAX)
		return no_value(shmgc__fail(E2BIG, "a dictionary has %zu keys; the limit is %lu",
					    keys.length, SHMGC_DICT_MAX));
	while (keys.length > slots / 4 * 3)
		slots *= 2;
	/* The large object goes last, so that no later EAGAIN can waste it. */
	index = form_new(t, FORM_INDEX, 0);
	if (!index || shmgc__seed(t, &index->seed))
		return NULL;
	table = form_new(t, FORM_TABLE, slots);
	if (!table)
		return NULL;
	shmgc_store(t, &index->keys, keys.list);
	shmgc_store(t, &index->table, table);
	return index;
}

bool shmgc__index_step(shmgc_thread *t, struct indexing *progress, struct index *index,
		       void *values, size_t count)
{
	struct items key_items = { index->keys, progress->length };
	struct items value_items = { values, progress->length };

	for (; count && progress->read < progress->length; count--, progress->read++) {
		shmgc_value stored = *item_at(key_items, progress->read);
		struct shmgc_text text;
		struct shmgc_key key = key_of(stored, &text);
		uint32_t check, *slot = find_slot(index, key_items, &key, &check);
		size_t place;

		if (!*slot) {
			if (progress->kept != progress->read)
				shmgc_store(t, item_at(key_items, progress->kept), stored);
			*slot = check | ++progress->kept;
		}
		place = (*slot ^ check) - 1;
		if (place == progress->read)
			continue;
		shmgc_store(t, item_at(value_items, place), *item_at(value_items, progress->read));
	}
	return progress->read == progress->length;
}

static void *keep_first(shmgc_thread *t, void *list, const struct indexing *progress)
{
	struct items items = { list, progress->length };

	return shmgc__splice(t, items, progress->kept, progress->length - progress->kept, NULL, 0);
}

shmgc_value shmgc__index_finish(shmgc_thread *t, const struct indexing *progress,
				struct index *index, void *values)
{
	struct items kept = { keep_first(t, values, progress), progress->kept };
	void *keys = kept.list ? keep_first(t, index->keys, progress) : NULL;
	shmgc_value dict;

	if (!keys)
		return NULL;
	dict = shmgc__dict_join(t, kept.length > DICT_SCAN_MAX ? index : keys, kept);
	if (dict)
		shmgc_store(t, &index->keys, keys);
	return dict;
}

/* Either list may be NULL after a failed call. Short lists must have no repeated key. */
static shmgc_value from_lists(shmgc_thread *t, void *keys, void *values, size_t length)
{
	struct indexing progress = { .length = length };
	struct index *index;

	if (!keys || !values)
		return NULL;
	if (length <= DICT_SCAN_MAX)
		return shmgc__dict_join(t, keys, (struct items){ values, length });
	index = shmgc__index_new(t, (struct items){ keys, length });
	if (!index)
		return NULL;
	shmgc__index_step(t, &progress, index, values, length);
	return shmgc__index_finish(t, &progress, index, values);
}

static shmgc_value from_few(shmgc_thread *t, const shmgc_value *keys, const shmgc_value *values,
			    size_t count)
{
	shmgc_value kept_keys[DICT_SCAN_MAX] = { 0 }, kept_values[DICT_SCAN_MAX];
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		size_t place = 0;

		while (place < kept && !same_key(kept_keys[place], keys[i]))
			place++;
		if (place == kept)
			kept_keys[kept++] = keys[i];
		kept_values[place] = values[i];
	}
	return shmgc__dict_join(t, shmgc_list(t, kept_keys, kept),
				(struct items){ kept_values, kept });
}

int shmgc__check_dict_key(shmgc_thread *t, shmgc_value key)
{
	enum form form = form_of(t, key);

	if (form == FORM_STRING || form == FORM_INT || form == FORM_KEY)
		return 0;
	return shmgc__wrong_kind(form, "a string, an integer or a key as a dictionary's key");
}

shmgc_value shmgc_dict(shmgc_thread *t, const shmgc_value *keys, const shmgc_value *values,
		       size_t count)
{
	void *list;

	if (!all_values(values, count))
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (shmgc__check_dict_key(t, keys[i]))
			return NULL;
	if (count <= DICT_SCAN_MAX)
		return from_few(t, keys, values, count);
	list = shmgc_list(t, keys, count);
	return list ? from_lists(t, list, shmgc_list(t, values, count), count) : NULL;
}

static inline int open_dict(shmgc_thread *t, shmgc_value dict, struct pairs *pairs)
{
	enum form form = content_form(t, &dict);

	if (!is_dict(form)) {
		shmgc__wrong_kind(form, "a dictionary");
		return -1;
	}
	*pairs = pairs_of(dict, form);
	return 0;
}

static shmgc_value with_same_keys(shmgc_thread *t, const struct pairs *pairs, void *values)
{
	return shmgc__dict_join(t, pairs->index ?: pairs->keys.list,
				(struct items){ values, pairs->keys.length });
}

shmgc_value shmgc_dict_like(shmgc_thread *t, shmgc_value model, const shmgc_value *values,
			    size_t count)
{
	struct pairs pairs;
	void *list;

	if (!all_values(values, count) || open_dict(t, model, &pairs))
		return NULL;
	if (count != pairs.keys.length)
		return no_value(shmgc__fail(EINVAL, "%zu values were given for %zu keys", count,
					    pairs.keys.length));
	if (count <= LIST_FLAT_MAX)
		return with_same_keys(t, &pairs, (void *)values);
	list = shmgc_list(t, values, count);
	return list ? with_same_keys(t, &pairs, list) : NULL;
}

/* Opens a dictionary and gives the position of a key that must be there. */
static ssize_t open_at_key(shmgc_thread *t, shmgc_value dict, const struct shmgc_key *key,
			   struct pairs *pairs)
{
	ssize_t place;

	if (open_dict(t, dict, pairs))
		return -1;
	place = shmgc__dict_find(pairs, key);
	return place >= 0 ? place : shmgc__fail(ENOENT, "the dictionary has no such key");
}

shmgc_value shmgc_dict_get(shmgc_thread *t, shmgc_value dict, struct shmgc_key key)
{
	const struct dict *record = object_of(dict);
	struct pairs pairs;
	ssize_t place;

	if (key.kind == SHMGC_VALUE_STRING && form_of(t, dict) == FORM_DICT &&
	    shmgc_length(record) <= DICT_SCAN_MAX) {
		place = scan_names(key_list(record->keys, shmgc_length(record)), key.data,
				   key.size);
		if (place >= 0)
			return record->values[place];
	}
	place = open_at_key(t, dict, &key, &pairs);
	return place < 0 ? NULL : *item_at(pairs.values, place);
}

shmgc_value shmgc_dict_at(shmgc_thread *t, shmgc_value dict, size_t index, shmgc_value *key)
{
	struct pairs pairs;

	if (open_dict(t, dict, &pairs))
		return NULL;
	if (index >= pairs.keys.length)
		return no_value(shmgc__fail(ENOENT, "a dictionary of %zu keys has no position %zu",
					    pairs.keys.length, index));
	if (key)
		*key = *item_at(pairs.keys, index);
	return *item_at(pairs.values, index);
}

/* A short dictionary's values are not a list of their own, which a splice could share. */
static void *splice_values(shmgc_thread *t, struct items values, size_t index, size_t removed,
			   shmgc_value added)
{
	if (values.length <= LIST_FLAT_MAX)
		values.list = shmgc_list(t, values.list, values.length);
	return values.list ? shmgc__splice(t, values, index, removed, &added, !!added) : NULL;
}

/* Adds a pair at @index, or removes the one there if @key is NULL. */
static shmgc_value splice_pair(shmgc_thread *t, const struct pairs *pairs, size_t index,
			       shmgc_value key, shmgc_value value)
{
	void *keys = shmgc__splice(t, pairs->keys, index, !key, &key, !!key);
	void *values = keys ? splice_values(t, pairs->values, index, !key, value) : NULL;

	return from_lists(t, keys, values, pairs->keys.length + (key ? 1 : -1));
}

shmgc_value shmgc_dict_with(shmgc_thread *t, shmgc_value dict, struct shmgc_key key,
			    shmgc_value value)
{
	struct pairs pairs;
	struct dict *copy;
	ssize_t place;
	void *made;

	if (!value || open_dict(t, dict, &pairs))
		return NULL;
	place = shmgc__dict_find(&pairs, &key);
	if (place < 0) {
		made = shmgc_key_value(t, key);
		return made ? splice_pair(t, &pairs, pairs.keys.length, made, value) : NULL;
	}
	if (pairs.values.length > LIST_FLAT_MAX) {
		made = shmgc__splice(t, pairs.values, place, 1, &value, 1);
		return made ? with_same_keys(t, &pairs, made) : NULL;
	}
	copy = object_of(with_same_keys(t, &pairs, pairs.values.list));
	if (copy)
		shmgc_store(t, &copy->values[place], value);
	return value_of(copy);
}

shmgc_value shmgc_dict_without(shmgc_thread *t, shmgc_value dict, struct shmgc_key key)
{
	struct pairs pairs;
	ssize_t place = open_at_key(t, dict, &key, &pairs);

	return place < 0 ? NULL : splice_pair(t, &pairs, place, NULL, NULL);
}
