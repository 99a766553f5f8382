// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/exhaustion.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/roots.h"
#include "gc/trace/evacuate.h"
#include "gc/trace/shade.h"
#include "gc/trace/sweep.h"
#include "gc/trace/trace.h"

/* A step under the GC lock takes some tens of microseconds. */
#define STEP_CHOICES 128
#define STEP_SWEEPS 4
#define STEP_ROOTS 512

void shmgc_trace_init(struct shmgc_gc *gc)
{
	gc->trace->gc = gc;
	shmgc_walk_init(&gc->trace->walk);
	INIT_LIST_HEAD(&gc->trace->owing);
	INIT_LIST_HEAD(&gc->trace->candidates);
}

/* Once this returns, the tracer has finished any step that it began in the old state. */
static void become(struct shmgc_gc *gc, enum shmgc_trace_state state)
{
	shmgc_assert_locked(gc);

	spin_lock(&gc->gate->pass);
	gc->trace->state = state;
	spin_unlock(&gc->gate->pass);
	gc->trace->index = 0;
	gc->stats.tracing = state != SHMGC_TRACE_IDLE;
	if (state == SHMGC_TRACE_MARKING)
		shmgc_pace_begin_race(gc);
	else if (state > SHMGC_TRACE_SWEEPING)
		shmgc_pace_end_race(gc, state == SHMGC_TRACE_EVACUATING);
}

/*
 * Has the tracer look again, if there is a trace. One that has left its collector gets a
 * new one, away from this CPU, whose thread is likely to go on.
 */
void shmgc_trace_kick(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;

	shmgc_assert_locked(gc);

	if (trace->collector) {
		shmgc_collector_kick(trace->collector);
	} else if (shmgc_trace_is_active(gc)) {
		trace->collector = shmgc_pool_nearest(gc->host.pool, raw_smp_processor_id() + 1);
		atomic_inc(&trace->active);
		shmgc_collector_submit(trace->collector, &trace->job);
	}
}

/* IDLE to CHOOSING, if it is idle. */
void shmgc_trace_begin(struct shmgc_gc *gc)
{
	if (shmgc_trace_is_active(gc) || shmgc_gc_damaged(gc) || gc->pace->ticks_stopped)
		return;
	become(gc, SHMGC_TRACE_CHOOSING);
	gc->trace->misses = 0;
	shmgc_pace_before_trace(gc);
	shmgc_exhaustion_forget(gc);
	shmgc_trace_kick(gc);
}

/* Applies @action to the next @count regions that have old objects. Returns false at the end. */
static bool for_some_regions(struct shmgc_gc *gc, int count,
			     void (*action)(struct shmgc_gc *gc, struct shmgc_region *region))
{
	struct shmgc_region *region;

	while (count--) {
		region = shmgc_space_next_old(gc, &gc->trace->index);
		if (!region)
			return false;
		action(gc, region);
	}
	return true;
}

/* Returns false if the walk was over already. */
static bool walk_some(struct shmgc_gc *gc)
{
	struct shmgc_root_run run;
	int budget = STEP_ROOTS;

	while (budget > 0 && shmgc_walk_next(gc, &gc->trace->walk, &run)) {
		shmgc_shade_roots(gc, &run);
		budget -= run.count + 1;
	}
	return budget < STEP_ROOTS;
}

/* Leaves nothing of the trace in @region. What it has found dead is still removed. */
static void clear_region(struct shmgc_gc *gc, struct shmgc_region *region)
{
	shmgc_evacuate_drop(gc, region);
	shmgc_shade_forgive(region);
	if (shmgc_region_unswept(gc, region))
		shmgc_trace_sweep(gc, region);
	else
		memset64(region->trace.bits, 0, shmgc_region_blocks(gc));
}

static bool step_evacuating(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;

	if (walk_some(gc))
		return true;
	if (!list_empty(&trace->candidates) || !shmgc_trace_has_caught_up(trace))
		return false;
	become(gc, SHMGC_TRACE_IDLE);
	gc->stats.traces++;
	shmgc_pace_after_trace(gc, trace->busy_ns);
	return true;
}

/*
 * Does a bounded amount of the work that needs the GC lock, behind the gate or in a
 * cycle. Returns false if there is none until the tracer has scanned or a cycle has run.
 */
bool shmgc_trace_step(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;

	switch (trace->state) {
	case SHMGC_TRACE_CHOOSING:
		if (!for_some_regions(gc, STEP_CHOICES, shmgc_evacuate_consider)) {
			trace->has_doubts = false;
			trace->busy_ns = 0;
			shmgc_walk_begin(gc, &trace->walk);
			become(gc, SHMGC_TRACE_MARKING);
		}
		return true;
	case SHMGC_TRACE_MARKING:
		return walk_some(gc);
	case SHMGC_TRACE_SWEEPING:
		shmgc_exhaustion_forget(gc);
		if (!for_some_regions(gc, STEP_SWEEPS, shmgc_trace_sweep))
			become(gc, SHMGC_TRACE_EVACUATING);
		return true;
	case SHMGC_TRACE_EVACUATING:
		return step_evacuating(gc);
	case SHMGC_TRACE_CANCELLING:
		if (!for_some_regions(gc, STEP_SWEEPS, clear_region))
			become(gc, SHMGC_TRACE_IDLE);
		return true;
	default:
		return false;
	}
}

/* MARKING to SWEEPING. For a young cycle without stragglers that has left nothing to scan. */
void shmgc_trace_close(struct shmgc_gc *gc)
{
	if (gc->trace->has_doubts)
		return;
	shmgc_space_condemn(gc);
	become(gc, SHMGC_TRACE_SWEEPING);
}

/* To CANCELLING, unless it is idle. Further steps finish that. */
void shmgc_trace_cancel(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;

	if (trace->state == SHMGC_TRACE_IDLE || trace->state == SHMGC_TRACE_CANCELLING)
		return;
	become(gc, SHMGC_TRACE_CANCELLING);
	shmgc_walk_end(&trace->walk);
	trace->depth = 0;
	trace->scanning = NULL;
	shmgc_trace_kick(gc);
}

/* A chunk of handles has been filled behind the gate, and the walk may have passed it. */
void shmgc_trace_note_handles(struct shmgc_mutator *mutator, u32 chunk)
{
	struct shmgc_gc *gc = mutator->gc;
	struct shmgc_root_run run = {
		.refs = mutator->handles.table.entries + chunk * SHMGC_HANDLE_CHUNK,
		.count = SHMGC_HANDLE_CHUNK,
		.stride = 1,
	};

	spin_lock(&gc->gate->pass);
	if (shmgc_trace_is_watching(gc))
		shmgc_shade_roots(gc, &run);
	spin_unlock(&gc->gate->pass);
}
