/* SPDX-License-Identifier: GPL-2.0 */
/* Removing the objects that a trace has found dead. It reads and writes only their bits. */
#ifndef _SHMGC_GC_TRACE_SWEEP_H
#define _SHMGC_GC_TRACE_SWEEP_H

#include "gc/trace/state.h"

void shmgc_trace_sweep(struct shmgc_gc *gc, struct shmgc_region *region);

#endif /* _SHMGC_GC_TRACE_SWEEP_H */
