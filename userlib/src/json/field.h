/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_JSON_FIELD_H
#define SHMGC_JSON_FIELD_H

#include <shmgc.h>

/*
 * Finds the field of a program's own object that the first of @count steps name. Returns how many
 * steps that takes, 0 if there is no such field, or -1. A step may be an index as text.
 */
ssize_t shmgc__field_find(shmgc_thread *t, const void *object, const struct shmgc_key *steps,
			  size_t count, struct shmgc_place *place);

/* What lies at a place, as a value. That takes room in the heap for an array or a rare number. */
shmgc_value shmgc__place_value(shmgc_thread *t, const struct shmgc_place *place);

#endif /* SHMGC_JSON_FIELD_H */
