/* SPDX-License-Identifier: MIT */
/* Packing and unpacking scalars whose form is known, and keys. */
#ifndef SHMGC_VALUES_SCALAR_H
#define SHMGC_VALUES_SCALAR_H

#include <endian.h>

#include "values/format.h"

/* An immediate, or NULL if the number needs an object. */
static inline shmgc_value small_int(int64_t number)
{
	uint64_t word = (uint64_t)number << 3;

	return (int64_t)word >> 3 == number ? (shmgc_value)(word | TAG_INT) : NULL;
}

static inline shmgc_value short_string(const void *text, size_t size)
{
	uint64_t word = 0;

	if (size > SHORT_STRING_MAX)
		return NULL;
	for (size_t i = size; i--;)
		word = (word | ((const uint8_t *)text)[i]) << 8;
	return (shmgc_value)(word | size << 3 | TAG_OTHER);
}

static inline int64_t int_of(shmgc_value value)
{
	return shmgc_is_object(value) ? ((struct boxed_int *)value)->number : (intptr_t)value >> 3;
}

static inline const char *string_of(shmgc_value value, struct shmgc_text *text)
{
	uint64_t bytes = htole64((uintptr_t)value >> 8);

	if (shmgc_is_object(value)) {
		text->size = shmgc_length(value) - 1;
		return object_of(value);
	}
	text->size = (uintptr_t)value >> 3 & SHORT_STRING_MAX;
	return memcpy(text->local, &bytes, sizeof(bytes));
}

double shmgc__double_of(shmgc_value value);

int shmgc__check_utf8(const char *text, size_t size);

/* The key for a value that is a string or an integer. Only a string object has a length. */
static inline struct shmgc_key key_of(shmgc_value value, struct shmgc_text *text)
{
	const char *data;

	if (shmgc_is_object(value) ? !shmgc_length(value) :
				     ((uintptr_t)value & TAG_MASK) == TAG_INT)
		return shmgc_key_int(int_of(value));
	data = string_of(value, text);
	return shmgc_key_string_n(data, text->size);
}

/* The bytes by which a key is hashed, and kept in a map. */
static inline const void *key_data(const struct shmgc_key *key, size_t *size)
{
	*size = key->kind == SHMGC_VALUE_INT ? sizeof(key->number) : key->size;
	if (key->kind == SHMGC_VALUE_INT)
		return &key->number;
	return key->size ? key->data : "";
}

#endif /* SHMGC_VALUES_SCALAR_H */
