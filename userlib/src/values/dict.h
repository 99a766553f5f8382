/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_DICT_H
#define SHMGC_VALUES_DICT_H

#include "values/format.h"
#include "values/list.h"

/* A dictionary of either form. @index is NULL if it has none. */
struct pairs {
	struct index *index;
	struct items keys;
	struct items values;
};

static inline bool is_dict(enum form form)
{
	return form == FORM_DICT || form == FORM_LONG_DICT;
}

/* Takes the keys of a dictionary, which are an index or a list, to the list. */
static inline struct items key_list(void *keys, size_t length)
{
	return (struct items){ length > DICT_SCAN_MAX ? ((struct index *)keys)->keys : keys,
			       length };
}

static inline struct pairs pairs_of(shmgc_value value, enum form form)
{
	struct long_dict *big = object_of(value);
	struct dict *dict = object_of(value);
	struct pairs pairs;

	if (form == FORM_DICT)
		pairs.values = (struct items){ dict->values, shmgc_length(dict) };
	else
		pairs.values = items_of(value_of(big->values), FORM_LONG_LIST);
	pairs.keys = key_list(form == FORM_DICT ? dict->keys : big->keys, pairs.values.length);
	pairs.index = NULL;
	if (pairs.values.length > DICT_SCAN_MAX)
		pairs.index = form == FORM_DICT ? dict->keys : big->keys;
	return pairs;
}

/* Fails unless @key is a string, an integer or a packed key. */
int shmgc__check_dict_key(shmgc_thread *t, shmgc_value key);

/* The position of a key, or -1. It sets no error. */
ssize_t shmgc__dict_find(const struct pairs *pairs, const struct shmgc_key *key);

/* A dictionary with these keys, as a dictionary has them. Short @values are copied. */
shmgc_value shmgc__dict_join(shmgc_thread *t, void *keys, struct items values);

/*
 * Making a dictionary from a list of keys and a list of values, in steps between which the section
 * may end. If a key is repeated the lists are changed in place, so they must then be unshared.
 */
struct indexing {
	size_t length; /* of the lists */
	size_t read;
	size_t kept;
};

struct index *shmgc__index_new(shmgc_thread *t, struct items keys);
/* Indexes up to @count more keys, and says whether that was all. */
bool shmgc__index_step(shmgc_thread *t, struct indexing *progress, struct index *index,
		       void *values, size_t count);
shmgc_value shmgc__index_finish(shmgc_thread *t, const struct indexing *progress,
				struct index *index, void *values);

#endif /* SHMGC_VALUES_DICT_H */
