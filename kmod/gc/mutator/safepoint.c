// SPDX-License-Identifier: GPL-2.0
/*
 * Getting the threads out of their sections, and running around those that stay.
 *
 * An attempt sets every poll and waits for a grace period. If it fails, each
 * thread that is still inside and off its CPU gets a horizon: as long as it does
 * not run, it can point only into the regions that exist now. A later attempt
 * that finds it has not run takes its client's mappings away, makes sure once
 * more, and collects with those regions frozen.
 */
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/blame.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/reservation.h"
#include "gc/mutator/safepoint.h"
#include "gc/util/trace.h"

#define GRACE_NS NSEC_PER_MSEC

/* The longest that back-to-back cycles leave to those whom the last one held up. */
#define BREATHER_NS (10 * NSEC_PER_MSEC)

/* One step unmaps this much of a client. */
#define UNMAP_BYTES SZ_32M

/* What the open sections mean for an attempt, from least to most in the way. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_READY, /* has a horizon, but may well leave if it gets a CPU */
	OBSTACLE_ASLEEP, /* needs a horizon, and waiting will hardly help */
	OBSTACLE_ACTIVE,
};

void shmgc_safepoint_request(struct shmgc_gc *gc, u32 requests)
{
	shmgc_assert_locked(gc);
	gc->safepoint->requests |= requests;
}

/* Asks every thread to stay outside sections. */
void shmgc_safepoint_begin(struct shmgc_gc *gc)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;

	shmgc_assert_locked(gc);

	safepoint->state = SHMGC_SAFEPOINT_STOPPING;
	safepoint->began = ktime_get_ns();
	safepoint->kept_waiting = false;
	safepoint->turned_away = gc->gate->turned_away;
	shmgc_mutators_poll(gc, true);
	/* Pairs with the exchange in enter: the thread sees its poll, or is seen to be inside. */
	smp_mb();
}

static bool has_not_run(const struct shmgc_mutator_thread *thread, enum shmgc_task_state state,
			u64 switches)
{
	return thread->section.horizon && state != SHMGC_TASK_RUNNING &&
	       switches == thread->section.switches;
}

static enum obstacle obstacle_of(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	u64 switches;
	enum shmgc_task_state state = shmgc_thread_observe(thread, &switches);

	if (state == SHMGC_TASK_GONE)
		return OBSTACLE_NONE;
	if (has_not_run(thread, state, switches))
		return state == SHMGC_TASK_READY ? OBSTACLE_READY : OBSTACLE_NONE;
	if (state == SHMGC_TASK_ASLEEP && !thread->section.strikes)
		return OBSTACLE_ASLEEP;
	return OBSTACLE_ACTIVE;
}

static enum obstacle worst_obstacle(struct shmgc_gc *gc, u64 now)
{
	enum obstacle worst = gc->mutators->clearing ? OBSTACLE_ACTIVE : OBSTACLE_NONE;
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread) {
		if (shmgc_thread_in_section(thread, now))
			worst = max(worst, obstacle_of(gc, thread));
	}
	return worst;
}

/* Doubles with each failure, up to a limit that rises as the heap's need does. */
static u64 grace(struct shmgc_gc *gc)
{
	u64 most = 8 * GRACE_NS;

	if (gc->blame->blocked)
		return GRACE_NS;
	if (gc->safepoint->waiters)
		most = (u64)gc->config.patience_ms * NSEC_PER_MSEC;
	else if (gc->space->used > gc->space->max / 2)
		most = 64 * GRACE_NS;
	return min(most, (u64)GRACE_NS << min(gc->safepoint->failures, 20U));
}

/* The list is in order of horizons. */
static long count_allowances(struct shmgc_gc *gc, u64 *newest)
{
	struct shmgc_mutator_thread *thread;
	long count = 0;

	*newest = 0;
	list_for_each_entry(thread, &gc->mutators->stragglers, straggling) {
		if (thread->section.horizon > *newest) {
			*newest = thread->section.horizon;
			count++;
		}
	}
	gc->safepoint->renewed &= !!count;
	return count + gc->safepoint->renewed;
}

/* Gives the section a horizon if it can. Returns false if the one that it has is still good. */
static bool note_straggler(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	struct shmgc_section *section = &thread->section;
	u64 switches = 0;
	enum shmgc_task_state state = shmgc_thread_observe(thread, &switches);

	if (has_not_run(thread, state, switches))
		return false;

	/* The lock keeps regions from being born between the proof and the horizon. */
	if (state != SHMGC_TASK_RUNNING && !list_empty(&thread->straggling) &&
	    (gc->safepoint->requests & SHMGC_CYCLE_THOROUGH))
		gc->safepoint->renewed = true;
	section->horizon = state == SHMGC_TASK_RUNNING ? 0 : gc->space->clock;
	section->switches = switches;
	list_move_tail(&thread->straggling, &gc->mutators->stragglers);
	return true;
}

/* @stuck is a client whose mappings could not be revoked, or NULL. */
static void give_up(struct shmgc_gc *gc, const struct shmgc_mutator *stuck, u64 now)
{
	long limit = shmgc_space_limit(gc);
	struct shmgc_safepoint *safepoint = gc->safepoint;
	struct shmgc_mutator_thread *thread, *culprit = NULL;
	u64 newest;

	shmgc_space_advance_clock(gc);
	shmgc_for_each_thread(gc, thread) {
		if (shmgc_thread_in_section(thread, now) &&
		    (note_straggler(gc, thread) || thread->mutator == stuck))
			shmgc_blame_strike(gc, thread, now, &culprit);
	}
	shmgc_blame_judge(gc, culprit, safepoint->failures,
			  safepoint->waiters ? now - safepoint->began : 0);

	/* An allowance lasts until a cycle completes without its horizon. */
	shmgc_space_allow(gc, max(gc->space->allowances, count_allowances(gc, &newest)));
	if (shmgc_space_limit(gc) > limit) {
		shmgc_reservation_end_waits(gc, 0);
	} else if (gc->blame->blocked) {
		shmgc_blame_fix(gc, culprit);
		shmgc_reservation_end_waits(gc, -EBUSY);
	}

	safepoint->failures++;
	gc->stats.abandoned_stops++;
	shmgc_pace_after_failure(gc, safepoint->failures, shmgc_reservation_room(gc, NULL, 0));
	shmgc_safepoint_end(gc, SHMGC_PAUSE_ABANDONED);
}

static void restore_all(struct shmgc_gc *gc)
{
	struct shmgc_mutator *mutator;

	list_for_each_entry(mutator, &gc->mutators->list, link) {
		if (mutator->revoked)
			mutator->ops->restore(mutator->client);
		mutator->revoked = false;
	}
}

static bool has_open_section(const struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread;

	list_for_each_entry(thread, &mutator->threads, link) {
		if (thread->section.seen)
			return true;
	}
	return false;
}

/* Revokes some more of a client. Returns true when it is done, or cannot be revoked. */
static bool revoke_part(struct shmgc_gc *gc, struct shmgc_mutator *mutator)
{
	size_t first = gc->safepoint->unmapped, end;
	bool more = shmgc_space_next_stretch(gc, &first, &end, UNMAP_BYTES >> gc->region_shift);

	mutex_unlock(&gc->lock);
	mutator->revoked = mutator->revoked || mutator->ops->revoke(mutator->client);
	if (mutator->revoked && more)
		mutator->ops->unmap(mutator->client, shmgc_table_first(&gc->regions, first),
				    shmgc_regions_to_bytes(gc, end - first));
	mutex_lock(&gc->lock);

	gc->safepoint->unmapped = end;
	return !mutator->revoked || !more;
}

/*
 * Takes a step in revoking the stragglers' clients, or all for a remap. Returns true at
 * the end, or at a client that is @stuck. The closed gate keeps the list as it is.
 */
static bool revoke(struct shmgc_gc *gc, struct shmgc_mutator **stuck)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;
	struct shmgc_mutator *mutator;

	while (safepoint->revoking != &gc->mutators->list) {
		mutator = list_entry(safepoint->revoking, struct shmgc_mutator, link);
		if (!safepoint->remap && !has_open_section(mutator)) {
			safepoint->revoking = safepoint->revoking->next;
			continue;
		}
		if (revoke_part(gc, mutator)) {
			safepoint->revoking = safepoint->revoking->next;
			safepoint->unmapped = 0;
		}
		*stuck = mutator->revoked ? NULL : mutator;
		return *stuck;
	}
	return true;
}

/* Once revoked, a straggler that has still not run cannot touch the heap before the end. */
static bool stragglers_hold_still(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread;

	list_for_each_entry(thread, &gc->mutators->stragglers, straggling) {
		if (obstacle_of(gc, thread) > OBSTACLE_READY)
			return false;
	}
	return true;
}

/* Only a straggler keeps its buffer, and only if it can go on where it was. */
static void settle_threads(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread) {
		thread->section.strikes = 0;
		if (thread->section.horizon)
			continue;
		shmgc_thread_forget_section(thread);
		shmgc_thread_drop_buffer(thread);
	}
}

static void close_gate(struct shmgc_gc *gc, bool remap)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;

	safepoint->state = SHMGC_SAFEPOINT_PAUSED;
	shmgc_gate_close(gc);
	safepoint->remap = remap;
	safepoint->revoking = gc->mutators->list.next;
	safepoint->unmapped = 0;
}

static void start_cycle(struct shmgc_gc *gc)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;
	u64 horizon;

	settle_threads(gc);
	shmgc_space_allow(gc, count_allowances(gc, &horizon));
	shmgc_space_freeze(gc, horizon);
	safepoint->granted = safepoint->requests & ~(safepoint->remap ? 0 : SHMGC_CYCLE_REMAP);
	safepoint->started++;
	safepoint->requests = 0;
	safepoint->failures = 0;
	shmgc_blame_lift(gc);
}

/* Looks at the threads once. While it is waiting, sets when to look again at the latest. */
enum shmgc_safepoint_outcome shmgc_safepoint_step(struct shmgc_gc *gc, u64 *deadline)
{
	u64 now = ktime_get_ns(), waited = now - gc->safepoint->began;
	struct shmgc_safepoint *safepoint = gc->safepoint;
	struct shmgc_mutator *stuck = NULL;

	if (safepoint->state == SHMGC_SAFEPOINT_STOPPING) {
		bool remap = (safepoint->requests & SHMGC_CYCLE_REMAP) && !gc->space->claiming;
		enum obstacle worst = worst_obstacle(gc, now);

		safepoint->expired = waited >= (worst == OBSTACLE_ASLEEP ? GRACE_NS : grace(gc));
		if (worst == OBSTACLE_NONE || (worst == OBSTACLE_READY && safepoint->expired))
			close_gate(gc, remap);
	}

	if (safepoint->state == SHMGC_SAFEPOINT_PAUSED) {
		if (!revoke(gc, &stuck))
			return SHMGC_STOP_WORKING;
		if (!stuck && stragglers_hold_still(gc)) {
			start_cycle(gc);
			return SHMGC_STOP_DONE;
		}
		restore_all(gc);
		/* Packing large objects is given up only after it has been tried. */
		if (safepoint->expired && safepoint->remap) {
			close_gate(gc, false);
			return SHMGC_STOP_WORKING;
		}
		/* The straggler that has woken may be waiting at the gate. */
		safepoint->state = SHMGC_SAFEPOINT_STOPPING;
		shmgc_gate_open(gc);
	}

	if (safepoint->expired) {
		give_up(gc, stuck, now);
		return SHMGC_STOP_GAVE_UP;
	}
	*deadline = waited < GRACE_NS ? safepoint->began + GRACE_NS : now + GRACE_NS;
	return SHMGC_STOP_WAITING;
}

static unsigned int pause_bucket(u64 ns)
{
	u64 us = ns / NSEC_PER_USEC;
	unsigned int octave;

	if (us < 4)
		return us;
	octave = fls64(us) - 3;
	return min_t(u64, 4 * octave + (us >> octave), SHMGC_PAUSE_BUCKETS - 1);
}

/* Lets everyone go on, and records the pause. */
void shmgc_safepoint_end(struct shmgc_gc *gc, unsigned int kind)
{
	struct shmgc_safepoint *safepoint = gc->safepoint;
	u64 now = ktime_get_ns(), pause = now - safepoint->began;

	safepoint->pauses[kind][pause_bucket(pause)]++;
	gc->stats.pause_total_ns += pause;
	gc->stats.pause_max_ns = max(gc->stats.pause_max_ns, pause);
	gc->stats.pause_last_ns = pause;
	trace_shmgc_pause(gc->host.id, kind, pause);

	safepoint->not_before = now;
	if (safepoint->kept_waiting || safepoint->turned_away != gc->gate->turned_away ||
	    safepoint->waiters > 1 || kind == SHMGC_PAUSE_ABANDONED)
		safepoint->not_before += min_t(u64, pause, BREATHER_NS);

	restore_all(gc);
	safepoint->state = SHMGC_SAFEPOINT_IDLE;
	shmgc_mutators_poll(gc, false);
	WRITE_ONCE(safepoint->attempts, safepoint->attempts + 1);
	shmgc_gate_open(gc);
}
