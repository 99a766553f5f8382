/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_ANNOUNCEMENT_H
#define SHMGC_TABLES_ANNOUNCEMENT_H

#include <shmgc.h>

#include "tables/batch.h"
#include "tables/map_update.h"
#include "values/format.h"

/* The outcomes other than a new version. */
#define OUTCOME_UNCHANGED ((void *)SHMGC_TRUE)
#define OUTCOME_FAILED ((void *)SHMGC_FALSE)

/* The version that a map has while this is its current word. */
static inline struct snapshot *announced_version(const struct announcement *announcement)
{
	void *outcome = shmgc_load(&announcement->outcome);

	return shmgc_is_object(outcome) ? outcome : announcement->base;
}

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

#endif /* SHMGC_TABLES_ANNOUNCEMENT_H */
