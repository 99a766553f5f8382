// SPDX-License-Identifier: GPL-2.0
/*
 * Threads that wait for a cycle. They start the attempts themselves, so nothing
 * is retried on behalf of a thread that has gone. All of it can be restarted
 * after a signal.
 */
#include "gc/driver/coordinator.h"
#include "gc/heap/space.h"
#include "gc/mutator/blame.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/reservation.h"
#include "gc/mutator/safepoint.h"

static int wait_for_attempt(struct shmgc_gc *gc, long timeout)
{
	u64 attempts = gc->safepoint->attempts;

	mutex_unlock(&gc->lock);
	timeout = wait_event_interruptible_timeout(gc->wait,
						   READ_ONCE(gc->safepoint->attempts) != attempts,
						   timeout);
	mutex_lock(&gc->lock);
	return timeout < 0 ? timeout : 0;
}

/* Asks for a cycle, and waits until an attempt has ended or it is time to start one. */
static int request_cycle(struct shmgc_gc *gc, u32 requests)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;
	long timeout = MAX_SCHEDULE_TIMEOUT;
	u64 now = ktime_get_ns();
	int err;

	if (safepoint->state != SHMGC_SAFEPOINT_PAUSED)
		safepoint->requests |= requests;
	if (safepoint->state == SHMGC_SAFEPOINT_IDLE && now >= safepoint->not_before)
		shmgc_coordinator_start(gc);
	else if (safepoint->state == SHMGC_SAFEPOINT_IDLE)
		timeout = nsecs_to_jiffies(safepoint->not_before - now) + 1;

	safepoint->waiters++;
	err = wait_for_attempt(gc, timeout);
	safepoint->waiters--;
	return err;
}

static int wait_for_room(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	int err = 0;

	while (!err && thread->alloc.starved && !shmgc_gc_damaged(gc))
		err = request_cycle(gc, SHMGC_CYCLE_FULL | SHMGC_CYCLE_THOROUGH);
	return err;
}

/*
 * Whether a straggler that has left should see a cycle before it enters again. If
 * the heap lives on its allowance, its next horizon would freeze that garbage too.
 */
static bool is_owed_a_cycle(const struct shmgc_gc *gc)
{
	const struct shmgc_space *space = gc->space;

	return gc->safepoint->failures ||
	       (space->allowances && space->used > shmgc_space_limit(gc) - space->stall);
}

static int sync_locked(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, bool wait)
{
	struct shmgc_alloc_state *alloc = &thread->alloc;
	struct shmgc_safepoint *safepoint = gc->safepoint;
	bool straggler = !list_empty(&thread->straggling);
	int err = 0;

	if (READ_ONCE(thread->mutator->gone))
		return -ENOTCONN;

	/* A cycle that is running around this thread's section still needs its record. */
	if (safepoint->state != SHMGC_SAFEPOINT_PAUSED)
		shmgc_thread_in_section(thread, ktime_get_ns());
	if (alloc->starved && safepoint->state != SHMGC_SAFEPOINT_PAUSED)
		safepoint->requests |= SHMGC_CYCLE_FULL | SHMGC_CYCLE_THOROUGH;

	if (straggler)
		shmgc_pace_schedule_tick(gc);
	if (safepoint->state != SHMGC_SAFEPOINT_IDLE)
		shmgc_coordinator_kick(gc);
	else if (shmgc_pace_due(gc) ||
		 (alloc->starved && ktime_get_ns() >= safepoint->not_before) ||
		 (straggler && !thread->section.seen && is_owed_a_cycle(gc)))
		shmgc_coordinator_start(gc);

	while (!err && (safepoint->state != SHMGC_SAFEPOINT_IDLE ||
			(alloc->starved && !shmgc_gc_damaged(gc)))) {
		if (!wait)
			return -EAGAIN;
		safepoint->kept_waiting |= !alloc->starved;
		err = alloc->starved ? wait_for_room(gc, thread) :
				       wait_for_attempt(gc, MAX_SCHEDULE_TIMEOUT);
	}
	if (err)
		return err;

	if (alloc->served && alloc->served_at == U64_MAX)
		alloc->served_at = shmgc_slot_sequence(thread->slot);
	thread->must_sync = false;
	shmgc_thread_signal(thread);
	return READ_ONCE(thread->mutator->gone) ? -ENOTCONN : 0;
}

/* The calling thread is outside sections and has seen its poll. */
int shmgc_gc_sync(struct shmgc_mutator_thread *thread, bool wait)
{
	struct shmgc_gc *gc = thread->mutator->gc;
	int err;

	mutex_lock(&gc->lock);
	err = sync_locked(gc, thread, wait);
	mutex_unlock(&gc->lock);
	return err;
}

/* Waits for cycle number @cookie, which if 0 becomes the next one to start. */
int shmgc_gc_collect(struct shmgc_gc *gc, u32 flags, u64 *cookie)
{
	u32 requests = flags & ~SHMGC_COLLECT_YOUNG;
	struct shmgc_safepoint *safepoint = gc->safepoint;
	u64 attempts;
	int err = 0;

	if (!(flags & SHMGC_COLLECT_YOUNG))
		requests |= SHMGC_CYCLE_FULL;

	mutex_lock(&gc->lock);
	if (!*cookie || *cookie > safepoint->started)
		*cookie = safepoint->started + 1;
	attempts = safepoint->attempts;

	if (safepoint->started < *cookie)
		safepoint->requests |= requests;
	while (!err && gc->stats.cycles < *cookie && !shmgc_gc_damaged(gc)) {
		err = request_cycle(gc, 0);
		if (!err && gc->blame->blocked && safepoint->attempts != attempts)
			err = -EBUSY;
	}
	if (shmgc_gc_damaged(gc))
		err = -EUCLEAN;
	mutex_unlock(&gc->lock);
	return err;
}

static int reserve_locked(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions)
{
	struct shmgc_alloc_state *alloc = &thread->alloc;
	long room;
	int err;

	for (;;) {
		err = alloc->reserving ? wait_for_room(gc, thread) : 0;
		if (err)
			return err;
		err = shmgc_reservation_admit(gc, thread);
		if (!err && regions > gc->space->max - gc->space->emergency)
			err = -EFBIG;
		room = shmgc_reservation_room(gc, thread, 0);
		if (err || !regions || room >= regions)
			break;
		if (alloc->reserving && alloc->served && alloc->error) {
			err = alloc->error;
			break;
		}
		alloc->reserving = true;
		alloc->served = false;
		alloc->starved = regions;
	}

	alloc->reserving = false;
	alloc->served = false;
	if (err || !regions) {
		shmgc_reservation_set(gc, thread, 0);
		return err;
	}
	/* Some more if there is room, for the ends of regions that objects do not fit into. */
	shmgc_reservation_set(gc, thread, min(room, regions + regions / 16 + 1));
	alloc->requested = true;
	return 0;
}

int shmgc_gc_reserve(struct shmgc_mutator_thread *thread, u64 bytes)
{
	struct shmgc_gc *gc = thread->mutator->gc;
	int err;

	if (READ_ONCE(thread->slot->state) & SHMGC_DEPTH_MASK)
		return -EDEADLK;
	err = shmgc_gate_enter(gc);
	if (err)
		return err;
	err = reserve_locked(gc, thread, shmgc_bytes_to_regions(gc, bytes));
	shmgc_gate_leave(gc);
	return err;
}
