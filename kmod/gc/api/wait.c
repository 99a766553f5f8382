// SPDX-License-Identifier: GPL-2.0
/*
 * Threads that wait for a cycle. They start the attempts themselves, so nothing
 * is retried on behalf of a thread that has gone. All of it can be restarted
 * after a signal.
 */
#include "gc/driver/coordinator.h"
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/trace.h"
#include "gc/util/trace.h"

/* How often those who wait for a trace see whether stragglers are keeping it from closing. */
#define TRACE_LOOK_NS (10 * NSEC_PER_MSEC)

/* Starts an attempt if it may. Returns how long to wait, in jiffies, if none ends sooner. */
static long urge_attempt(struct shmgc_gc *gc)
{
	u64 now = ktime_get_ns(), rest_until = gc->pace->rest_until;

	if (shmgc_safepoint_is_idle(gc) && now < rest_until)
		return nsecs_to_jiffies(rest_until - now) + 1;
	if (shmgc_safepoint_is_idle(gc))
		shmgc_coordinator_start(gc);
	return MAX_SCHEDULE_TIMEOUT;
}

/*
 * The same for reclaiming all that is garbage at the start of @cycle. That takes the cycle
 * itself, which makes the garbage old, and a trace that begins afterwards.
 */
static long urge_trace(struct shmgc_gc *gc, u64 cycle)
{
	u64 now = ktime_get_ns(), blocked_since = gc->trace->blocked_since;

	if (!shmgc_safepoint_is_idle(gc) || gc->stats.cycles < cycle)
		return urge_attempt(gc);
	if ((!shmgc_trace_is_active(gc) && !shmgc_pace_prefers_trace(gc)) ||
	    (blocked_since && !shmgc_trace_can_go_around(gc) &&
	     now - blocked_since >= shmgc_gc_patience(gc))) {
		shmgc_safepoint_request(gc, SHMGC_CYCLE_FULL);
		return urge_attempt(gc);
	}

	shmgc_trace_begin(gc);
	if (blocked_since)
		shmgc_trace_go_around(gc);
	/* Only an attempt finds out what has become of the stragglers. */
	if (!list_empty(&gc->mutators->stragglers) && now >= gc->pace->rest_until + TRACE_LOOK_NS)
		return urge_attempt(gc);
	return nsecs_to_jiffies(TRACE_LOOK_NS) + 1;
}

static bool must_wait_for_room(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	shmgc_reservation_review(thread);
	return shmgc_reservation_is_waiting(&thread->reservation) && !shmgc_gc_damaged(gc);
}

static long urge_room(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	if (thread->reservation.state == SHMGC_RESERVATION_TRACING)
		return urge_trace(gc, thread->reservation.cycle);
	return urge_attempt(gc);
}

static int wait_for_room(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	int err = 0;

	while (!err && must_wait_for_room(gc, thread))
		err = shmgc_safepoint_wait(gc, urge_room(gc, thread));
	return err;
}

/*
 * A straggler has left, and may well stop again. The cycle that it has put off comes first.
 * If it had an allowance, so does a major collection, or its next horizon would freeze the
 * garbage that this one has kept. A heap that lives on that allowance cannot wait for a trace.
 */
static void make_up_for_straggler(struct shmgc_gc *gc)
{
	if (gc->space->allowance && shmgc_pace_prefers_trace(gc) &&
	    shmgc_space_used(gc) < gc->space->max - gc->space->max / 8)
		shmgc_trace_begin(gc);
	else if (gc->space->allowance)
		shmgc_safepoint_request(gc, SHMGC_CYCLE_FULL);
	if (gc->space->allowance || gc->safepoint->failures)
		shmgc_coordinator_start(gc);
}

/* Takes the thread's word that it is outside sections, and starts an attempt if one is due. */
static void report(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	bool was_straggling = shmgc_section_is_straggling(&thread->section);
	u64 now = ktime_get_ns();

	if (shmgc_safepoint_report(thread, now))
		shmgc_coordinator_kick(gc);
	shmgc_reservation_left_section(thread);
	if (was_straggling) {
		shmgc_pace_schedule_tick(gc);
		shmgc_trace_kick(gc);
	}

	if (!shmgc_safepoint_is_idle(gc))
		return;
	if (must_wait_for_room(gc, thread))
		urge_room(gc, thread);
	else if (shmgc_pace_due(gc))
		shmgc_coordinator_start(gc);
	else if (was_straggling && !shmgc_section_is_open(&thread->section))
		make_up_for_straggler(gc);
}

/* Back-pressure. The thread's poll stays set, so it calls again afterwards. */
static int hold_back_and_unlock(struct shmgc_mutator_thread *thread, u64 delay)
{
	struct shmgc_gc *gc = thread->mutator->gc;

	gc->stats.delayed_ns += delay;
	trace_shmgc_delay(gc->host.id, delay);
	shmgc_gc_unlock(gc);
	wait_event_interruptible_hrtimeout(gc->wait, shmgc_mutator_is_gone(thread->mutator), delay);
	return 0;
}

static int stand_still_and_unlock(struct shmgc_mutator *mutator)
{
	shmgc_gc_unlock(mutator->gc);
	return wait_event_interruptible(mutator->gc->wait, !shmgc_mutator_stands_still(mutator));
}

/*
 * The calling thread is outside sections and has seen its poll. After a wait its poll
 * may be set again, for the next attempt.
 */
int shmgc_gc_sync(struct shmgc_mutator_thread *thread, bool wait)
{
	struct shmgc_gc *gc = thread->mutator->gc;
	int err = -ENOTCONN;
	u64 delay;

	shmgc_gc_lock(gc);
	if (thread->mutator->gone)
		goto unlock;
	report(gc, thread);

	err = -EAGAIN;
	delay = shmgc_safepoint_holds_threads(gc) ? 0 : shmgc_pace_delay(thread);
	if (delay)
		shmgc_pace_note_refusal(thread);
	if ((delay || must_wait_for_room(gc, thread)) && !wait)
		goto unlock;
	if (delay)
		return hold_back_and_unlock(thread, delay);
	err = wait_for_room(gc, thread);
	if (err)
		goto unlock;

	shmgc_thread_set_must_sync(thread, shmgc_pace_delay(thread));
	if (thread->mutator->gone)
		err = -ENOTCONN;
	else if (shmgc_safepoint_holds_threads(gc) && wait)
		return shmgc_safepoint_stand_by_and_unlock(gc);
	else if (shmgc_mutator_stands_still(thread->mutator) && wait)
		return stand_still_and_unlock(thread->mutator);
	else if (shmgc_safepoint_holds_threads(gc) || shmgc_mutator_stands_still(thread->mutator))
		err = -EAGAIN;
unlock:
	shmgc_gc_unlock(gc);
	return err;
}

static bool has_collected(const struct shmgc_gc *gc, u32 flags, u64 cycle)
{
	return (flags ? gc->stats.cycles : gc->pace->collected_through) >= cycle;
}

/*
 * Waits for cycle number @cookie, which if 0 becomes the next one to start. Without @flags it
 * waits until all that is garbage by then has been reclaimed, in a large heap by a trace.
 */
int shmgc_gc_collect(struct shmgc_gc *gc, u32 flags, u64 *cookie)
{
	u32 requests = flags & (SHMGC_COLLECT_VERIFY | SHMGC_COLLECT_SHUFFLE);
	u64 attempts;
	int err = 0;

	shmgc_gc_lock(gc);
	if (flags ? !(flags & SHMGC_COLLECT_YOUNG) : !shmgc_pace_prefers_trace(gc))
		requests |= SHMGC_CYCLE_FULL | SHMGC_CYCLE_CHOSEN;
	if (!*cookie || *cookie > shmgc_safepoint_cycles(gc))
		*cookie = shmgc_safepoint_cycles(gc) + 1;
	attempts = gc->safepoint->attempts;

	if (shmgc_safepoint_cycles(gc) < *cookie)
		shmgc_safepoint_request(gc, requests);
	while (!err && !has_collected(gc, flags, *cookie) && !shmgc_gc_damaged(gc)) {
		err = shmgc_safepoint_wait(gc, urge_trace(gc, *cookie));
		if (!err && gc->safepoint->attempts != attempts && gc->safepoint->failures &&
		    gc->safepoint->culprit && !has_collected(gc, flags, *cookie))
			err = -EBUSY;
	}
	if (shmgc_gc_damaged(gc))
		err = -EUCLEAN;
	shmgc_gc_unlock(gc);
	return err;
}

int shmgc_gc_reserve(struct shmgc_mutator_thread *thread, u64 bytes)
{
	struct shmgc_gc *gc = thread->mutator->gc;
	bool has_waited = false;
	int err;

	if (READ_ONCE(thread->slot->state) & SHMGC_DEPTH_MASK)
		return -EDEADLK;

	/* It goes round again if others were given some of the room that a cycle found. */
	for (;;) {
		err = shmgc_gate_enter(gc);
		if (err)
			return err;
		err = shmgc_reservation_hold(thread, bytes, has_waited);
		has_waited = err == -EAGAIN;
		if (has_waited)
			err = wait_for_room(gc, thread);
		shmgc_gc_unlock(gc);
		if (err || !has_waited)
			return err;
	}
}
