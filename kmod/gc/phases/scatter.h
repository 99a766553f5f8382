/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Promoting survivors into the holes between old objects, before the plan. An object that
 * fits nowhere stays where it is, and its region becomes old. So promotion cannot fail.
 */
#ifndef _SHMGC_GC_SCATTER_H
#define _SHMGC_GC_SCATTER_H

#include "gc/phases/cycle.h"

bool shmgc_scatter(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_SCATTER_H */
