/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_ANNOUNCEMENT_H
#define SHMGC_TABLES_ANNOUNCEMENT_H

#include <shmgc.h>

#include "tables/batch.h"
#include "tables/map_update.h"
#include "values/format.h"

/* Copies a batch into the heap. The caller sets the base, and swaps it in for that version. */
struct announcement *shmgc__announcement_new(const struct update *update,
					     const struct batch *batch);

/*
 * For its maker, once it is the map's current word. Returns 0 if the batch has been made, -1 with
 * an error if it cannot be, and -1 with a setback in @update if a helper has called it off.
 */
int shmgc__announcement_finish(struct update *update, struct announcement *announcement,
			       struct batch *batch);

/* For any other writer: gives the map a plain version again. The only error is EAGAIN. */
int shmgc__announcement_help(shmgc_thread *t, const struct map_policy *policy, struct map *map,
			     struct announcement *announcement);

/* For a reader: the version that a map has while this is its current word. It cannot fail. */
struct snapshot *shmgc__announcement_read(shmgc_thread *t, struct announcement *announcement);

#endif /* SHMGC_TABLES_ANNOUNCEMENT_H */
