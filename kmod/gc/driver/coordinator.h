/* SPDX-License-Identifier: GPL-2.0 */
/* Taking a heap to a safepoint and through a cycle. */
#ifndef _SHMGC_GC_COORDINATOR_H
#define _SHMGC_GC_COORDINATOR_H

#include "gc/heap/heap.h"

int shmgc_coordinator_create(struct shmgc_gc *gc);
void shmgc_coordinator_destroy(struct shmgc_gc *gc);

/* These need the lock. */
void shmgc_coordinator_start(struct shmgc_gc *gc);
void shmgc_coordinator_kick(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_COORDINATOR_H */
