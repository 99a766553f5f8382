// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/space.h"
#include "gc/phases/report.h"
#include "gc/trace/evacuate.h"
#include "gc/trace/shade.h"
#include "gc/trace/trace.h"

#define MISSES_MAX 20U

/* A full cycle does all that the trace would have done. */
bool shmgc_report_cancel(struct shmgc_cycle *cycle)
{
	if (!shmgc_cycle_full(cycle))
		return true;
	shmgc_trace_cancel(cycle->gc);
	return !shmgc_trace_step(cycle->gc);
}

/* Adds some of the trace's candidates to the young regions, and takes stock of the heap. */
bool shmgc_report_evacuate(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;

	cycle->may_close = gc->trace->state == SHMGC_TRACE_MARKING && !gc->space->horizon &&
			   shmgc_trace_has_caught_up(gc->trace);
	cycle->words_before = gc->space->live_words + gc->pace->allocated / SHMGC_WORD_SIZE;
	cycle->evacuated_words = shmgc_evacuate_some(gc);
	cycle->live_before = gc->space->live_words;
	return true;
}

/* The roots that this cycle has read are the only ones that have changed since the last. */
bool shmgc_report_roots(struct shmgc_cycle *cycle)
{
	int budget = SHMGC_STEP_UNITS;
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_root_run run;

	if (!shmgc_trace_is_watching(gc))
		return true;
	if (!cycle->entered)
		shmgc_root_cursor_begin(gc, &cycle->roots, SHMGC_ROOTS_NEW_ANCHORS);
	while (budget > 0 && shmgc_root_cursor_next(gc, &cycle->roots, &run)) {
		shmgc_shade_roots(gc, &run);
		budget -= run.count + 1;
	}
	return !shmgc_root_cursor_has_more(&cycle->roots);
}

/*
 * Goes on with the tracer's work while the threads are stopped, in the hope of finishing it.
 * That may take half of the pause goal, or as long as the cycle's own work did. Each miss
 * doubles the time, so that the trace ends however fast the threads dirty cards.
 */
bool shmgc_report_close(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_trace *trace = gc->trace;
	u64 allowed = (u64)gc->config.pause_goal_us * NSEC_PER_USEC / 2;

	if (!cycle->entered)
		cycle->closing_at = ktime_get_ns();
	if (!cycle->may_close)
		return true;
	if (!shmgc_shade_step(gc)) {
		shmgc_trace_close(gc);
		return true;
	}
	allowed = max(allowed, cycle->closing_at - cycle->paused_at) << trace->misses;
	if (ktime_get_ns() - cycle->closing_at < allowed)
		return false;
	trace->misses = min(trace->misses + 1, MISSES_MAX);
	return true;
}
