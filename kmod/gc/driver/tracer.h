/* SPDX-License-Identifier: GPL-2.0 */
/* The job that does a heap's trace between its cycles. */
#ifndef _SHMGC_GC_TRACER_H
#define _SHMGC_GC_TRACER_H

#include "gc/heap/heap.h"

void shmgc_tracer_init(struct shmgc_gc *gc);
void shmgc_tracer_stop(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_TRACER_H */
