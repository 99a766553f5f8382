/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_BATCH_H
#define SHMGC_TABLES_BATCH_H

#include <shmgc.h>

#include "tables/map_update.h"
#include "values/format.h"

/* The library's own operations, which only remove. Announcements store these numbers. */
enum maintenance {
	MAINTAIN_PURGE = 64, /* up to @delta expired entries; sets @value to their number */
	MAINTAIN_SHRINK, /* up to @delta entries, until the cache has at most @charge bytes */
};

/**
 * struct batch - changes that are made as one
 * @changes: in order
 * @count: their number
 * @expected: unless it is NULL, each key must have this value: shmgc_map_cas() in one lookup
 * @only_removes: none of the changes stores anything
 * @one_key: all are to the same key
 */
struct batch {
	struct shmgc_change *changes;
	size_t count;
	shmgc_value expected;
	bool only_removes;
	bool one_key;
};

/* Checks all that does not depend on the map, and sets each change's error and the two flags. */
int shmgc__batch_check(struct batch *batch);

/*
 * Makes the version that follows @base, in private, and sets *@next to it, or to @base if there is
 * nothing to change. Returns -1 with an error, or with a setback in @update. In a lane, @hash is
 * that of the one key.
 */
int shmgc__batch_make(struct update *update, struct batch *batch, struct snapshot *base,
		      uint32_t hash, struct snapshot **next);

#endif /* SHMGC_TABLES_BATCH_H */
