/* SPDX-License-Identifier: MIT */
/* A spec's fields must be in order of offset here, as shmgc__fields_sorted() leaves them. */
#ifndef SHMGC_RUNTIME_LAYOUT_H
#define SHMGC_RUNTIME_LAYOUT_H

#include <shmgc.h>

/* The kernel's two bitmaps of references. */
struct shmgc__ref_maps {
	uint64_t *fixed;
	uint64_t *element;
};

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

#endif /* SHMGC_RUNTIME_LAYOUT_H */
