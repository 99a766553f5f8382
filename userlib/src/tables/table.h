/* SPDX-License-Identifier: MIT */
/* What the public calls share: from a value to its policy, and on to a view or an update. */
#ifndef SHMGC_TABLES_TABLE_H
#define SHMGC_TABLES_TABLE_H

#include <shmgc.h>

#include "tables/batch.h"
#include "tables/map.h"
#include "tables/policy.h"

/* Views any table as it is now, or a snapshot. The empty snapshot counts as one of @if_empty. */
int shmgc__table_view(shmgc_thread *t, shmgc_value table, const struct map_policy *if_empty,
		      struct view *view);

/* Fails with ENOENT if the key is absent. A cache counts the hit or the miss. */
struct entry *shmgc__table_lookup(const struct view *view, shmgc_value table,
				  const struct shmgc_key *key);

/* The policy of a table that this thread can now change, or NULL with an error. */
const struct map_policy *shmgc__table_for_update(shmgc_thread *t, shmgc_value table);

#endif /* SHMGC_TABLES_TABLE_H */
