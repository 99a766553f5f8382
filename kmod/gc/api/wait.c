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

/* Starts an attempt if it may, and waits until one has ended or it is time to start one. */
static int wait_for_attempt(struct shmgc_gc *gc)
{
	u64 now = ktime_get_ns(), rest_until = gc->pace->rest_until;
	long timeout = MAX_SCHEDULE_TIMEOUT;

	if (shmgc_safepoint_is_idle(gc) && now >= rest_until)
		shmgc_coordinator_start(gc);
	else if (shmgc_safepoint_is_idle(gc))
		timeout = nsecs_to_jiffies(rest_until - now) + 1;
	return shmgc_safepoint_wait(gc, timeout);
}

static bool must_wait_for_room(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	return shmgc_reservation_is_waiting(&thread->reservation) && !shmgc_gc_damaged(gc);
}

static int wait_for_room(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	int err = 0;

	while (!err && must_wait_for_room(gc, thread))
		err = wait_for_attempt(gc);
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
	if (must_wait_for_room(gc, thread) ? now >= gc->pace->rest_until : shmgc_pace_due(gc))
		shmgc_coordinator_start(gc);
	else if (was_straggling && !shmgc_section_is_open(&thread->section))
		make_up_for_straggler(gc);
}

/* Back-pressure. The thread's poll stays set, so it calls again afterwards. */
static int hold_back_and_unlock(struct shmgc_mutator_thread *thread, u64 delay)
{
	struct shmgc_gc *gc = thread->mutator->gc;

	gc->stats.delayed_ns += delay;
	mutex_unlock(&gc->lock);
	wait_event_interruptible_hrtimeout(gc->wait, shmgc_mutator_is_gone(thread->mutator), delay);
	return 0;
}

/*
 * The calling thread is outside sections and has seen its poll. After a wait its poll
 * may be set again, for the next attempt.
 */
int shmgc_gc_sync(struct shmgc_mutator_thread *thread, bool wait)
{
	struct shmgc_gc *gc = thread->mutator->gc;
	int err = -ENOTCONN;
	s64 delay;

	mutex_lock(&gc->lock);
	if (thread->mutator->gone)
		goto unlock;
	report(gc, thread);

	err = -EAGAIN;
	delay = shmgc_safepoint_is_idle(gc) ? thread->buffers.not_before - ktime_get_ns() : 0;
	if ((delay > 0 || must_wait_for_room(gc, thread)) && !wait)
		goto unlock;
	if (delay > 0)
		return hold_back_and_unlock(thread, delay);
	err = wait_for_room(gc, thread);
	if (err)
		goto unlock;

	shmgc_thread_set_must_sync(thread, false);
	if (thread->mutator->gone)
		err = -ENOTCONN;
	else if (!shmgc_safepoint_is_idle(gc) && wait)
		return shmgc_safepoint_stand_by_and_unlock(gc);
	else if (!shmgc_safepoint_is_idle(gc))
		err = -EAGAIN;
unlock:
	mutex_unlock(&gc->lock);
	return err;
}

/* Waits for cycle number @cookie, which if 0 becomes the next one to start. */
int shmgc_gc_collect(struct shmgc_gc *gc, u32 flags, u64 *cookie)
{
	u32 requests = flags & ~SHMGC_COLLECT_YOUNG;
	u64 attempts;
	int err = 0;

	if (!(flags & SHMGC_COLLECT_YOUNG))
		requests |= SHMGC_CYCLE_FULL;

	mutex_lock(&gc->lock);
	if (!*cookie || *cookie > shmgc_safepoint_cycles(gc))
		*cookie = shmgc_safepoint_cycles(gc) + 1;
	attempts = gc->safepoint->attempts;

	if (shmgc_safepoint_cycles(gc) < *cookie)
		shmgc_safepoint_request(gc, requests);
	while (!err && gc->stats.cycles < *cookie && !shmgc_gc_damaged(gc)) {
		err = wait_for_attempt(gc);
		if (!err && gc->safepoint->attempts != attempts && gc->safepoint->failures &&
		    gc->safepoint->culprit && gc->stats.cycles < *cookie)
			err = -EBUSY;
	}
	if (shmgc_gc_damaged(gc))
		err = -EUCLEAN;
	mutex_unlock(&gc->lock);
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
		mutex_unlock(&gc->lock);
		if (err || !has_waited)
			return err;
	}
}
