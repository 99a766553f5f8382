/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages that turn the clients' dirty cards into a map for each region, and count them.
 *
 * If there are too many to scan within the pause goal, the cycle tenures: it makes all young
 * objects old where they are, for which it needs no cards at all. It cleans as many as it has
 * time for, and leaves the rest to the next cycles.
 */
#ifndef _SHMGC_GC_CENSUS_H
#define _SHMGC_GC_CENSUS_H

#include "gc/phases/cycle.h"

bool shmgc_census_unpark(struct shmgc_cycle *cycle);
bool shmgc_census_take(struct shmgc_cycle *cycle);
u64 *shmgc_census_map(struct shmgc_cycle *cycle, struct shmgc_region *region);
void shmgc_census_add(struct shmgc_cycle *cycle, struct shmgc_region *region, u32 first, u32 end);

#endif /* _SHMGC_GC_CENSUS_H */
