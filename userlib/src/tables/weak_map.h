/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_WEAK_MAP_H
#define SHMGC_TABLES_WEAK_MAP_H

#include "tables/policy.h"

extern const struct map_policy shmgc__weak_map;

#endif /* SHMGC_TABLES_WEAK_MAP_H */
