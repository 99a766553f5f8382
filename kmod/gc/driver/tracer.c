// SPDX-License-Identifier: GPL-2.0
/*
 * Tracers scan with only the gate's pass, so they hold up no allocation. Each marks in its own
 * regions, and sends the others their references in marked messages.
 *
 * The first tracer leads. It sends start to those that have work, and they answer mark_done
 * when they have none left. It takes the GC lock for the roots and the sweep, and when all have
 * caught up it asks for a young cycle, which may close the trace or evacuate. That cycle counts
 * the batches itself while the tracers are parked, so there is no wave of confirmations.
 * tests/models/tracers.pml checks this.
 */
#include "gc/driver/coordinator.h"
#include "gc/driver/tracer.h"
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/shade.h"
#include "gc/trace/trace.h"

/* Threads run for this many times the last pause before the leader asks for another. */
#define REST_PER_PAUSE 4

/* With no more references than this, a tracer follows them through the others' regions. */
#define CHAIN_WIDTH 4

/* While writers are held back, they run for about this long at a time, and longer in a crowd. */
#define HOLD_INTERVAL_NS (10 * NSEC_PER_USEC)
#define HOLD_NS_PER_THREAD 200

static void put(struct shmgc_trace *trace)
{
	if (atomic_dec_and_test(&trace->active))
		wake_up_var(&trace->active);
}

/* Returns false if the receiver's ring is full. */
static bool send(struct shmgc_tracer *tracer, u8 id, unsigned int to, const u64 *refs,
		 unsigned int count)
{
	struct shmgc_trace *trace = tracer->gc->trace;
	struct shmgc_envelope envelope = {
		.to = &trace->tracers[to]->job,
		.cycle = READ_ONCE(trace->number),
		.id = id,
		.from = tracer->id,
		.count = count,
		.lane = SHMGC_LANE_TRACES,
	};

	atomic_inc(&trace->active);
	if (shmgc_collector_send(tracer->collector, trace->tracers[to]->collector, &envelope, refs))
		return true;
	put(trace);
	return false;
}

/* Sends the batches that hold at least @least references, as far as the rings have room. */
static void send_batches(struct shmgc_tracer *tracer, u32 least)
{
	u64 pending = tracer->pending;
	struct shmgc_batch *batch;
	unsigned int to;
	u32 count;

	tracer->batch_full = false;
	shmgc_for_each_bit(to, pending) {
		for (batch = &tracer->batches[to]; batch->count >= least; batch->count -= count) {
			count = min_t(u32, batch->count, SHMGC_BATCH_REFS);
			if (!send(tracer, SHMGC_MSG_MARKED, to, batch->refs + batch->count - count,
				  count))
				break;
			tracer->sent++;
		}
		tracer->batch_full |= batch->count >= SHMGC_BATCH_REFS;
		if (!batch->count)
			tracer->pending &= ~BIT_ULL(to);
	}
}

static bool has_only_a_chain(const struct shmgc_tracer *tracer)
{
	u64 pending = tracer->pending;
	u32 count = tracer->depth;
	unsigned int to;

	shmgc_for_each_bit(to, pending)
		count += tracer->batches[to].count;
	return count && count <= CHAIN_WIDTH && !shmgc_tracer_has_owed(tracer);
}

static enum shmgc_step scan_with_pass(struct shmgc_tracer *tracer, bool alone)
{
	enum shmgc_trace_state state = tracer->gc->trace->state;
	bool was_refused = tracer->is_narrow && !alone, worked;
	u64 started = ktime_get_ns(), busy;

	tracer->is_narrow = false;
	if (shmgc_gate_is_closed(tracer->gc) ||
	    (state != SHMGC_TRACE_MARKING && state != SHMGC_TRACE_EVACUATING))
		return SHMGC_STEP_IDLE;

	worked = shmgc_shade_step(tracer, alone);
	tracer->is_narrow = !was_refused && has_only_a_chain(tracer);
	if (!tracer->is_narrow)
		send_batches(tracer,
			     tracer->depth || shmgc_tracer_has_owed(tracer) ? SHMGC_BATCH_REFS : 1);
	if (!worked)
		return tracer->pending ? SHMGC_STEP_STALLED : SHMGC_STEP_IDLE;

	busy = ktime_get_ns() - started;
	tracer->busy_ns += busy;
	shmgc_count(tracer->collector->stats.tracing_ns, busy);
	return SHMGC_STEP_WORKED;
}

/* A chain would cost a message at every other hop, so it is followed alone if the others rest. */
static enum shmgc_step scan(struct shmgc_tracer *tracer)
{
	rwlock_t *pass = &tracer->gc->gate->pass;
	enum shmgc_step outcome;

	/*
	 * A tracer parks before its time slice ends. A thread that was woken on its CPU would then
	 * run only in the next pause, and could miss the time between pauses again and again.
	 */
	if (shmgc_safepoint_has_latecomers(tracer->gc, ktime_get_ns()))
		return SHMGC_STEP_BLOCKED;
	if (tracer->is_narrow && write_trylock(pass)) {
		outcome = scan_with_pass(tracer, true);
		write_unlock(pass);
	} else {
		read_lock(pass);
		outcome = scan_with_pass(tracer, false);
		read_unlock(pass);
	}
	return outcome;
}

/* A step of any tracer but the first. After a pause, the leader starts it again. */
static enum shmgc_step help(struct shmgc_job *job)
{
	struct shmgc_tracer *tracer = container_of(job, struct shmgc_tracer, job);
	enum shmgc_step outcome = scan(tracer);

	if (outcome != SHMGC_STEP_IDLE)
		return outcome;
	if (!send(tracer, SHMGC_MSG_MARK_DONE, 0, tracer->stack, 0))
		return SHMGC_STEP_STALLED;
	list_del(&job->link);
	tracer->is_listed = false;
	put(tracer->gc->trace);
	return SHMGC_STEP_GONE;
}

/* Whether writers dirty cards too fast for the trace to close. */
static bool is_outrun(struct shmgc_tracer *leader)
{
	struct shmgc_gc *gc = leader->gc;
	struct shmgc_trace *trace = gc->trace;
	bool outrun;

	read_lock(&gc->gate->pass);
	outrun = !shmgc_gate_is_closed(gc) && trace->state == SHMGC_TRACE_MARKING &&
		 (trace->misses || leader->scanned * trace->nr_tracers > trace->scan_budget);
	read_unlock(&gc->gate->pass);
	return outrun;
}

static void hold_writers_back(struct shmgc_gc *gc, u64 now)
{
	if (now < gc->trace->leader.hold_at || !mutex_trylock(&gc->lock))
		return;
	if (shmgc_safepoint_is_idle(gc))
		shmgc_pace_hold_writers(gc, gc->trace->misses, now);
	gc->trace->leader.hold_at = now + HOLD_INTERVAL_NS + gc->stats.threads * HOLD_NS_PER_THREAD;
	mutex_unlock(&gc->lock);
}

/* Sparing a straggler's objects wastes most of a trace, so it first gets the heap's patience. */
static bool may_close_beside_stragglers(struct shmgc_gc *gc, u64 now)
{
	struct shmgc_trace *trace = gc->trace;

	if (trace->state != SHMGC_TRACE_MARKING)
		return false;
	shmgc_trace_note_blocked(gc, now);
	if (!trace->sparing && now - trace->blocked_since < shmgc_gc_patience(gc))
		return false;
	shmgc_trace_go_around(gc);
	return shmgc_trace_can_go_around(gc);
}

static void ask_for_cycle(struct shmgc_gc *gc, u64 now)
{
	u64 due = gc->pace->rest_until +
		  (gc->trace->misses ? 1 : REST_PER_PAUSE) * gc->stats.pause_last_ns;

	/* The end of the attempt kicks the leader. */
	if (!shmgc_safepoint_is_idle(gc))
		return;
	if (now < due)
		gc->trace->tracers[0]->job.deadline = due;
	else
		shmgc_coordinator_start(gc);
}

static enum shmgc_step lead_locked(struct shmgc_tracer *leader, u64 now)
{
	struct shmgc_gc *gc = leader->gc;
	u64 busy;

	if (shmgc_gate_is_closed(gc))
		return SHMGC_STEP_IDLE;
	if (shmgc_gc_damaged(gc))
		shmgc_trace_cancel(gc);
	if (shmgc_trace_step(gc))
		return SHMGC_STEP_WORKED;
	if (!shmgc_trace_has_caught_up(gc, &busy)) {
		gc->trace->leader.to_start |= busy & ~1ULL;
		/* It has work itself if a cycle or a fork has come and gone since it scanned. */
		return busy & 1 ? SHMGC_STEP_WORKED : SHMGC_STEP_IDLE;
	}
	if (shmgc_trace_is_active(gc) &&
	    (list_empty(&gc->mutators->stragglers) || may_close_beside_stragglers(gc, now))) {
		if (gc->trace->spared != gc->trace->sparing)
			return SHMGC_STEP_WORKED;
		ask_for_cycle(gc, now);
		return SHMGC_STEP_IDLE;
	}

	/*
	 * A straggler may stay for days, and kicks the leader when it leaves. As soon as the lock
	 * is free, the job may be submitted again.
	 */
	list_del(&leader->job.link);
	leader->is_listed = false;
	gc->trace->leader.to_start = 0;
	return SHMGC_STEP_GONE;
}

/* Returns false if a ring was full. */
static bool start_others(struct shmgc_tracer *leader)
{
	u64 *to_start = &leader->gc->trace->leader.to_start;

	while (*to_start && send(leader, SHMGC_MSG_START, __ffs64(*to_start), leader->stack, 0))
		*to_start = shmgc_drop_lowest(*to_start);
	return !*to_start;
}

static enum shmgc_step scan_or_lead(struct shmgc_tracer *leader, u64 now)
{
	struct shmgc_gc *gc = leader->gc;
	enum shmgc_step outcome = scan(leader);

	if (outcome != SHMGC_STEP_IDLE || shmgc_gate_is_closed(gc))
		return outcome;
	if (!shmgc_gc_trylock(gc, leader->collector))
		return SHMGC_STEP_BLOCKED;
	outcome = lead_locked(leader, now);
	mutex_unlock(&gc->lock);
	return outcome;
}

static enum shmgc_step lead(struct shmgc_job *job)
{
	struct shmgc_tracer *leader = container_of(job, struct shmgc_tracer, job);
	struct shmgc_trace *trace = leader->gc->trace;
	bool kicked = job->kicks != leader->collector->kicks;
	u64 now = ktime_get_ns();
	enum shmgc_step outcome;
	bool outrun;

	if (trace->leader.is_waiting && !kicked && (!job->deadline || now < job->deadline))
		return SHMGC_STEP_IDLE;
	trace->leader.is_waiting = false;
	job->kicks = leader->collector->kicks;
	job->deadline = 0;
	/* A pause may have ended. */
	if (kicked && !shmgc_gate_is_closed(leader->gc))
		trace->leader.to_start = (BIT_ULL(trace->nr_tracers) - 1) & ~1ULL;

	outrun = is_outrun(leader);
	if (outrun)
		hold_writers_back(leader->gc, now);
	outcome = scan_or_lead(leader, now);
	if (outcome == SHMGC_STEP_GONE) {
		put(trace);
		return outcome;
	}
	if (!start_others(leader))
		return min(outcome, SHMGC_STEP_STALLED);
	if (outrun)
		job->deadline = max(trace->leader.hold_at, now + HOLD_INTERVAL_NS);
	trace->leader.is_waiting = outcome == SHMGC_STEP_IDLE;
	return outcome;
}

/* Returns false if the batch has to wait for the end of a pause. */
static bool receive_batch(struct shmgc_tracer *tracer, const struct shmgc_message *message)
{
	struct shmgc_gc *gc = tracer->gc;
	bool parked, stale;

	read_lock(&gc->gate->pass);
	parked = shmgc_gate_is_closed(gc);
	stale = message->envelope.cycle != gc->trace->number;
	if (!parked && !stale)
		shmgc_shade_batch(tracer, message->words, message->envelope.count);
	read_unlock(&gc->gate->pass);
	return stale || !parked;
}

static bool receive(struct shmgc_job *job, const struct shmgc_message *message)
{
	struct shmgc_tracer *tracer = container_of(job, struct shmgc_tracer, job);
	struct shmgc_trace *trace = tracer->gc->trace;

	if (message->envelope.id == SHMGC_MSG_MARKED && !receive_batch(tracer, message))
		return false;
	if (!tracer->id) {
		trace->leader.is_waiting = false;
	} else if (!tracer->is_listed) {
		/* The job takes over the message's count. */
		list_add_tail(&job->link, &tracer->collector->jobs);
		tracer->is_listed = true;
		return true;
	}
	put(trace);
	return true;
}

static size_t tracer_bytes(const struct shmgc_gc *gc)
{
	return sizeof(struct shmgc_tracer) +
	       min_t(unsigned int, shmgc_pool_width(gc->host.pool), SHMGC_TRACERS_MAX) *
		       sizeof(struct shmgc_batch);
}

/* Adds a tracer if the heap has grown enough to use one, as shmgc_worker_add() does a worker. */
int shmgc_tracer_add(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;
	struct shmgc_tracer *tracer;

	if (trace->nr_allocated == SHMGC_TRACERS_MAX ||
	    trace->nr_allocated >= shmgc_pace_tracers(gc))
		return 0;

	tracer = shmgc_metadata_alloc(gc, tracer_bytes(gc));
	if (IS_ERR(tracer))
		return PTR_ERR(tracer);
	tracer->gc = gc;
	tracer->id = trace->nr_allocated;
	tracer->job.step = tracer->id ? help : lead;
	tracer->job.receive = receive;
	INIT_LIST_HEAD(&tracer->owing);

	mutex_lock(&gc->lock);
	trace->tracers[trace->nr_allocated++] = tracer;
	mutex_unlock(&gc->lock);
	return 0;
}

/* For a heap that is being destroyed. A cycle may still be running afterwards, but no trace. */
void shmgc_tracers_stop(struct shmgc_gc *gc)
{
	shmgc_gc_stop_ticks(gc);
	shmgc_gate_enter_nofail(gc);
	shmgc_trace_cancel(gc);
	shmgc_gate_leave(gc);
	wait_var_event(&gc->trace->active, !atomic_read_acquire(&gc->trace->active));
}

void shmgc_tracers_free(struct shmgc_gc *gc)
{
	unsigned int i;

	for (i = 0; i < gc->trace->nr_allocated; i++)
		shmgc_metadata_free(gc, gc->trace->tracers[i], tracer_bytes(gc));
}
