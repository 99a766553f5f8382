/* SPDX-License-Identifier: MIT */
/* Types as the library keeps them. */
#ifndef SHMGC_RUNTIME_TYPE_H
#define SHMGC_RUNTIME_TYPE_H

#include <shmgc.h>

#include "runtime/layout.h"

/* Made from what the kernel has, and constant once it is in the heap's table. */
struct shmgc__type {
	struct shmgc_type_info info;
	shmgc_heap *heap;
	struct shmgc__type *older;
	struct shmgc_type_spec spec; /* its names point into the description */
	struct shmgc__ref_maps refs;
	bool has_refs;
	bool is_weak;
	char *description;
	uint32_t description_size;
	char name[SHMGC_NAME_SIZE];
};

static inline const struct shmgc__type *shmgc__type_of(shmgc_type type)
{
	return (const struct shmgc__type *)type;
}

static inline uint64_t shmgc__payload_size(shmgc_type type, uint64_t length)
{
	return ((type->size + length * type->element_size + 7) & ~7ULL) ?: 8;
}

/* Whether the word at @offset, which is inside the payload, is a reference. */
static inline bool shmgc__is_ref_at(const struct shmgc__type *type, uint64_t offset)
{
	const uint64_t *map = type->refs.fixed;

	if (offset >= type->info.size) {
		if (!type->info.element_size)
			return false;
		offset = (offset - type->info.size) % type->info.element_size;
		map = type->refs.element;
	}
	return map[offset / 8 / 64] >> (offset / 8 % 64) & 1;
}

void shmgc__types_free(shmgc_heap *heap);

#endif /* SHMGC_RUNTIME_TYPE_H */
