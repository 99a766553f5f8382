// SPDX-License-Identifier: GPL-2.0
/*
 * Threads that wait for a cycle. They start the attempts themselves, so nothing
 * is retried on behalf of a thread that has gone. All of it can be restarted
 * after a signal.
 */
#include "space.h"

static int wait_for_attempt(struct shmgc_gc *gc, long timeout)
{
	u64 attempts = gc->stop.attempts;

	mutex_unlock(&gc->lock);
	timeout = wait_event_interruptible_timeout(gc->wait,
						   READ_ONCE(gc->stop.attempts) != attempts,
						   timeout);
	mutex_lock(&gc->lock);
	return timeout < 0 ? timeout : 0;
}

/* Asks for a cycle, and waits until an attempt has ended or it is time to start one. */
static int press(struct shmgc_gc *gc, u32 requests)
{
	struct shmgc_stop *stop = &gc->stop;
	long timeout = MAX_SCHEDULE_TIMEOUT;
	u64 now = ktime_get_ns();
	int err;

	if (stop->phase != SHMGC_PHASE_PAUSED)
		stop->requests |= requests;
	if (stop->phase == SHMGC_PHASE_IDLE && now >= stop->not_before)
		shmgc_stop_begin(gc);
	else if (stop->phase == SHMGC_PHASE_IDLE)
		timeout = nsecs_to_jiffies(stop->not_before - now) + 1;

	stop->waiters++;
	err = wait_for_attempt(gc, timeout);
	stop->waiters--;
	return err;
}

static int feed(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	int err = 0;

	while (!err && thread->appetite.starved && !shmgc_gc_damaged(gc))
		err = press(gc, SHMGC_CYCLE_FULL | SHMGC_CYCLE_THOROUGH);
	return err;
}

/*
 * Whether a straggler that has left should see a cycle before it enters again. If
 * the heap lives on its allowance, its next horizon would freeze that garbage too.
 */
static bool is_owed_a_cycle(const struct shmgc_gc *gc)
{
	const struct shmgc_space *space = &gc->space;

	return gc->stop.failures ||
	       (space->allowances && space->used > shmgc_space_limit(gc) - space->stall);
}

static int sync_locked(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, bool wait)
{
	struct shmgc_appetite *appetite = &thread->appetite;
	struct shmgc_stop *stop = &gc->stop;
	bool straggler = !list_empty(&thread->straggling);
	int err = 0;

	if (READ_ONCE(thread->mutator->gone))
		return -ENOTCONN;

	/* A cycle that is running around this thread's section still needs its record. */
	if (stop->phase != SHMGC_PHASE_PAUSED)
		shmgc_mutator_in_section(gc, thread, ktime_get_ns());
	if (appetite->starved && stop->phase != SHMGC_PHASE_PAUSED)
		stop->requests |= SHMGC_CYCLE_FULL | SHMGC_CYCLE_THOROUGH;

	if (straggler)
		gc->ops->stirred(gc);
	if (stop->phase != SHMGC_PHASE_IDLE)
		shmgc_stop_kick(gc);
	else if (shmgc_pace_due(gc) || (appetite->starved && ktime_get_ns() >= stop->not_before) ||
		 (straggler && !thread->section.seen && is_owed_a_cycle(gc)))
		shmgc_stop_begin(gc);

	while (!err &&
	       (stop->phase != SHMGC_PHASE_IDLE || (appetite->starved && !shmgc_gc_damaged(gc)))) {
		if (!wait)
			return -EAGAIN;
		stop->kept_waiting |= !appetite->starved;
		err = appetite->starved ? feed(gc, thread) :
					  wait_for_attempt(gc, MAX_SCHEDULE_TIMEOUT);
	}
	if (err)
		return err;

	if (appetite->served && appetite->served_at == U64_MAX)
		appetite->served_at = shmgc_slot_sequence(thread->slot);
	thread->nudged = false;
	shmgc_mutator_signal(gc, thread);
	return READ_ONCE(thread->mutator->gone) ? -ENOTCONN : 0;
}

/* The calling thread is outside sections and has seen its poll. */
int shmgc_gc_sync(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, bool wait)
{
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
	struct shmgc_stop *stop = &gc->stop;
	u64 attempts;
	int err = 0;

	if (!(flags & SHMGC_COLLECT_YOUNG))
		requests |= SHMGC_CYCLE_FULL;

	mutex_lock(&gc->lock);
	if (!*cookie || *cookie > stop->started)
		*cookie = stop->started + 1;
	attempts = stop->attempts;

	if (stop->started < *cookie)
		stop->requests |= requests;
	while (!err && gc->stats.cycles < *cookie && !shmgc_gc_damaged(gc)) {
		err = press(gc, 0);
		if (!err && stop->blocked && stop->attempts != attempts)
			err = -EBUSY;
	}
	if (shmgc_gc_damaged(gc))
		err = -EUCLEAN;
	mutex_unlock(&gc->lock);
	return err;
}

static int reserve_locked(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions)
{
	struct shmgc_appetite *appetite = &thread->appetite;
	long room;
	int err;

	for (;;) {
		err = appetite->reserving ? feed(gc, thread) : 0;
		if (err)
			return err;
		err = shmgc_credit_admit(gc, thread);
		if (!err && regions > gc->space.max - gc->space.reserve)
			err = -EFBIG;
		room = shmgc_space_room(gc, thread, 0);
		if (err || !regions || room >= regions)
			break;
		if (appetite->reserving && appetite->served && appetite->verdict) {
			err = appetite->verdict;
			break;
		}
		appetite->reserving = true;
		appetite->served = false;
		appetite->starved = regions;
	}

	appetite->reserving = false;
	appetite->served = false;
	if (err || !regions) {
		shmgc_credit_set(gc, thread, 0);
		return err;
	}
	/* Some more if there is room, for the ends of regions that objects do not fit into. */
	shmgc_credit_set(gc, thread, min(room, regions + regions / 16 + 1));
	appetite->reserved = true;
	return 0;
}

int shmgc_gc_reserve(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 bytes)
{
	int err = shmgc_gate_enter(gc);

	if (err)
		return err;
	err = reserve_locked(gc, thread, shmgc_bytes_to_regions(gc, bytes));
	shmgc_gate_leave(gc);
	return err;
}
