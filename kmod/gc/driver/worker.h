/* SPDX-License-Identifier: GPL-2.0 */
/* A worker's memory, and its job: it takes every message, and runs the phases' tasks. */
#ifndef _SHMGC_GC_WORKER_H
#define _SHMGC_GC_WORKER_H

#include "gc/phases/cycle.h"

int shmgc_worker_add(struct shmgc_gc *gc);
void shmgc_worker_free(struct shmgc_worker *worker);
void shmgc_worker_prepare(struct shmgc_worker *worker, struct shmgc_collector *collector);

#endif /* _SHMGC_GC_WORKER_H */
