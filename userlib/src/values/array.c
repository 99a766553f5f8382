// SPDX-License-Identifier: MIT
/* Typed arrays. */
#include "base/error.h"
#include "values/array.h"
#include "values/format.h"
#include "values/tagged.h"

static const struct {
	const char *name;
	size_t size;
} dtypes[] = {
	[SHMGC_DTYPE_BOOL] = { "bool", 1 },
	[SHMGC_DTYPE_INT8] = { "int8", 1 },
	[SHMGC_DTYPE_INT16] = { "int16", 2 },
	[SHMGC_DTYPE_INT32] = { "int32", 4 },
	[SHMGC_DTYPE_INT64] = { "int64", 8 },
	[SHMGC_DTYPE_UINT8] = { "uint8", 1 },
	[SHMGC_DTYPE_UINT16] = { "uint16", 2 },
	[SHMGC_DTYPE_UINT32] = { "uint32", 4 },
	[SHMGC_DTYPE_UINT64] = { "uint64", 8 },
	[SHMGC_DTYPE_FLOAT16] = { "float16", 2 },
	[SHMGC_DTYPE_FLOAT32] = { "float32", 4 },
	[SHMGC_DTYPE_FLOAT64] = { "float64", 8 },
	[SHMGC_DTYPE_COMPLEX64] = { "complex64", 8 },
	[SHMGC_DTYPE_COMPLEX128] = { "complex128", 16 },
};

size_t shmgc_dtype_size(enum shmgc_dtype dtype)
{
	return (unsigned int)dtype <= SHMGC_DTYPE_COMPLEX128 ? dtypes[dtype].size : 0;
}

const char *shmgc_dtype_name(enum shmgc_dtype dtype)
{
	return shmgc_dtype_size(dtype) ? dtypes[dtype].name : NULL;
}

int shmgc__array_size(enum shmgc_dtype dtype, unsigned int rank, const uint64_t *shape,
		      size_t *size)
{
	const size_t limit = SHMGC_LENGTH_MAX - SHMGC_RANK_MAX * sizeof(*shape) - ARRAY_ALIGNMENT;
	size_t extent = shmgc_dtype_size(dtype);
	bool empty = false;

	if (!extent)
		return shmgc__fail(EINVAL, "%d is not an array's element type", dtype);
	if (rank > SHMGC_RANK_MAX)
		return shmgc__fail(EINVAL, "an array has %u dimensions; the limit is %d", rank,
				   SHMGC_RANK_MAX);
	/* An empty array's other dimensions are limited too, so that strides never overflow. */
	for (unsigned int axis = 0; axis < rank; axis++) {
		empty |= !shape[axis];
		if (__builtin_mul_overflow(extent, shape[axis] ?: 1, &extent) || extent > limit)
			return shmgc__fail(EOVERFLOW,
					   "an array's shape exceeds the limit of 1 TiB");
	}
	*size = empty ? 0 : extent;
	return 0;
}

struct array *shmgc__array_new(shmgc_thread *t, enum shmgc_dtype dtype, unsigned int rank,
			       const uint64_t *shape, size_t size)
{
	size_t before = SHMGC_HEADER_SIZE + sizeof(struct array) + rank * sizeof(*shape);
	size_t padding = size < SHMGC_ARRAY_ALIGNED_MIN ? 0 : -before % ARRAY_ALIGNMENT;
	struct array *array = form_new(t, padding ? FORM_PADDED_ARRAY : FORM_ARRAY,
				       rank * sizeof(*shape) + padding + size);

	if (!array)
		return NULL;
	array->dtype = dtype;
	array->rank = rank;
	if (rank)
		memcpy(array->body, shape, rank * sizeof(*shape));
	return array;
}

shmgc_value shmgc_array(shmgc_thread *t, enum shmgc_dtype dtype, unsigned int rank,
			const uint64_t *shape, const void *data)
{
	struct array *array;
	size_t size = 0;

	if (shmgc__array_size(dtype, rank, shape, &size))
		return NULL;
	array = shmgc__array_new(t, dtype, rank, shape, size);
	if (array && size)
		memcpy(array_data(array, size), data, size);
	return value_of(array);
}

void shmgc__array_of(shmgc_value value, struct shmgc_array_info *info)
{
	struct array *array = object_of(value);

	info->dtype = array->dtype;
	info->rank = array->rank;
	info->shape = (const uint64_t *)array->body;
	info->size = shmgc_dtype_size(info->dtype);
	for (unsigned int axis = 0; axis < info->rank; axis++)
		info->size *= info->shape[axis];
	info->data = array_data(array, info->size);
}

int shmgc_as_array(shmgc_thread *t, shmgc_value value, struct shmgc_array_info *info)
{
	enum form form = content_form(t, &value);

	if (!is_array(form))
		return shmgc__wrong_kind(form, "an array");
	shmgc__array_of(value, info);
	return 0;
}
