/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_ARRAY_H
#define SHMGC_VALUES_ARRAY_H

#include <shmgc.h>

#include "values/format.h"

static inline bool is_array(enum form form)
{
	return form == FORM_ARRAY || form == FORM_PADDED_ARRAY;
}

/* Where the @size bytes of an array's data lie. */
static inline char *array_data(struct array *array, size_t size)
{
	return array->body + shmgc_length(array) - size;
}

void shmgc__array_of(shmgc_value value, struct shmgc_array_info *info);

/* Checks a shape, and gives the size of its data. */
int shmgc__array_size(enum shmgc_dtype dtype, unsigned int rank, const uint64_t *shape,
		      size_t *size);

/* An array whose data is still to be filled in. */
struct array *shmgc__array_new(shmgc_thread *t, enum shmgc_dtype dtype, unsigned int rank,
			       const uint64_t *shape, size_t size);

#endif /* SHMGC_VALUES_ARRAY_H */
