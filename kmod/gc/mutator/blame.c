// SPDX-License-Identifier: GPL-2.0
/*
 * Whose fault it is that a full heap cannot be collected.
 *
 * A thread gets a strike for each attempt that it makes fail. Enough of them, over
 * more than the heap's patience, end the waits of the starved with -EBUSY. The
 * culprit is fixed then, since those who get the error later would pick another.
 */
#include "gc/heap/gate.h"
#include "gc/mutator/blame.h"

#define STRIKES 3

/* Threads that take turns gather no strikes. The starved bear this much of that. */
#define FUTILE_ATTEMPTS 16
#define FUTILE_PATIENCES 4

static u64 patience(const struct shmgc_gc *gc)
{
	return (u64)gc->config.patience_ms * NSEC_PER_MSEC;
}

static bool is_worse(const struct shmgc_mutator_thread *thread,
		     const struct shmgc_mutator_thread *other)
{
	if (!other)
		return true;
	if (thread->section.strikes != other->section.strikes)
		return thread->section.strikes > other->section.strikes;
	return thread->section.seen < other->section.seen;
}

/* @thread has made an attempt fail. It becomes *@culprit if it is the worst beyond patience. */
void shmgc_blame_strike(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 now,
			struct shmgc_mutator_thread **culprit)
{
	struct shmgc_section *section = &thread->section;

	if (!section->strikes++)
		section->held_since = now;
	if (section->strikes >= STRIKES && now - section->held_since > patience(gc) &&
	    is_worse(thread, *culprit))
		*culprit = thread;
}

/* Counts the attempt that has failed, and decides whether waiting should end. */
void shmgc_blame_judge(struct shmgc_gc *gc, bool has_culprit, unsigned int failures, u64 waited_ns)
{
	struct shmgc_blame *blame = gc->blame;

	blame->futile_ns += waited_ns;
	blame->blocked = has_culprit || (failures >= FUTILE_ATTEMPTS &&
					 blame->futile_ns > FUTILE_PATIENCES * patience(gc));
}

/* The waiters are being given -EBUSY. @culprit may be NULL. */
void shmgc_blame_fix(struct shmgc_gc *gc, struct shmgc_mutator_thread *culprit)
{
	struct shmgc_mutator_thread *thread;

	shmgc_assert_locked(gc);

	gc->blame->culprit = culprit;
	gc->blame->error_stands = true;
	gc->blame->futile_ns = 0;

	/* But for the culprit, a cycle would have cleared the others' strikes. */
	shmgc_for_each_thread(gc, thread) {
		if (culprit && thread != culprit)
			thread->section.strikes = 0;
	}
}

/* A cycle starts, or the culprit has gone. */
void shmgc_blame_lift(struct shmgc_gc *gc)
{
	shmgc_assert_locked(gc);

	gc->blame->culprit = NULL;
	gc->blame->error_stands = false;
	gc->blame->futile_ns = 0;
	gc->blame->blocked = false;
}

/* The thread that is most in the way, or NULL. */
struct shmgc_mutator_thread *shmgc_blame_suspect(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread, *suspect = NULL;

	shmgc_assert_locked(gc);

	if (gc->blame->blocked && gc->blame->culprit)
		return gc->blame->culprit;
	list_for_each_entry(thread, &gc->mutators->stragglers, straggling) {
		/* Unless cycles are blocked, it is the oldest horizon that takes the room. */
		if (!gc->blame->blocked && thread->section.horizon)
			return thread;
		if (is_worse(thread, suspect))
			suspect = thread;
	}
	return suspect;
}
