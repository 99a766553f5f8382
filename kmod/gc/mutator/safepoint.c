// SPDX-License-Identifier: GPL-2.0
/*
 * An attempt sets every poll, and waits for the threads that are in sections: the holdouts.
 * It goes on for as long as they are getting fewer, and is given up once none has left for
 * a grace period. That is short while the heap has room, and the heap's patience when
 * somebody is waiting for the cycle. A holdout that outlasts the patience is the culprit.
 *
 * A thread that has a horizon (section.h) need not be waited for. The attempt closes the
 * gate, takes its client's mappings away and makes sure that it has still not run. The cycle
 * then runs with the regions up to the horizon frozen. tests/models/stop.pml checks this.
 */
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/exhaustion.h"
#include "gc/mutator/safepoint.h"

#define GRACE_NS SHMGC_SAFEPOINT_LOOK_NS
#define GRACE_ROOMY_NS (8 * NSEC_PER_MSEC)
#define GRACE_HALF_FULL_NS (64 * NSEC_PER_MSEC)

/* Those whom a pause has held up get as long again before the next, but no more than this. */
#define REST_NS (10 * NSEC_PER_MSEC)

/* Or this many times the pause, if the cycle has left the heap full. */
#define REST_WHEN_FULL 4

/* A latecomer may have no CPU for other reasons, so tracers give way for no longer than this. */
#define GIVE_WAY_NS (500 * NSEC_PER_USEC)

/**
 * struct look - what one look at all threads has found
 * @holdouts: threads that a cycle cannot run around at once
 * @runnable: those of them that are not asleep
 * @preempted: those of these that are off their CPUs
 * @passable: those of these that a cycle can run around once the grace period is over
 * @oldest: the thread that has been a holdout the longest, or NULL
 */
struct look {
	unsigned int holdouts;
	unsigned int runnable;
	unsigned int preempted;
	unsigned int passable;
	struct shmgc_mutator_thread *oldest;
};

static u64 count_held_up(const struct shmgc_gc *gc)
{
	return gc->gate->turned_away + gc->safepoint->bystanders;
}

void shmgc_safepoint_request(struct shmgc_gc *gc, u32 requests)
{
	shmgc_assert_locked(gc);
	gc->safepoint->requests |= requests;
}

/* To STOPPING: asks every thread to stay outside sections. */
static void start_stopping(struct shmgc_gc *gc, u64 now)
{
	gc->safepoint->state = SHMGC_SAFEPOINT_STOPPING;
	gc->safepoint->attempt = (struct shmgc_attempt){
		.began = now,
		.fewest = UINT_MAX,
		.held_up = count_held_up(gc),
	};
	shmgc_mutators_poll(gc, true);
	/* Pairs with the exchange in enter: the thread sees its poll, or is seen to be inside. */
	smp_mb();
}

/* From IDLE. */
void shmgc_safepoint_begin(struct shmgc_gc *gc, u64 now)
{
	shmgc_assert_locked(gc);

	if (!shmgc_revoke_has_sleepers(gc))
		return start_stopping(gc, now);
	gc->safepoint->state = SHMGC_SAFEPOINT_UNMAPPING;
	shmgc_revoke_begin(gc, &gc->safepoint->attempt.revocation, SHMGC_REVOKE_SLEEPERS);
	shmgc_pace_defer_cycle(gc, true);
}

static void step_unmapping(struct shmgc_gc *gc, u64 now)
{
	if (shmgc_revoke_step(gc, &gc->safepoint->attempt.revocation) == SHMGC_REVOKE_MORE)
		return;
	shmgc_pace_defer_cycle(gc, false);
	start_stopping(gc, now);
	/* It has been open all along, but shmgc_safepoint_enter_to_detach() waits for this. */
	shmgc_gate_open(gc);
}

/* Enters the gate, at a time when no step is using the client's mappings or its link. */
void shmgc_safepoint_enter_to_detach(struct shmgc_mutator *mutator)
{
	struct shmgc_gc *gc = mutator->gc;
	u64 openings;

	shmgc_gate_enter_nofail(gc);
	while (gc->safepoint->state == SHMGC_SAFEPOINT_UNMAPPING &&
	       gc->safepoint->attempt.revocation.client == &mutator->link) {
		openings = gc->gate->openings;
		shmgc_gate_leave(gc);
		wait_event(gc->wait, READ_ONCE(gc->gate->openings) != openings);
		shmgc_gate_enter_nofail(gc);
	}
}

/*
 * Whether the section's horizon is worth collecting under. One from this same attempt would
 * freeze everything. And a thread that is out of room needs what a short sleep keeps frozen.
 */
static bool has_useful_horizon(const struct shmgc_gc *gc, const struct shmgc_section *section)
{
	return section->state >= SHMGC_SECTION_PARKED && !gc->reservations->waiting &&
	       section->parked_at < gc->safepoint->attempt.began;
}

/* Returns whether the thread is a holdout, and adds it to @look if so. */
static bool look_at(struct shmgc_mutator_thread *thread, u64 now, struct look *look)
{
	const struct shmgc_section *section = &thread->section;
	enum shmgc_task_state task;
	bool passable;

	if (!shmgc_section_look(thread, now))
		return false;
	task = shmgc_section_observe(thread, now);
	passable = has_useful_horizon(thread->mutator->gc, section);

	if (task == SHMGC_TASK_GONE || (task == SHMGC_TASK_ASLEEP && passable) ||
	    (task != SHMGC_TASK_READY && section->state == SHMGC_SECTION_STALLED))
		return false;
	look->holdouts++;
	look->runnable += task != SHMGC_TASK_ASLEEP;
	look->preempted += task == SHMGC_TASK_READY || task == SHMGC_TASK_BLOCKED;
	look->passable += passable;
	return true;
}

static struct look look_at_all(struct shmgc_gc *gc, u64 now)
{
	struct shmgc_attempt *attempt = &gc->safepoint->attempt;
	struct shmgc_mutator_thread *thread;
	struct look look = {};

	shmgc_for_each_thread(gc, thread) {
		if (!look_at(thread, now, &look)) {
			thread->holding_since = 0;
			continue;
		}
		thread->holding_since = thread->holding_since ?: now;
		if (!look.oldest || thread->holding_since < look.oldest->holding_since)
			look.oldest = thread;
	}

	attempt->holdouts = look.holdouts;
	/* Only a new low counts, so a thread cannot prolong the attempt by coming and going. */
	if (look.holdouts < attempt->fewest) {
		attempt->fewest = look.holdouts;
		attempt->progressed = now;
	}
	return look;
}

static bool is_urgent(const struct shmgc_gc *gc)
{
	return gc->safepoint->waiters || gc->reservations->waiting;
}

static bool culprit_holds_out(const struct shmgc_gc *gc)
{
	return gc->safepoint->culprit && gc->safepoint->culprit->holding_since;
}

/* How long the attempt goes on after a holdout has last left. */
static u64 grace(const struct shmgc_gc *gc, const struct look *look)
{
	u64 most = GRACE_ROOMY_NS;

	if (culprit_holds_out(gc))
		return GRACE_NS;
	if (is_urgent(gc))
		most = shmgc_gc_patience(gc);
	else if (shmgc_space_used(gc) > gc->space->max / 2)
		most = GRACE_HALF_FULL_NS;

	/* A preempted thread needs its turn on a CPU, which the others' polls are making free. */
	if (gc->reservations->waiting || look->preempted || (is_urgent(gc) && look->runnable))
		return most;
	return min(most, (u64)GRACE_NS << min(gc->safepoint->failures, 20U));
}

static bool has_expired(const struct shmgc_gc *gc, const struct look *look, u64 now)
{
	return now - gc->safepoint->attempt.progressed >= grace(gc, look);
}

/* Tracers get as long as they have given way, or frequent pauses would keep them from working. */
static void await_latecomers(struct shmgc_safepoint *safepoint, u64 now)
{
	struct shmgc_latecomers *late = &safepoint->latecomers;

	if (late->attempt == safepoint->attempts &&
	    safepoint->attempt.began >= late->awaited_until + GIVE_WAY_NS)
		WRITE_ONCE(late->awaited_until, now + GIVE_WAY_NS);
}

/* To IDLE: lets everyone go on, and records the pause. Waiters rest for up to @rest. */
static void end_attempt(struct shmgc_gc *gc, unsigned int kind, u64 now, u64 rest)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;

	shmgc_pace_record_pause(gc, kind, now - safepoint->attempt.began);
	shmgc_pace_record_crowd(gc, count_held_up(gc) - safepoint->attempt.held_up);
	if (kind != SHMGC_PAUSE_ABANDONED && safepoint->waiters <= 1 &&
	    safepoint->attempt.held_up == count_held_up(gc))
		rest = 0;
	shmgc_pace_rest_until(gc, now + rest);

	shmgc_revoke_undo(gc);
	safepoint->state = SHMGC_SAFEPOINT_IDLE;
	shmgc_mutators_poll(gc, false);
	shmgc_count(safepoint->attempts, 1);
	await_latecomers(safepoint, now);
	shmgc_gate_open(gc);
}

static u64 usual_rest(const struct shmgc_gc *gc, u64 now)
{
	return min_t(u64, now - gc->safepoint->attempt.began, REST_NS);
}

/* STOPPING to IDLE. If the waiters' patience is at an end, they fail because of @suspect. */
static void give_up(struct shmgc_gc *gc, struct shmgc_mutator_thread *suspect, u64 now)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;
	struct shmgc_mutator_thread *thread;

	if (!culprit_holds_out(gc))
		safepoint->culprit = now - safepoint->attempt.progressed >= shmgc_gc_patience(gc) ?
					     suspect :
					     NULL;
	if (safepoint->culprit)
		shmgc_reservations_end_waits(gc, -EBUSY);

	shmgc_for_each_thread(gc, thread) {
		thread->holding_since = 0;
		if (shmgc_section_is_open(&thread->section))
			shmgc_section_straggle(thread);
	}
	safepoint->failures++;
	gc->stats.abandoned_stops++;
	shmgc_pace_after_failure(gc, safepoint->failures, shmgc_reservation_room(gc, NULL, 0));
	end_attempt(gc, SHMGC_PAUSE_ABANDONED, now, usual_rest(gc, now));
}

/* Raises the limit for stalled sections. Returns true if that has ended anybody's wait. */
static bool raise_limit(struct shmgc_gc *gc)
{
	long allowance = shmgc_stragglers_sum(gc).allowance;

	/* An allowance lasts until a cycle starts without its section. */
	if (allowance <= gc->space->allowance)
		return false;
	shmgc_space_allow(gc, allowance);
	shmgc_exhaustion_forget(gc);
	if (!gc->reservations->waiting)
		return false;
	shmgc_reservations_end_waits(gc, 0);
	return true;
}

static void start_revoking(struct shmgc_gc *gc, enum shmgc_safepoint_state state)
{
	gc->safepoint->state = state;
	shmgc_gate_close(gc);
	shmgc_revoke_begin(gc, &gc->safepoint->attempt.revocation,
			   state == SHMGC_SAFEPOINT_REVOKING_ALL ? SHMGC_REVOKE_ALL :
								   SHMGC_REVOKE_SECTIONS);
}

/* Where memory is tied to addresses, one that is still being decommitted must not be filled. */
static bool may_remap(struct shmgc_gc *gc)
{
	return !gc->space->claims && !(gc->host.ops->exchange && mutex_is_locked(&gc->grow_lock));
}

static void step_stopping(struct shmgc_gc *gc, u64 now)
{
	bool remap = (gc->safepoint->requests & SHMGC_CYCLE_REMAP) && may_remap(gc);
	struct look look = look_at_all(gc, now);
	bool expired = has_expired(gc, &look, now);

	if (raise_limit(gc))
		give_up(gc, NULL, now);
	else if (!gc->mutators->clearing && look.holdouts == (expired ? look.passable : 0))
		start_revoking(gc, remap ? SHMGC_SAFEPOINT_REVOKING_ALL : SHMGC_SAFEPOINT_REVOKING);
	else if (expired)
		give_up(gc, look.oldest, now);
}

/* Once revoked, a thread that has still not run cannot touch the heap before the cycle ends. */
static struct shmgc_mutator_thread *find_woken(struct shmgc_gc *gc, u64 now)
{
	struct shmgc_mutator_thread *thread;
	u64 horizon;

	shmgc_for_each_thread(gc, thread) {
		if (!shmgc_section_is_open(&thread->section))
			continue;
		horizon = thread->section.horizon;
		if (shmgc_section_observe(thread, now) == SHMGC_TASK_RUNNING ||
		    thread->section.horizon != horizon)
			return thread;
	}
	return NULL;
}

/* A thread of the client that could not be revoked whose section is open, or NULL. */
static struct shmgc_mutator_thread *find_stuck(struct shmgc_gc *gc)
{
	struct list_head *link = gc->safepoint->attempt.revocation.client;
	struct shmgc_mutator_thread *thread;

	list_for_each_entry(thread, &list_entry(link, struct shmgc_mutator, link)->threads, link) {
		if (shmgc_section_is_open(&thread->section))
			return thread;
	}
	return NULL;
}

/* To COLLECTING. Returns the cycle's flags. */
static u32 start_cycle(struct shmgc_gc *gc)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;
	struct shmgc_mutator_thread *thread;
	u32 flags = safepoint->requests;
	struct shmgc_straggler_sum sum;

	/* Only a straggler keeps its buffer, since it has to go on where it was. */
	shmgc_for_each_thread(gc, thread) {
		thread->holding_since = 0;
		if (shmgc_section_is_open(&thread->section))
			shmgc_section_straggle(thread);
		else
			shmgc_thread_drop_buffer(thread);
	}
	sum = shmgc_stragglers_sum(gc);
	shmgc_space_allow(gc, sum.allowance);
	shmgc_space_freeze(gc, sum.horizon);

	if (safepoint->state != SHMGC_SAFEPOINT_REVOKING_ALL)
		flags &= ~SHMGC_CYCLE_REMAP;
	safepoint->state = SHMGC_SAFEPOINT_COLLECTING;
	safepoint->requests = 0;
	safepoint->failures = 0;
	safepoint->culprit = NULL;
	return flags;
}

static void step_revoking(struct shmgc_gc *gc, u64 now, u32 *flags)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;
	bool all = safepoint->state == SHMGC_SAFEPOINT_REVOKING_ALL;
	struct shmgc_mutator_thread *obstacle;
	bool expired;

	switch (shmgc_revoke_step(gc, &safepoint->attempt.revocation)) {
	case SHMGC_REVOKE_MORE:
		return;
	case SHMGC_REVOKE_DONE:
		obstacle = find_woken(gc, now);
		if (!obstacle) {
			*flags |= start_cycle(gc);
			return;
		}
		break;
	default:
		obstacle = find_stuck(gc);
	}

	shmgc_revoke_undo(gc);
	expired = has_expired(gc, &(struct look){}, now);
	/* Packing large objects is given up only after it has been tried. */
	if (expired && all) {
		start_revoking(gc, SHMGC_SAFEPOINT_REVOKING);
		return;
	}
	/* A thread that has woken may be waiting at the gate. */
	safepoint->state = SHMGC_SAFEPOINT_STOPPING;
	shmgc_gate_open(gc);
	if (expired)
		give_up(gc, obstacle, now);
}

/**
 * shmgc_safepoint_step() - takes the attempt a bounded step further
 * @gc: the heap
 * @now: the time
 * @flags: zero when the attempt begins, and kept between its steps. It ends up as what the
 *	cycle has to be.
 *
 * Return: the new state. While that is STOPPING, the next step is due after
 * SHMGC_SAFEPOINT_LOOK_NS, or when the last holdout has reported back. While it is unmapping,
 * shmgc_revoke_unlocked() has to come before the next step.
 */
enum shmgc_safepoint_state shmgc_safepoint_step(struct shmgc_gc *gc, u64 now, u32 *flags)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;

	shmgc_assert_locked(gc);

	if (safepoint->state == SHMGC_SAFEPOINT_UNMAPPING)
		step_unmapping(gc, now);
	if (safepoint->state == SHMGC_SAFEPOINT_STOPPING) {
		step_stopping(gc, now);
		/* This look has judged the stragglers for the threads that are waiting now. */
		*flags = gc->reservations->waiting ? SHMGC_CYCLE_FULL | SHMGC_CYCLE_THOROUGH : 0;
	}
	if (shmgc_safepoint_is_revoking(gc))
		step_revoking(gc, now, flags);
	return safepoint->state;
}

/* COLLECTING to IDLE, after a cycle with @flags. Shares out the room that it has found. */
void shmgc_safepoint_end_cycle(struct shmgc_gc *gc, u32 flags, u64 now)
{
	u64 pause = now - gc->safepoint->attempt.began;
	int error = 0;

	shmgc_reservations_after_cycle(gc);
	if (flags & SHMGC_CYCLE_THOROUGH) {
		shmgc_exhaustion_measure(gc, pause);
		error = shmgc_reservations_grant(gc, flags & SHMGC_CYCLE_REMAP);
	} else {
		shmgc_exhaustion_forget(gc);
	}
	if (error == -EBUSY)
		gc->safepoint->culprit = shmgc_stragglers_oldest(gc);

	end_attempt(gc, flags & SHMGC_CYCLE_FULL ? SHMGC_PAUSE_FULL : SHMGC_PAUSE_YOUNG, now,
		    error ? REST_WHEN_FULL * pause : usual_rest(gc, now));
}

/* The thread's section is over. Returns true if the coordinator should look again now. */
static bool release(struct shmgc_mutator_thread *thread)
{
	struct shmgc_safepoint *safepoint = thread->mutator->gc->safepoint;

	if (safepoint->culprit == thread)
		safepoint->culprit = NULL;
	if (!thread->holding_since)
		return false;
	thread->holding_since = 0;
	return !--safepoint->attempt.holdouts && safepoint->state == SHMGC_SAFEPOINT_STOPPING;
}

/* The thread says that it is outside sections. Returns true if it was the last holdout. */
bool shmgc_safepoint_report(struct shmgc_mutator_thread *thread, u64 now)
{
	/* A cycle that is running around this thread's section still needs its record. */
	if (thread->mutator->gc->gate->closed)
		return false;
	return !shmgc_section_look(thread, now) && release(thread);
}

/* The same for a thread that is leaving the heap, which it may do during a pause. */
bool shmgc_safepoint_dismiss(struct shmgc_mutator_thread *thread)
{
	shmgc_assert_locked(thread->mutator->gc);

	shmgc_section_forget(&thread->section);
	return release(thread);
}

static u64 count_ends(const struct shmgc_gc *gc)
{
	return READ_ONCE(gc->safepoint->attempts) + READ_ONCE(gc->stats.traces) +
	       READ_ONCE(gc->mutators->standstill.ended);
}

static int unlock_and_sleep(struct shmgc_gc *gc, long timeout)
{
	u64 ends = count_ends(gc);

	shmgc_gc_unlock(gc);
	timeout = wait_event_interruptible_timeout(gc->wait, count_ends(gc) != ends, timeout);
	return min(timeout, 0L);
}

/* For a thread that wants a cycle: sleeps until an attempt or a trace ends, or for @timeout. */
int shmgc_safepoint_wait(struct shmgc_gc *gc, long timeout)
{
	int err;

	gc->safepoint->waiters++;
	err = unlock_and_sleep(gc, timeout);
	mutex_lock(&gc->lock);
	gc->safepoint->waiters--;
	return err;
}

/* For a thread that only wants to enter. A crowd of them wakes without queueing for the lock. */
int shmgc_safepoint_stand_by_and_unlock(struct shmgc_gc *gc)
{
	struct shmgc_latecomers *late = &gc->safepoint->latecomers;
	u64 attempt = gc->safepoint->attempts + 1;
	int err;

	gc->safepoint->bystanders++;
	if (late->attempt != attempt) {
		WRITE_ONCE(late->attempt, attempt);
		atomic_set(&late->count, 0);
	}
	atomic_inc(&late->count);
	err = unlock_and_sleep(gc, MAX_SCHEDULE_TIMEOUT);
	if (READ_ONCE(late->attempt) == attempt)
		atomic_dec(&late->count);
	return err;
}
