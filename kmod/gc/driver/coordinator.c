// SPDX-License-Identifier: GPL-2.0
/*
 * A cycle, from start to finish.
 *
 * The collector is generational by sticky mark bits, and compacts by sliding. A young
 * cycle collects the regions that have been allocated from since the last cycle, and a
 * full cycle all of them, with the same steps. The heap's threads are stopped throughout.
 * Between cycles they run with a card-marking write barrier and no read barrier, and a
 * trace (trace/state.h) may be collecting the old objects. Full cycles are therefore rare.
 *
 * The coordinator is a job on the collector of the CPU that asked for the cycle. It never
 * waits: a stage is either its own work, done a step at a time, or a message to every
 * worker and a count of their answers. stages[] below lists them in order.
 *
 * 1. Safepoint (mutator/safepoint.c). Every thread's poll is set. Threads finish their
 *    sections, and sleep in the kernel when they next enter one. A straggler that cannot
 *    run loses its mappings instead, and the regions that it may point into are frozen.
 *    Then the gate closes, which also keeps ioctls away from the objects. If some thread
 *    stays in the way, the attempt is given up and everybody goes on.
 *
 * 2. Gather (phases/gather.c, census.c). The coordinator copies the handles out of the clients'
 *    reach, takes the dirty cards that the summary leads to, deals the regions of the collection
 *    set to the workers in turn, and notes which regions hold pins. A full cycle first cancels
 *    the trace, and a young one may add some sparse old regions to its set, to evacuate them
 *    (report.c). If too many cards are dirty, the cycle tenures: it keeps every young object
 *    where it is, and goes straight to step 7.
 *
 * 3. Mark (phases/mark.c, ownership.c): start, marked, mark_done, confirm, confirmed.
 *    Worker 0 takes the roots, and each worker its dirty cards (remembered.c). It marks only
 *    in its own regions, and sends other references to their owners in batches. Marking ends
 *    when two waves of reports agree (sched/termination.c). If it meets an impossible
 *    reference or header, the heap is flagged and the cycle goes straight to step 7.
 *    A thorough cycle marks in several rounds, to tell what fills the heap (attribute.c).
 *    A full cycle then clears the weak references to unmarked objects (clear.c).
 *
 * 4. Plan (phases/plan.c, remap.c): large_query, large_info. Each worker measures its
 *    regions. The coordinator copies young survivors into holes (scatter.c), if it is to
 *    use those. Of the other regions it decides which are sparse enough to move, and where to.
 *
 * 5. Compact (phases/compact.c): compact, move, compact_done. Each owner slides its
 *    regions' objects once it has been told, by move, that their destinations are vacant.
 *
 * 6. Flush (phases/flush.c): flush, map_query, map_info, flush_done. Each worker rewrites
 *    the references in its regions and dirty blocks. Worker 0 does the roots too.
 *
 * 7. Sweep (phases/sweep.c, remap.c). Empty regions become free and the rest old, so no
 *    object is young after a cycle. Large objects take their new addresses, if any.
 *    The cycle reports its roots to the trace, and may close it (report.c).
 *
 * 8. Finish: finish. Pacing sets the next trigger, and threads that were out of room get
 *    their reservations. The gate opens, the polls are cleared and the threads wake.
 *
 * On request the verifier (phases/verify.c) checks the whole heap in step 2 and after step 7.
 */
#include "gc/driver/coordinator.h"
#include "gc/driver/worker.h"
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/heap/weak.h"
#include "gc/mutator/pace.h"
#include "gc/phases/attribute.h"
#include "gc/phases/census.h"
#include "gc/phases/clear.h"
#include "gc/phases/gather.h"
#include "gc/phases/remap.h"
#include "gc/phases/report.h"
#include "gc/phases/scatter.h"
#include "gc/phases/sweep.h"
#include "gc/phases/verify.h"
#include "gc/trace/trace.h"
#include "gc/util/trace.h"

/*
 * After a closing has missed, writers are held back. If that does not help, because single
 * sections dirty too much, the budgets of closings double after each this many misses.
 */
#define MISSES_PER_DOUBLING 4

/* Sends @id to all, once, and returns true when all have answered. */
static bool ask(struct shmgc_cycle *cycle, u8 id, u64 word)
{
	if (!cycle->entered) {
		cycle->awaited = cycle->nr_workers;
		shmgc_mail_broadcast(cycle, id, word);
	}
	return !cycle->awaited;
}

static bool mark(struct shmgc_cycle *cycle)
{
	if (!cycle->entered) {
		shmgc_termination_init(&cycle->termination, cycle->nr_workers);
		atomic_add(cycle->nr_workers, &cycle->active);
		shmgc_weak_hide(cycle->gc, shmgc_cycle_full(cycle));
		cycle->started = true;
		cycle->marking = true;
	}
	return ask(cycle, SHMGC_MSG_START, 0);
}

static bool survey(struct shmgc_cycle *cycle)
{
	return ask(cycle, SHMGC_MSG_LARGE_QUERY, 0);
}

static bool compact(struct shmgc_cycle *cycle)
{
	unsigned int i;

	if (!cycle->entered) {
		cycle->awaited = cycle->nr_workers;
		for (i = 0; i < cycle->nr_workers; i++)
			shmgc_mail_post(cycle->workers[0], SHMGC_MSG_COMPACT, i,
					(unsigned long)cycle->plan.owned[i], 0, 0);
	}
	return !cycle->awaited;
}

static bool flush(struct shmgc_cycle *cycle)
{
	return ask(cycle, SHMGC_MSG_FLUSH, cycle->plan.movers);
}

/* Pacing judges the cycle by its own work, without what it does to close a trace. */
static bool end_own_work(struct shmgc_cycle *cycle)
{
	cycle->closing_at = ktime_get_ns();
	return true;
}

static void count_cycle(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_heap_stats *stats = &gc->stats;
	u64 live = gc->space->live_words;
	u64 work = live - min(live, cycle->live_before) + cycle->cards * SHMGC_BLOCK_WORDS;
	u64 duration = cycle->closing_at - cycle->paused_at;
	/* Only a full cycle comes across all of the frozen regions. */
	long frozen = shmgc_cycle_full(cycle) ? cycle->frozen : shmgc_stragglers_sum(gc).retained;

	++*(shmgc_cycle_full(cycle) ? &stats->full_cycles : &stats->young_cycles);
	stats->last_resorts += shmgc_cycle_full(cycle) && !(cycle->flags & SHMGC_CYCLE_CHOSEN);
	stats->tenuring_cycles += shmgc_cycle_tenures(cycle);
	stats->moving_cycles += !!cycle->moved_words;
	stats->frozen_cycles += !!gc->space->horizon;
	stats->moved_bytes += cycle->moved_words * SHMGC_WORD_SIZE;
	stats->frozen_bytes = shmgc_regions_to_bytes(gc, frozen);
	stats->reclaimed_bytes += (max(cycle->words_before, live) - live) * SHMGC_WORD_SIZE;
	stats->evacuated_bytes += cycle->evacuated_words * SHMGC_WORD_SIZE;
	stats->tracing_cycles += shmgc_trace_is_active(gc);

	/* A cycle that a tracer has asked for says nothing about the nursery. */
	if (shmgc_cycle_full(cycle))
		shmgc_pace_measure_full(gc, duration);
	else if (!shmgc_trace_is_active(gc) || (shmgc_pace_due(gc) && !cycle->evacuated_words))
		shmgc_pace_measure_young(gc, work * SHMGC_WORD_SIZE, cycle->census.cards, duration);
	shmgc_pace_after_cycle(gc);

	if (shmgc_pace_prefers_trace(gc) &&
	    ((!shmgc_cycle_full(cycle) && shmgc_pace_wants_major(gc)) ||
	     READ_ONCE(gc->host.tunables->trace_always)))
		shmgc_trace_begin(gc);
}

static bool finish(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;

	if (cycle->started)
		shmgc_mail_broadcast(cycle, SHMGC_MSG_FINISH, 0);

	gc->stats.cycles++;
	if (shmgc_cycle_failed(cycle))
		gc->stats.damage = cycle->damage;
	else
		count_cycle(cycle);
	shmgc_roots_age(gc);
	shmgc_safepoint_end_cycle(gc, cycle->flags, ktime_get_ns());
	return true;
}

enum condition {
	IF_MARKING, /* the heap is sound, and the cycle does not tenure */
	IF_SOUND, /* no earlier stage has found damage */
	ALWAYS,
};

/**
 * struct stage - a named step of a cycle
 * @name: for the tracepoint
 * @step: called under the lock until it returns true, but not while answers are awaited
 * @when: in which cycles it runs
 */
struct stage {
	const char *name;
	bool (*step)(struct shmgc_cycle *cycle);
	enum condition when;
};

static const struct stage stages[] = {
	{ "handles", shmgc_gather_handles, IF_SOUND },
	{ "verify", shmgc_verify, IF_SOUND },
	{ "cancel", shmgc_report_cancel, IF_SOUND },
	{ "unpark", shmgc_census_unpark, IF_SOUND },
	{ "census", shmgc_census_take, IF_SOUND },
	{ "evacuate", shmgc_report_evacuate, IF_SOUND },
	{ "select", shmgc_gather_regions, IF_SOUND },
	{ "cards", shmgc_gather_dirty, IF_MARKING },
	{ "pins", shmgc_gather_pins, IF_MARKING },
	{ "mark", mark, IF_MARKING },
	{ "attribute", shmgc_attribute, IF_MARKING },
	{ "clear", shmgc_clear_weak, ALWAYS },
	{ "survey", survey, IF_MARKING },
	{ "scatter", shmgc_scatter, IF_MARKING },
	{ "cards", shmgc_gather_dirty, IF_MARKING },
	{ "plan_large", shmgc_remap_plan, IF_MARKING },
	{ "plan", shmgc_plan_regions, IF_MARKING },
	{ "compact", compact, IF_MARKING },
	{ "flush", flush, IF_MARKING },
	{ "sweep", shmgc_sweep, ALWAYS },
	{ "remap", shmgc_remap, IF_MARKING },
	{ "report", shmgc_report_roots, IF_SOUND },
	{ "reported", end_own_work, IF_SOUND },
	{ "close", shmgc_report_close, IF_SOUND },
	{ "verify", shmgc_verify, IF_SOUND },
	{ "verify_handles", shmgc_verify_handles, IF_SOUND },
	{ "finish", finish, ALWAYS },
};

/* Whether stragglers have kept the trace from closing until the next one would be due. */
static bool is_trace_overdue(const struct shmgc_gc *gc)
{
	return gc->trace->state == SHMGC_TRACE_MARKING && gc->space->horizon &&
	       shmgc_pace_trace_is_overdue(gc);
}

/* A trace can close only around stalled sections. Others that keep coming cost a full cycle. */
static bool needs_full(const struct shmgc_gc *gc)
{
	if (shmgc_trace_is_active(gc) && !(gc->config.policy & SHMGC_POLICY_NO_YOUNG))
		return is_trace_overdue(gc) && !shmgc_trace_can_go_around(gc);
	return shmgc_pace_wants_major(gc) && !shmgc_pace_prefers_trace(gc);
}

static void begin(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	unsigned int wanted, i;
	u64 busy;

	cycle->number = shmgc_safepoint_cycles(gc);
	if (is_trace_overdue(gc))
		shmgc_trace_go_around(gc);
	if (needs_full(gc) || (cycle->flags & SHMGC_CYCLE_REMAP))
		cycle->flags |= SHMGC_CYCLE_FULL;
	if (!shmgc_pace_prefers_trace(gc))
		cycle->flags |= SHMGC_CYCLE_CHOSEN;
	/* The verifier names the damage that a tracer has come across. */
	if (gc->trace->has_doubts && shmgc_trace_is_watching(gc))
		cycle->flags |= SHMGC_CYCLE_FULL | SHMGC_COLLECT_VERIFY;
	if (READ_ONCE(gc->host.tunables->verify))
		cycle->flags |= SHMGC_COLLECT_VERIFY;

	wanted = min(shmgc_pace_workers(gc, shmgc_cycle_full(cycle)), cycle->nr_allocated);
	cycle->nr_workers = shmgc_pool_pick(cycle->home, cycle->picked, wanted);
	for (i = 0; i < cycle->nr_workers; i++)
		shmgc_worker_prepare(cycle->workers[i], cycle->picked[i]);

	cycle->stage = 0;
	cycle->entered = false;
	cycle->started = false;
	cycle->dealt = 0;
	cycle->paused_at = ktime_get_ns();
	cycle->caught_up = shmgc_trace_is_active(gc) && shmgc_trace_has_caught_up(gc, &busy);
	cycle->effort = cycle->caught_up ? gc->trace->misses / MISSES_PER_DOUBLING : 0;
	cycle->live_before = gc->space->live_words;
	cycle->words_before = gc->space->live_words + gc->pace->allocated / SHMGC_WORD_SIZE;
	cycle->evacuated_words = 0;
	cycle->moved_words = 0;
	cycle->cards = 0;
	cycle->frozen = 0;
	atomic_set(&cycle->failed, 0);
	memset(&cycle->plan, 0, sizeof(cycle->plan));
}

static bool applies(const struct shmgc_cycle *cycle, enum condition when)
{
	if (shmgc_cycle_failed(cycle))
		return when == ALWAYS;
	return when != IF_MARKING || !shmgc_cycle_tenures(cycle);
}

/* Runs stages until one has more to do or has to wait. Returns true if the cycle is over. */
static bool advance(struct shmgc_cycle *cycle)
{
	for (; cycle->stage < ARRAY_SIZE(stages); cycle->stage++, cycle->entered = false) {
		bool complete;

		if (!cycle->entered) {
			if (!applies(cycle, stages[cycle->stage].when))
				continue;
			trace_shmgc_phase(cycle->gc->host.id, cycle->number,
					  stages[cycle->stage].name);
		}
		complete = stages[cycle->stage].step(cycle);
		cycle->entered = true;
		if (!complete)
			return false;
	}
	return true;
}

static enum shmgc_step step_locked(struct shmgc_cycle *cycle)
{
	u64 now;

	cycle->job.deadline = 0;
	if (cycle->stage == ARRAY_SIZE(stages)) {
		/* The last cycle's workers are used again, once they have all left. */
		if (atomic_read_acquire(&cycle->active) > 1)
			return SHMGC_STEP_STALLED;

		now = ktime_get_ns();
		switch (shmgc_safepoint_step(cycle->gc, now, &cycle->flags)) {
		case SHMGC_SAFEPOINT_IDLE:
			return SHMGC_STEP_GONE;
		case SHMGC_SAFEPOINT_STOPPING:
			cycle->job.deadline = now + SHMGC_SAFEPOINT_LOOK_NS;
			return SHMGC_STEP_IDLE;
		case SHMGC_SAFEPOINT_UNMAPPING:
		case SHMGC_SAFEPOINT_REVOKING_ALL:
		case SHMGC_SAFEPOINT_REVOKING:
			return SHMGC_STEP_WORKED;
		case SHMGC_SAFEPOINT_COLLECTING:
			begin(cycle);
		}
	}
	return advance(cycle) ? SHMGC_STEP_GONE : SHMGC_STEP_WORKED;
}

static enum shmgc_step coordinate(struct shmgc_job *job)
{
	struct shmgc_cycle *cycle = container_of(job, struct shmgc_cycle, job);
	struct shmgc_collector *home = cycle->home;
	struct shmgc_gc *gc = cycle->gc;
	enum shmgc_step outcome;
	bool is_unmapping;
	u64 started;

	/* Start messages leave by worker 0's outbox, and it gets no step before its own arrives. */
	if (cycle->marking && !shmgc_mail_drain(cycle->workers[0]))
		return SHMGC_STEP_STALLED;
	if (cycle->awaited)
		return SHMGC_STEP_IDLE;

	started = ktime_get_ns();
	if (job->deadline > started && job->kicks == home->kicks)
		return SHMGC_STEP_IDLE;
	if (!shmgc_gc_trylock(gc, home))
		return SHMGC_STEP_BLOCKED;

	job->kicks = home->kicks;
	outcome = step_locked(cycle);
	is_unmapping = shmgc_safepoint_is_unmapping(gc);
	/* As soon as the lock is free, the job may be submitted again. */
	if (outcome == SHMGC_STEP_GONE) {
		list_del(&job->link);
		shmgc_trace_kick(gc);
	}
	mutex_unlock(&gc->lock);

	if (is_unmapping)
		shmgc_revoke_unlocked(gc, &gc->safepoint->attempt.revocation);
	if (outcome == SHMGC_STEP_WORKED || outcome == SHMGC_STEP_GONE)
		shmgc_count(home->stats.coordinating_ns, ktime_get_ns() - started);
	if (outcome == SHMGC_STEP_GONE)
		shmgc_cycle_put(cycle);
	return outcome;
}

/* Begins an attempt, when none is under way. This CPU's collector gets it: its cache is warm. */
void shmgc_coordinator_start(struct shmgc_gc *gc)
{
	struct shmgc_cycle *cycle = gc->cycle;

	/* The end of a standstill wakes those who wanted a cycle. */
	if (shmgc_gc_damaged(gc) || gc->mutators->standstill.began)
		return;
	shmgc_safepoint_begin(gc, ktime_get_ns());
	cycle->home = shmgc_pool_nearest(gc->host.pool, raw_smp_processor_id());
	cycle->job.deadline = 0;
	atomic_inc(&cycle->active);
	trace_shmgc_phase(gc->host.id, gc->stats.cycles + 1, "stop");
	shmgc_collector_submit(cycle->home, &cycle->job);
}

/* Tells the coordinator that the last holdout has left. */
void shmgc_coordinator_kick(struct shmgc_gc *gc)
{
	shmgc_assert_locked(gc);

	shmgc_collector_kick(gc->cycle->home);
}

int shmgc_coordinator_create(struct shmgc_gc *gc)
{
	struct shmgc_cycle *cycle = shmgc_metadata_alloc(gc, sizeof(*cycle));
	int err;

	if (IS_ERR(cycle))
		return PTR_ERR(cycle);
	cycle->gc = gc;
	cycle->job.step = coordinate;
	cycle->stage = ARRAY_SIZE(stages);
	INIT_LIST_HEAD(&cycle->set);
	gc->cycle = cycle;

	err = shmgc_worker_add(gc);
	if (err)
		shmgc_metadata_free(gc, cycle, sizeof(*cycle));
	return err;
}

/* Waits for the cycle that may still be running. */
void shmgc_coordinator_destroy(struct shmgc_gc *gc)
{
	struct shmgc_cycle *cycle = gc->cycle;
	unsigned int i;

	wait_var_event(&cycle->active, !atomic_read_acquire(&cycle->active));
	for (i = 0; i < cycle->nr_allocated; i++)
		shmgc_worker_free(cycle->workers[i]);
	shmgc_metadata_free(gc, cycle, sizeof(*cycle));
}
