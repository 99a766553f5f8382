/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_BATCH_H
#define SHMGC_TABLES_BATCH_H

#include <shmgc.h>

#include "tables/policy.h"
#include "values/format.h"

/* Changes that are made as one. */
struct batch {
	struct shmgc_change *changes;
	size_t count;
	/* Unless it is NULL, each key must have this value: shmgc_map_cas() in one lookup. */
	shmgc_value expected;
	bool only_removes; /* set by shmgc__batch_check() */
};

/* Checks all that does not depend on the map, and sets each change's error. */
int shmgc__batch_check(struct batch *batch);
/* Makes the changes of a batch that has been checked, or none of them. */
int shmgc__batch_apply(shmgc_thread *t, const struct map_policy *policy, struct map *map,
		       struct batch *batch);

#endif /* SHMGC_TABLES_BATCH_H */
