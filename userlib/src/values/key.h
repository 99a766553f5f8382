/* SPDX-License-Identifier: MIT */
/*
 * Keys, for dictionaries and for every kind of table: which are valid, which are equal, and their
 * order. A table stores a key's kind and its key_data(). Keys that differ in those can still be
 * equal, as 1 and a packed 1.0 are, so it must compare them only with the functions here.
 */
#ifndef SHMGC_VALUES_KEY_H
#define SHMGC_VALUES_KEY_H

#include "values/scalar.h"

/* The bytes that stand for a key. */
static inline const void *key_data(const struct shmgc_key *key, size_t *size)
{
	*size = key->kind == SHMGC_VALUE_INT ? sizeof(key->number) : key->size;
	if (key->kind == SHMGC_VALUE_INT)
		return &key->number;
	return key->size ? key->data : "";
}

/* These take a packed key. A malformed one has no text, and is its own identity. */
struct shmgc_key shmgc__packed_identity(const struct shmgc_key *key);
const char *shmgc__packed_text(const struct shmgc_key *key, size_t *size);

/* What a key is hashed and compared by. The result is not itself a key. */
static inline struct shmgc_key key_identity(const struct shmgc_key *key)
{
	return unlikely(key->kind == SHMGC_VALUE_KEY) ? shmgc__packed_identity(key) : *key;
}

static inline bool same_identity(struct shmgc_key a, struct shmgc_key b)
{
	if (a.kind != b.kind)
		return false;
	if (a.kind == SHMGC_VALUE_INT)
		return a.number == b.number;
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool key_equal(const struct shmgc_key *a, const struct shmgc_key *b)
{
	return same_identity(key_identity(a), key_identity(b));
}

/* Below, at or above 0. Numbers come first, by value, then strings, bytes and all others. */
int shmgc__key_compare(const struct shmgc_key *a, const struct shmgc_key *b);

/* Fails unless the key can be stored. */
int shmgc__check_key(const struct shmgc_key *key);

struct shmgc_key shmgc__stored_packed_key(shmgc_value value);

/* Tells a packed key's object from a string's, which is UTF-8. */
static inline bool is_packed(shmgc_value object)
{
	return *(uint8_t *)object == SHMGC_PACKED_MARK;
}

/*
 * The key for a value that can be a dictionary's key. It needs no table of types: of those
 * objects only an integer has no length.
 */
static inline struct shmgc_key key_of(shmgc_value value, struct shmgc_text *text)
{
	const char *data;

	if (shmgc_is_object(value) ? !shmgc_length(value) :
				     ((uintptr_t)value & TAG_MASK) == TAG_INT)
		return shmgc_key_int(int_of(value));
	if (shmgc_is_object(value) && unlikely(is_packed(value)))
		return shmgc__stored_packed_key(value);
	data = string_of(value, text);
	return shmgc_key_string_n(data, text->size);
}

#endif /* SHMGC_VALUES_KEY_H */
