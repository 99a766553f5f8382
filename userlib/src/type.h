/* SPDX-License-Identifier: MIT */
/* Types as the library keeps them. */
#ifndef SHMGC_SRC_TYPE_H
#define SHMGC_SRC_TYPE_H

#include "internal.h"

/* The kernel's two bitmaps of references. */
struct shmgc__ref_maps {
	uint64_t *fixed;
	uint64_t *element;
};

/* Made from what the kernel has, and constant once it is in the heap's table. */
struct shmgc__type {
	struct shmgc_type_info info;
	shmgc_heap *heap;
	struct shmgc__type *older;
	struct shmgc_type_spec spec; /* its names point into the description */
	struct shmgc__ref_maps refs;
	bool has_refs;
	char *description;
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

/* layout.c. A spec's fields are in order of offset here, except as given to the first. */

/* A sorted copy of the fields, for free(), or NULL with an error. */
struct shmgc_field *shmgc__fields_sorted(const struct shmgc_field *fields);
/*
 * What is wrong with the fields, or NULL. *@culprit is the one at fault. Kinds
 * that this library does not know pass only if @foreign.
 */
const char *shmgc__layout_fault(const struct shmgc_type_spec *spec, bool foreign,
				const struct shmgc_field **culprit);
/* Makes empty maps for a spec's sizes, or fails. free(maps->fixed) frees both. */
int shmgc__ref_maps_init(struct shmgc__ref_maps *maps, const struct shmgc_type_spec *spec);
void shmgc__ref_maps_fill(struct shmgc__ref_maps *maps, const struct shmgc_type_spec *spec);
bool shmgc__ref_maps_equal(const struct shmgc__ref_maps *a, const struct shmgc__ref_maps *b,
			   const struct shmgc_type_spec *spec);
const struct shmgc_field *shmgc__field_named(const struct shmgc_type_spec *spec, const char *name);
/* Fails with EEXIST and the first difference. */
int shmgc__fail_mismatch(const struct shmgc_type_spec *ours, const struct shmgc_type_spec *theirs);

/* description.c */

/* The description for the kernel, for free(), or NULL with an error. */
char *shmgc__description_encode(const struct shmgc_type_spec *spec, uint32_t *size);
/*
 * Sets a spec's array_name and fields, the latter for free(). They point into
 * @description and are not checked yet. Returns 1, 0 if it is malformed, or -1.
 */
int shmgc__description_decode(struct shmgc_type_spec *spec, const char *description, uint32_t size);

#endif /* SHMGC_SRC_TYPE_H */
