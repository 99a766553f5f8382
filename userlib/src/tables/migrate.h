/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_MIGRATE_H
#define SHMGC_TABLES_MIGRATE_H

#include <shmgc.h>

#include "tables/notes.h"
#include "tables/policy.h"
#include "values/format.h"

static inline bool is_first_format(enum form form)
{
	return form == FORM_MAP_1 || form == FORM_CACHE_1;
}

int shmgc__migrate_slow(shmgc_thread *t, const struct map_policy *policy, struct map *map);

/*
 * Takes a map of @form as far towards today's format as it can go now. Afterwards it may be
 * changed, but while its notes say that it is migrating, only by swapping in whole versions.
 */
static inline int migrate(shmgc_thread *t, const struct map_policy *policy, struct map *map,
			  enum form form)
{
	if (likely(!is_first_format(form) && !is_migrating(load_notes(map))))
		return 0;
	return shmgc__migrate_slow(t, policy, map);
}

#endif /* SHMGC_TABLES_MIGRATE_H */
