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
#include "cycle.h"
#include "trace.h"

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

void shmgc_stop_begin(struct shmgc_gc *gc)
{
	lockdep_assert_held(&gc->lock);

	if (shmgc_gc_damaged(gc))
		return;
	WRITE_ONCE(gc->stop.phase, SHMGC_PHASE_STOPPING);
	gc->stop.began = ktime_get_ns();
	gc->stop.kept_waiting = false;
	shmgc_mutator_signal_all(gc);
	/* Pairs with the exchange in enter: the thread sees its poll, or is seen to be inside. */
	smp_mb();
	shmgc_cycle_submit(gc);
}

/* Tells the coordinator that a section may have ended. */
void shmgc_stop_kick(struct shmgc_gc *gc)
{
	lockdep_assert_held(&gc->lock);

	if (gc->stop.phase == SHMGC_PHASE_STOPPING)
		shmgc_collector_kick(gc->cycle->home);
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
	enum shmgc_task_state state = gc->ops->observe(thread, &switches);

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
	enum obstacle worst = gc->stop.zeroing ? OBSTACLE_ACTIVE : OBSTACLE_NONE;
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread) {
		if (shmgc_mutator_in_section(gc, thread, now))
			worst = max(worst, obstacle_of(gc, thread));
	}
	return worst;
}

/* Doubles with each failure, up to a limit that rises as the heap's need does. */
static u64 grace(struct shmgc_gc *gc)
{
	u64 most = 8 * GRACE_NS;

	if (gc->stop.blocked)
		return GRACE_NS;
	if (gc->stop.waiters)
		most = (u64)gc->config.patience_ms * NSEC_PER_MSEC;
	else if (gc->space.used > gc->space.max / 2)
		most = 64 * GRACE_NS;
	return min(most, (u64)GRACE_NS << min(gc->stop.failures, 20U));
}

/* The list is in order of horizons. */
static long count_allowances(struct shmgc_gc *gc, u64 *newest)
{
	struct shmgc_mutator_thread *thread;
	long count = 0;

	*newest = 0;
	list_for_each_entry(thread, &gc->stop.stragglers, straggling) {
		if (thread->section.horizon > *newest) {
			*newest = thread->section.horizon;
			count++;
		}
	}
	gc->stop.renewed &= !!count;
	return count + gc->stop.renewed;
}

/* Gives the section a horizon if it can. Returns false if the one that it has is still good. */
static bool note_straggler(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	struct shmgc_section *section = &thread->section;
	u64 switches = 0;
	enum shmgc_task_state state = gc->ops->observe(thread, &switches);

	if (has_not_run(thread, state, switches))
		return false;

	/* The lock keeps regions from being born between the proof and the horizon. */
	if (state != SHMGC_TASK_RUNNING && !list_empty(&thread->straggling) &&
	    (gc->stop.requests & SHMGC_CYCLE_THOROUGH))
		gc->stop.renewed = true;
	section->horizon = state == SHMGC_TASK_RUNNING ? 0 : gc->space.clock;
	section->switches = switches;
	list_move_tail(&thread->straggling, &gc->stop.stragglers);
	return true;
}

/* @stuck is a client whose mappings could not be revoked, or NULL. */
static void give_up(struct shmgc_gc *gc, const struct shmgc_mutator *stuck, u64 now)
{
	long limit = shmgc_space_limit(gc);
	struct shmgc_stop *stop = &gc->stop;
	struct shmgc_mutator_thread *thread, *culprit = NULL;
	u64 newest;

	gc->space.clock++;
	shmgc_for_each_thread(gc, thread) {
		if (shmgc_mutator_in_section(gc, thread, now) &&
		    (note_straggler(gc, thread) || thread->mutator == stuck))
			shmgc_blame_strike(gc, thread, now, &culprit);
	}
	stop->blocked = shmgc_blame_is_futile(gc, now) || culprit;

	/* An allowance lasts until a cycle completes without its horizon. */
	gc->space.allowances = max(gc->space.allowances, count_allowances(gc, &newest));
	if (shmgc_space_limit(gc) > limit) {
		shmgc_credit_end_waits(gc, 0);
	} else if (stop->blocked) {
		shmgc_blame_fix(gc, culprit);
		shmgc_credit_end_waits(gc, -EBUSY);
	}

	stop->failures++;
	gc->stats.abandoned_stops++;
	shmgc_pace_after_failure(gc);
	shmgc_stop_end(gc, SHMGC_PAUSE_ABANDONED);
}

static void restore_all(struct shmgc_gc *gc)
{
	struct shmgc_mutator *mutator;

	list_for_each_entry(mutator, &gc->mutators, link) {
		if (mutator->revoked)
			gc->ops->restore(mutator);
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
	size_t first = gc->stop.unmapped;
	size_t end = min_t(size_t, first + (UNMAP_BYTES >> gc->region_shift), gc->regions.count);

	mutex_unlock(&gc->lock);
	mutator->revoked = mutator->revoked || gc->ops->revoke(mutator);
	if (mutator->revoked)
		gc->ops->unmap(mutator, shmgc_table_first(&gc->regions, first),
			       shmgc_regions_to_bytes(gc, end - first));
	mutex_lock(&gc->lock);

	/* No region has ever been between the two ends of the slice. */
	gc->stop.unmapped = end < gc->space.low_end ? end : max(end, gc->space.high_start);
	return !mutator->revoked || gc->stop.unmapped == gc->regions.count;
}

/*
 * Takes a step in revoking the stragglers' clients, or all for a remap. Returns true at
 * the end, or at a client that is @stuck. The closed gate keeps the list as it is.
 */
static bool revoke(struct shmgc_gc *gc, struct shmgc_mutator **stuck)
{
	struct shmgc_stop *stop = &gc->stop;
	struct shmgc_mutator *mutator;

	while (stop->revoking != &gc->mutators) {
		mutator = list_entry(stop->revoking, struct shmgc_mutator, link);
		if (!stop->remap && !has_open_section(mutator)) {
			stop->revoking = stop->revoking->next;
			continue;
		}
		if (revoke_part(gc, mutator)) {
			stop->revoking = stop->revoking->next;
			stop->unmapped = 0;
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

	list_for_each_entry(thread, &gc->stop.stragglers, straggling) {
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
		shmgc_mutator_forget_section(thread);
		WRITE_ONCE(thread->slot->cur, 0);
		WRITE_ONCE(thread->slot->end, 0);
	}
}

static void close_gate(struct shmgc_gc *gc, bool remap)
{
	struct shmgc_stop *stop = &gc->stop;

	WRITE_ONCE(stop->phase, SHMGC_PHASE_PAUSED);
	stop->remap = remap;
	stop->revoking = gc->mutators.next;
	stop->unmapped = 0;
}

static void start_cycle(struct shmgc_gc *gc)
{
	struct shmgc_stop *stop = &gc->stop;

	settle_threads(gc);
	gc->space.allowances = count_allowances(gc, &stop->horizon);
	gc->cycle->flags = stop->requests & ~(stop->remap ? 0 : SHMGC_CYCLE_REMAP);
	gc->cycle->number = ++stop->started;
	stop->requests = 0;
	stop->failures = 0;
	shmgc_blame_lift(gc);
}

/* Looks at the threads once. While it is waiting, sets when to look again at the latest. */
enum shmgc_stop_outcome shmgc_stop_step(struct shmgc_gc *gc, u64 *deadline)
{
	u64 now = ktime_get_ns(), waited = now - gc->stop.began;
	struct shmgc_stop *stop = &gc->stop;
	struct shmgc_mutator *stuck = NULL;

	if (stop->phase == SHMGC_PHASE_STOPPING) {
		enum obstacle worst = worst_obstacle(gc, now);

		stop->expired = waited >= (worst == OBSTACLE_ASLEEP ? GRACE_NS : grace(gc));
		if (worst == OBSTACLE_NONE || (worst == OBSTACLE_READY && stop->expired))
			close_gate(gc, (stop->requests & SHMGC_CYCLE_REMAP) && !gc->space.claiming);
	}

	if (stop->phase == SHMGC_PHASE_PAUSED) {
		if (!revoke(gc, &stuck))
			return SHMGC_STOP_WORKING;
		if (!stuck && stragglers_hold_still(gc)) {
			start_cycle(gc);
			return SHMGC_STOP_DONE;
		}
		restore_all(gc);
		/* Packing large objects is given up only after it has been tried. */
		if (stop->expired && stop->remap) {
			close_gate(gc, false);
			return SHMGC_STOP_WORKING;
		}
		/* The straggler that has woken may be waiting at the gate. */
		WRITE_ONCE(stop->phase, SHMGC_PHASE_STOPPING);
		wake_up_all(&gc->wait);
	}

	if (stop->expired) {
		give_up(gc, stuck, now);
		return SHMGC_STOP_GAVE_UP;
	}
	*deadline = waited < GRACE_NS ? stop->began + GRACE_NS : now + GRACE_NS;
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
void shmgc_stop_end(struct shmgc_gc *gc, unsigned int kind)
{
	struct shmgc_stop *stop = &gc->stop;
	u64 now = ktime_get_ns(), pause = now - stop->began;

	gc->pauses[kind][pause_bucket(pause)]++;
	gc->stats.pause_total_ns += pause;
	gc->stats.pause_max_ns = max(gc->stats.pause_max_ns, pause);
	gc->stats.pause_last_ns = pause;
	trace_shmgc_pause(gc->id, kind, pause);

	stop->not_before = now;
	if (stop->kept_waiting || stop->waiters > 1 || kind == SHMGC_PAUSE_ABANDONED)
		stop->not_before += min_t(u64, pause, BREATHER_NS);

	restore_all(gc);
	WRITE_ONCE(stop->phase, SHMGC_PHASE_IDLE);
	shmgc_mutator_signal_all(gc);
	WRITE_ONCE(stop->attempts, stop->attempts + 1);
	wake_up_all(&gc->wait);
}
