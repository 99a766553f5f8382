/* SPDX-License-Identifier: GPL-2.0 */
/* The transitions of a trace, which state.h draws. All of it needs the GC lock. */
#ifndef _SHMGC_GC_TRACE_TRACE_H
#define _SHMGC_GC_TRACE_TRACE_H

#include "gc/trace/state.h"

void shmgc_trace_init(struct shmgc_gc *gc);
void shmgc_trace_begin(struct shmgc_gc *gc);
bool shmgc_trace_step(struct shmgc_gc *gc);
bool shmgc_trace_has_caught_up(struct shmgc_gc *gc, u64 *busy);
bool shmgc_trace_can_go_around(const struct shmgc_gc *gc);
void shmgc_trace_go_around(struct shmgc_gc *gc);
void shmgc_trace_note_blocked(struct shmgc_gc *gc, u64 now);
void shmgc_trace_note_unblocked(struct shmgc_gc *gc);
void shmgc_trace_note_miss(struct shmgc_gc *gc);
void shmgc_trace_close(struct shmgc_gc *gc);
void shmgc_trace_cancel(struct shmgc_gc *gc);
void shmgc_trace_kick(struct shmgc_gc *gc);
void shmgc_trace_note_handles(struct shmgc_mutator *mutator, u32 chunk);

#endif /* _SHMGC_GC_TRACE_TRACE_H */
