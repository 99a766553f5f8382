/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_ARRAY_H
#define SHMGC_VALUES_ARRAY_H

#include <shmgc.h>

#include "values/format.h"

void shmgc__array_of(shmgc_value value, struct shmgc_array_info *info);

/* Checks a shape, and gives the size of its data. */
int shmgc__array_size(enum shmgc_dtype dtype, unsigned int rank, const uint64_t *shape,
		      size_t *size);

/* An array whose data, the last @size bytes of its body, is still to be filled in. */
struct array *shmgc__array_new(shmgc_thread *t, enum shmgc_dtype dtype, unsigned int rank,
			       const uint64_t *shape, size_t size);

#endif /* SHMGC_VALUES_ARRAY_H */
