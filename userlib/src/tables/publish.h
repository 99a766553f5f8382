/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_PUBLISH_H
#define SHMGC_TABLES_PUBLISH_H

#include <shmgc.h>

#include "tables/batch.h"
#include "tables/policy.h"
#include "values/format.h"

/*
 * Makes all the changes of a batch that has been checked, or none, in a map that has been through
 * migrate(). A batch that only removes may use the reserve of a full heap.
 */
int shmgc__publish(shmgc_thread *t, const struct map_policy *policy, struct map *map,
		   struct batch *batch);

#endif /* SHMGC_TABLES_PUBLISH_H */
