/* SPDX-License-Identifier: GPL-2.0 */
/* The jobs that do a heap's trace between its cycles. */
#ifndef _SHMGC_GC_TRACER_H
#define _SHMGC_GC_TRACER_H

#include "gc/heap/heap.h"

int shmgc_tracer_add(struct shmgc_gc *gc);
void shmgc_tracers_stop(struct shmgc_gc *gc);
void shmgc_tracers_free(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_TRACER_H */
