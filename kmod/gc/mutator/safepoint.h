/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Getting a heap's threads out of their sections, and running around those that cannot leave.
 * docs/design.md has a diagram of the states. All of it needs the GC lock.
 */
#ifndef _SHMGC_GC_SAFEPOINT_H
#define _SHMGC_GC_SAFEPOINT_H

#include "gc/mutator/mutator.h"
#include "gc/mutator/revoke.h"

enum shmgc_safepoint_state {
	SHMGC_SAFEPOINT_IDLE,
	SHMGC_SAFEPOINT_UNMAPPING, /* sleepers lose their pages, while the others still run */
	SHMGC_SAFEPOINT_STOPPING, /* threads may not enter sections */
	/* From here on the gate is closed. */
	SHMGC_SAFEPOINT_REVOKING_ALL, /* every client loses its mappings, for SHMGC_CYCLE_REMAP */
	SHMGC_SAFEPOINT_REVOKING, /* only the stragglers' clients do */
	SHMGC_SAFEPOINT_COLLECTING,
};

/* The longest time between two looks at the holdouts. */
#define SHMGC_SAFEPOINT_LOOK_NS NSEC_PER_MSEC

/* What a cycle has to be, besides SHMGC_COLLECT_VERIFY and _SHUFFLE. */
#define SHMGC_CYCLE_FULL BIT(8)
#define SHMGC_CYCLE_THOROUGH BIT(9) /* leaves no gaps, because someone is out of room */
#define SHMGC_CYCLE_REMAP BIT(10) /* packs large objects, because a run was not found */
#define SHMGC_CYCLE_TENURE BIT(11) /* marks nothing, because too many cards are dirty */
#define SHMGC_CYCLE_CHOSEN BIT(12) /* is full on request, or because that takes no longer */

/**
 * struct shmgc_attempt - one try at a safepoint
 * @began: when the polls were set
 * @holdouts: threads that are in the way and have not reported back
 * @fewest: the fewest that any look has found
 * @progressed: when that number last fell
 * @held_up: the count of calls that were turned away at the gate or the poll, when it began
 * @revocation: how far revoking has come
 */
struct shmgc_attempt {
	u64 began;
	unsigned int holdouts;
	unsigned int fewest;
	u64 progressed;
	u64 held_up;
	struct shmgc_revocation revocation;
};

/**
 * struct shmgc_latecomers - the bystanders of one attempt that have not had a CPU since
 * @attempt: the count of attempts once that one has ended
 * @count: they lower it without the lock, so it can be off by a few
 * @awaited_until: tracers give way to them until this time
 */
struct shmgc_latecomers {
	u64 attempt;
	atomic_t count;
	u64 awaited_until;
};

/**
 * struct shmgc_safepoint - only safepoint.c writes it
 * @state: where the current attempt stands
 * @attempt: the current attempt, or the last one
 * @requests: SHMGC_CYCLE_* and SHMGC_COLLECT_* for the next cycle
 * @attempts: how many have ended, one way or the other
 * @failures: how many have been given up since the last cycle
 * @waiters: threads that have asked for a cycle and sleep until it comes
 * @bystanders: how often a thread has slept through an attempt that it did not ask for
 * @latecomers: those of them that are still to run
 * @culprit: the thread that waiters last got -EBUSY for, while that still holds
 */
struct shmgc_safepoint {
	enum shmgc_safepoint_state state;
	struct shmgc_attempt attempt;
	u32 requests;
	u64 attempts;
	unsigned int failures;
	unsigned int waiters;
	u64 bystanders;
	struct shmgc_latecomers latecomers;
	struct shmgc_mutator_thread *culprit;
};

static inline bool shmgc_safepoint_is_idle(const struct shmgc_gc *gc)
{
	return gc->safepoint->state == SHMGC_SAFEPOINT_IDLE;
}

static inline bool shmgc_safepoint_holds_threads(const struct shmgc_gc *gc)
{
	return gc->safepoint->state >= SHMGC_SAFEPOINT_STOPPING;
}

static inline bool shmgc_safepoint_is_revoking(const struct shmgc_gc *gc)
{
	return gc->safepoint->state == SHMGC_SAFEPOINT_REVOKING ||
	       gc->safepoint->state == SHMGC_SAFEPOINT_REVOKING_ALL;
}

/* Whether shmgc_revoke_unlocked() has to come before the next step. */
static inline bool shmgc_safepoint_is_unmapping(const struct shmgc_gc *gc)
{
	return gc->safepoint->state == SHMGC_SAFEPOINT_UNMAPPING || shmgc_safepoint_is_revoking(gc);
}

/* Whether a thread that the last pause has woken is waiting for a CPU. It needs no lock. */
static inline bool shmgc_safepoint_has_latecomers(const struct shmgc_gc *gc, u64 now)
{
	const struct shmgc_latecomers *late = &gc->safepoint->latecomers;

	return now < READ_ONCE(late->awaited_until) && atomic_read(&late->count) > 0 &&
	       READ_ONCE(late->attempt) == READ_ONCE(gc->safepoint->attempts);
}

/* How many cycles have started. */
static inline u64 shmgc_safepoint_cycles(const struct shmgc_gc *gc)
{
	return gc->stats.cycles + (gc->safepoint->state == SHMGC_SAFEPOINT_COLLECTING);
}

/* For the coordinator */
void shmgc_safepoint_begin(struct shmgc_gc *gc, u64 now);
enum shmgc_safepoint_state shmgc_safepoint_step(struct shmgc_gc *gc, u64 now, u32 *flags);
void shmgc_safepoint_end_cycle(struct shmgc_gc *gc, u32 flags, u64 now);

/* For threads. The two that wait drop the lock, and the second does not take it again. */
void shmgc_safepoint_request(struct shmgc_gc *gc, u32 requests);
bool shmgc_safepoint_report(struct shmgc_mutator_thread *thread, u64 now);
bool shmgc_safepoint_dismiss(struct shmgc_mutator_thread *thread);
int shmgc_safepoint_wait(struct shmgc_gc *gc, long timeout);
int shmgc_safepoint_stand_by_and_unlock(struct shmgc_gc *gc);

/* Takes the lock itself. */
void shmgc_safepoint_enter_to_detach(struct shmgc_mutator *mutator);

#endif /* _SHMGC_GC_SAFEPOINT_H */
