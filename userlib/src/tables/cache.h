/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_CACHE_H
#define SHMGC_TABLES_CACHE_H

#include <shmgc.h>

#include "tables/policy.h"

extern const struct map_policy shmgc__cache_policy;

#endif /* SHMGC_TABLES_CACHE_H */
