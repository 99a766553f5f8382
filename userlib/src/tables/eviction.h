/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_EVICTION_H
#define SHMGC_TABLES_EVICTION_H

#include <shmgc.h>

#include "tables/map_update.h"
#include "values/format.h"

/* Records that an entry has been read. It takes no lock, and a race may lose the hit. */
void shmgc__eviction_hit(struct entry *entry);

/* Gives a new entry its turn. @old is the live one that it replaces, or NULL. */
void shmgc__eviction_enqueue(struct update *update, struct entry *entry, const struct entry *old);

/* Removes up to @limit expired entries, and returns their number or -1. */
ssize_t shmgc__eviction_purge(struct update *update, size_t limit);

/*
 * Removes entries, expired ones first, until the update's accounts have at most @bytes, or @limit
 * entries have gone. If @keeps_order, it allocates only to remove.
 */
int shmgc__eviction_trim(struct update *update, int64_t bytes, size_t limit, bool keeps_order);

#endif /* SHMGC_TABLES_EVICTION_H */
