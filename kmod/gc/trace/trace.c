// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/heap/weak.h"
#include "gc/mutator/exhaustion.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/roots.h"
#include "gc/trace/evacuate.h"
#include "gc/trace/shade.h"
#include "gc/trace/sweep.h"
#include "gc/trace/trace.h"
#include "gc/util/trace.h"

/* A step under the GC lock takes some tens of microseconds. */
#define STEP_CHOICES 128
#define STEP_SWEEPS 4
#define STEP_ROOTS 512

#define MISSES_MAX 80U

void shmgc_trace_init(struct shmgc_gc *gc)
{
	shmgc_walk_init(&gc->trace->walk);
	INIT_LIST_HEAD(&gc->trace->candidates);
	spin_lock_init(&gc->trace->remembering);
	gc->trace->nr_tracers = 1;
}

/* Once this returns, the tracers have finished the steps that they began in the old state. */
static void become(struct shmgc_gc *gc, enum shmgc_trace_state state)
{
	static const char *const names[] = {
		[SHMGC_TRACE_IDLE] = "idle",
		[SHMGC_TRACE_CHOOSING] = "choosing",
		[SHMGC_TRACE_MARKING] = "marking",
		[SHMGC_TRACE_CLEARING] = "clearing",
		[SHMGC_TRACE_SWEEPING] = "sweeping",
		[SHMGC_TRACE_EVACUATING] = "evacuating",
		[SHMGC_TRACE_CANCELLING] = "cancelling",
	};
	bool weak_is_stale = state == SHMGC_TRACE_CLEARING;
	struct shmgc_trace *trace = gc->trace;

	shmgc_assert_locked(gc);

	write_lock(&gc->gate->pass);
	trace->state = state;
	trace->misses = 0;
	WRITE_ONCE(trace->number, trace->number + 1);
	write_unlock(&gc->gate->pass);
	trace->index = 0;
	trace->blocked_since = 0;
	trace->sparing = 0;
	trace->spared = 0;
	gc->stats.tracing = state != SHMGC_TRACE_IDLE;
	trace_shmgc_trace(gc->host.id, names[state]);

	shmgc_pace_release_writers(gc);
	if (state == SHMGC_TRACE_MARKING)
		shmgc_pace_begin_race(gc);
	else if (state > SHMGC_TRACE_SWEEPING)
		shmgc_pace_end_race(gc, state == SHMGC_TRACE_EVACUATING);
	if (gc->mutators->weak_is_stale != weak_is_stale) {
		gc->mutators->weak_is_stale = weak_is_stale;
		shmgc_mutators_poll(gc, gc->mutators->polling);
	}
}

/* Has the first tracer look again, if there is a trace. */
void shmgc_trace_kick(struct shmgc_gc *gc)
{
	struct shmgc_tracer *leader = gc->trace->tracers[0];

	shmgc_assert_locked(gc);

	if (leader->is_listed) {
		shmgc_collector_kick(leader->collector);
	} else if (shmgc_trace_is_active(gc)) {
		leader->is_listed = true;
		atomic_inc(&gc->trace->active);
		shmgc_collector_submit(leader->collector, &leader->job);
	}
}

/* They start after this CPU, whose thread is likely to go on. */
static void choose_collectors(struct shmgc_gc *gc)
{
	struct shmgc_collector *picked[SHMGC_TRACERS_MAX];
	struct shmgc_trace *trace = gc->trace;
	unsigned int count, i;

	count = shmgc_pool_pick(shmgc_pool_nearest(gc->host.pool, raw_smp_processor_id() + 1),
				picked, min(trace->nr_allocated, shmgc_pace_tracers(gc)));
	trace->nr_tracers = BIT(fls64(count) - 1);
	for (i = 0; i < trace->nr_tracers; i++)
		trace->tracers[i]->collector = picked[i];
}

/* IDLE to CHOOSING, if it is idle. */
void shmgc_trace_begin(struct shmgc_gc *gc)
{
	if (shmgc_trace_is_active(gc) || shmgc_gc_damaged(gc) || gc->pace->ticks_stopped)
		return;
	/* Tracers that have not all left yet stay where they are. */
	if (!atomic_read_acquire(&gc->trace->active))
		choose_collectors(gc);
	become(gc, SHMGC_TRACE_CHOOSING);
	shmgc_pace_before_trace(gc);
	shmgc_exhaustion_forget(gc);
	shmgc_trace_kick(gc);
}

/* Whether the tracers have seen all that has been reported. Sets *@busy to those with work. */
bool shmgc_trace_has_caught_up(struct shmgc_gc *gc, u64 *busy)
{
	struct shmgc_trace *trace = gc->trace;
	struct shmgc_tracer *tracer;
	u64 in_rings = 0;
	unsigned int i;

	*busy = 0;
	write_lock(&gc->gate->pass);
	for (i = 0; i < trace->nr_tracers; i++) {
		tracer = trace->tracers[i];
		if (tracer->depth || tracer->pending || shmgc_tracer_has_owed(tracer))
			*busy |= BIT_ULL(i);
		in_rings += tracer->sent - tracer->received;
	}
	write_unlock(&gc->gate->pass);
	return !*busy && !in_rings && !shmgc_walk_has_more(&trace->walk) &&
	       trace->spared == trace->sparing;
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

	if (!shmgc_walk_has_more(&gc->trace->walk))
		return false;
	write_lock(&gc->gate->pass);
	while (budget > 0 && shmgc_walk_next(gc, &gc->trace->walk, &run)) {
		shmgc_shade_roots(gc, &run);
		budget -= run.count + 1;
	}
	write_unlock(&gc->gate->pass);
	return true;
}

/* Returns false if all that it has to spare has been traced already. */
static bool spare_some(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;

	if (trace->spared == trace->sparing)
		return false;
	write_lock(&gc->gate->pass);
	if (!for_some_regions(gc, STEP_SWEEPS, shmgc_shade_spare))
		trace->spared = trace->sparing;
	write_unlock(&gc->gate->pass);
	return true;
}

/* No tracer has work, or is going to get a batch. */
static void empty_tracers(struct shmgc_gc *gc)
{
	struct shmgc_tracer *tracer;
	unsigned int i, owner;

	write_lock(&gc->gate->pass);
	for (i = 0; i < gc->trace->nr_allocated; i++) {
		tracer = gc->trace->tracers[i];
		shmgc_for_each_bit(owner, tracer->pending)
			tracer->batches[owner].count = 0;
		tracer->batch_full = false;
		tracer->depth = 0;
		tracer->scanning = NULL;
		tracer->scanned = 0;
		tracer->busy_ns = 0;
		tracer->sent = 0;
		tracer->received = 0;
	}
	write_unlock(&gc->gate->pass);
}

static void begin_marking(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;

	empty_tracers(gc);
	trace->has_doubts = false;
	trace->has_weak = false;
	/* Marking scans a card once at most, unless it is dirtied again. */
	trace->scan_budget = gc->space->used * shmgc_region_blocks(gc) * 3 / 2;
	shmgc_walk_begin(gc, &trace->walk);
	become(gc, SHMGC_TRACE_MARKING);
}

static bool is_condemned(const struct shmgc_gc *gc, const struct shmgc_region *region, u32 word)
{
	return !(shmgc_surviving_words(gc, region, word / SHMGC_BLOCK_WORDS) & shmgc_bit_of(word));
}

/* Goes on to the next region that has weak references, and no further. */
static void step_clearing(struct shmgc_gc *gc)
{
	struct shmgc_region *region;
	int budget = STEP_CHOICES;

	do {
		region = shmgc_space_next_old(gc, &gc->trace->index);
		if (!region)
			return become(gc, SHMGC_TRACE_SWEEPING);
	} while (!region->trace.has_weak && --budget);

	if (region->trace.has_weak)
		shmgc_weak_clear(gc, region, region->floor, is_condemned);
	region->trace.has_weak = false;
}

/* Leaves nothing of the trace in @region. What it has found dead is still removed. */
static void forget_region(struct shmgc_gc *gc, struct shmgc_region *region)
{
	shmgc_evacuate_drop(gc, region);
	shmgc_shade_forgive(region);
	region->trace.has_weak = false;
	if (shmgc_region_unswept(gc, region))
		shmgc_trace_sweep(gc, region);
	else
		memset64(region->trace.bits, 0, shmgc_region_blocks(gc));
}

static bool step_evacuating(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;
	u64 busy, busy_ns = 0;
	unsigned int i;

	if (!shmgc_trace_has_caught_up(gc, &busy) || !list_empty(&trace->candidates))
		return false;
	become(gc, SHMGC_TRACE_IDLE);
	for (i = 0; i < trace->nr_tracers; i++)
		busy_ns += trace->tracers[i]->busy_ns;
	shmgc_pace_after_trace(gc, busy_ns);
	shmgc_count(gc->stats.traces, 1);
	wake_up_all(&gc->wait);
	return true;
}

/*
 * Does a bounded amount of the work that needs the GC lock, behind the gate or in a
 * cycle. Returns false if there is none until the tracers have scanned or a cycle has run.
 */
bool shmgc_trace_step(struct shmgc_gc *gc)
{
	switch (gc->trace->state) {
	case SHMGC_TRACE_CHOOSING:
		if (!for_some_regions(gc, STEP_CHOICES, shmgc_evacuate_consider))
			begin_marking(gc);
		return true;
	case SHMGC_TRACE_MARKING:
		return walk_some(gc) || spare_some(gc);
	case SHMGC_TRACE_CLEARING:
		step_clearing(gc);
		return true;
	case SHMGC_TRACE_SWEEPING:
		shmgc_exhaustion_forget(gc);
		if (!for_some_regions(gc, STEP_SWEEPS, shmgc_trace_sweep))
			become(gc, SHMGC_TRACE_EVACUATING);
		return true;
	case SHMGC_TRACE_EVACUATING:
		return step_evacuating(gc);
	case SHMGC_TRACE_CANCELLING:
		if (!for_some_regions(gc, STEP_SWEEPS, forget_region))
			become(gc, SHMGC_TRACE_IDLE);
		return true;
	default:
		return false;
	}
}

/* Whether the stragglers, if any, are all stalled, so that their horizons will last. */
bool shmgc_trace_can_go_around(const struct shmgc_gc *gc)
{
	struct shmgc_straggler_sum sum = shmgc_stragglers_sum(gc);

	return sum.stalled == sum.count;
}

/*
 * Has a trace that is marking spare all that stalled stragglers may hold, so that it can close
 * while they stay. It then frees only newer objects.
 */
void shmgc_trace_go_around(struct shmgc_gc *gc)
{
	u64 horizon = shmgc_stragglers_sum(gc).horizon;
	struct shmgc_trace *trace = gc->trace;

	if (trace->state != SHMGC_TRACE_MARKING || horizon <= trace->sparing ||
	    !shmgc_trace_can_go_around(gc))
		return;
	trace->sparing = horizon;
	trace->index = 0;
	shmgc_pace_race_around(gc, horizon);
	shmgc_trace_kick(gc);
}

/* The tracers have caught up, but there are stragglers. */
void shmgc_trace_note_blocked(struct shmgc_gc *gc, u64 now)
{
	gc->trace->blocked_since = gc->trace->blocked_since ?: now;
}

/* A cycle has had no straggler. */
void shmgc_trace_note_unblocked(struct shmgc_gc *gc)
{
	gc->trace->blocked_since = 0;
}

/* A cycle has run out of time to close the trace. */
void shmgc_trace_note_miss(struct shmgc_gc *gc)
{
	gc->trace->misses = min(gc->trace->misses + 1, MISSES_MAX);
}

/* From MARKING, for a young cycle that has left nothing to scan. */
void shmgc_trace_close(struct shmgc_gc *gc)
{
	if (gc->trace->has_doubts)
		return;
	shmgc_space_condemn(gc);
	become(gc, gc->trace->has_weak ? SHMGC_TRACE_CLEARING : SHMGC_TRACE_SWEEPING);
}

/* To CANCELLING, unless it is idle. Further steps finish that. */
void shmgc_trace_cancel(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;

	if (trace->state == SHMGC_TRACE_IDLE || trace->state == SHMGC_TRACE_CANCELLING)
		return;
	become(gc, SHMGC_TRACE_CANCELLING);
	shmgc_walk_end(&trace->walk);
	empty_tracers(gc);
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

	write_lock(&gc->gate->pass);
	if (shmgc_trace_is_watching(gc))
		shmgc_shade_roots(gc, &run);
	write_unlock(&gc->gate->pass);
}
