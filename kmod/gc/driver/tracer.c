// SPDX-License-Identifier: GPL-2.0
/*
 * The tracer scans with only the gate's pass, so it holds up no allocation. It takes the GC
 * lock for the roots and the sweep, but never sleeps on it. When it has caught up it asks
 * for a young cycle, which may close the trace or evacuate.
 */
#include "gc/driver/coordinator.h"
#include "gc/driver/tracer.h"
#include "gc/heap/gate.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/shade.h"
#include "gc/trace/trace.h"

/* Threads run for this many times the last pause before the tracer asks for another. */
#define REST_PER_PAUSE 4

static enum shmgc_step ask_for_cycle(struct shmgc_gc *gc, u64 now)
{
	struct shmgc_trace *trace = gc->trace;
	u64 due = gc->pace->rest_until + REST_PER_PAUSE * gc->stats.pause_last_ns;

	/* The end of the attempt kicks the tracer. */
	if (!shmgc_safepoint_is_idle(gc))
		return SHMGC_STEP_IDLE;
	if (now < due)
		trace->job.deadline = due;
	else
		shmgc_coordinator_start(gc);
	return SHMGC_STEP_IDLE;
}

static enum shmgc_step step_locked(struct shmgc_gc *gc, u64 now)
{
	struct shmgc_trace *trace = gc->trace;

	trace->job.deadline = 0;
	if (shmgc_gate_is_closed(gc))
		return SHMGC_STEP_IDLE;
	if (shmgc_gc_damaged(gc))
		shmgc_trace_cancel(gc);
	if (shmgc_trace_step(gc))
		return SHMGC_STEP_WORKED;
	/* A cycle or a fork has come and gone since the tracer last scanned. */
	if (!shmgc_trace_has_caught_up(trace))
		return SHMGC_STEP_WORKED;
	/* A straggler may stay for days. It kicks the tracer when it leaves. */
	if (shmgc_trace_is_active(gc) && list_empty(&gc->mutators->stragglers))
		return ask_for_cycle(gc, now);

	/* As soon as the lock is free, the job may be submitted again. */
	list_del(&trace->job.link);
	trace->collector = NULL;
	return SHMGC_STEP_GONE;
}

static enum shmgc_step step(struct shmgc_job *job)
{
	struct shmgc_trace *trace = container_of(job, struct shmgc_trace, job);
	struct shmgc_gc *gc = trace->gc;
	u64 started = ktime_get_ns(), busy;
	enum shmgc_step outcome;
	bool worked;

	if (shmgc_gate_is_closed(gc)) {
		job->deadline = 0;
		return SHMGC_STEP_IDLE;
	}
	spin_lock(&gc->gate->pass);
	worked = !shmgc_gate_is_closed(gc) && shmgc_shade_step(gc);
	spin_unlock(&gc->gate->pass);
	if (worked) {
		busy = ktime_get_ns() - started;
		trace->busy_ns += busy;
		shmgc_count(trace->collector->stats.tracing_ns, busy);
		return SHMGC_STEP_WORKED;
	}

	if (!mutex_trylock(&gc->lock))
		return SHMGC_STEP_STALLED;
	outcome = step_locked(gc, started);
	mutex_unlock(&gc->lock);
	if (outcome == SHMGC_STEP_GONE && atomic_dec_and_test(&trace->active))
		wake_up_var(&trace->active);
	return outcome;
}

void shmgc_tracer_init(struct shmgc_gc *gc)
{
	shmgc_trace_init(gc);
	gc->trace->job.step = step;
}

/* For a heap that is being destroyed. A cycle may still be running afterwards, but no trace. */
void shmgc_tracer_stop(struct shmgc_gc *gc)
{
	shmgc_gc_stop_ticks(gc);
	shmgc_gate_enter_nofail(gc);
	shmgc_trace_cancel(gc);
	shmgc_gate_leave(gc);
	wait_var_event(&gc->trace->active, !atomic_read_acquire(&gc->trace->active));
}
