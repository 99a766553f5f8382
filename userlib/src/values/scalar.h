/* SPDX-License-Identifier: MIT */
/* Packing and unpacking scalars whose form is known. */
#ifndef SHMGC_VALUES_SCALAR_H
#define SHMGC_VALUES_SCALAR_H

#include <endian.h>

#include "values/format.h"

/* The least biased exponent of an immediate, where it lies once the sign is rotated down. */
#define DOUBLE_BASE (768ULL << 53)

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

static inline double shmgc__double_of(shmgc_value value)
{
	uint64_t bits = ((uintptr_t)value >> 2) + DOUBLE_BASE;
	double number;

	if (shmgc_is_object(value))
		return ((struct boxed_double *)value)->number;
	if (value == ZERO_DOUBLE)
		return 0;
	bits = bits >> 1 | bits << 63;
	memcpy(&number, &bits, sizeof(number));
	return number;
}

int shmgc__check_utf8(const char *text, size_t size);

#endif /* SHMGC_VALUES_SCALAR_H */
