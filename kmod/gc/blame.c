// SPDX-License-Identifier: GPL-2.0
/*
 * Whose fault it is that a full heap cannot be collected.
 *
 * A thread gets a strike for each attempt that it makes fail. Enough of them, over
 * more than the heap's patience, end the waits of the starved with -EBUSY. The
 * culprit is fixed then, since those who hear the verdict later would pick another.
 */
#include "space.h"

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

/* Counts the attempt that has failed. Returns true if waiting should end, with a culprit or not. */
bool shmgc_blame_is_futile(struct shmgc_gc *gc, u64 now)
{
	struct shmgc_stop *stop = &gc->stop;

	if (stop->waiters)
		stop->futile_ns += now - stop->began;
	return stop->failures >= FUTILE_ATTEMPTS &&
	       stop->futile_ns > FUTILE_PATIENCES * patience(gc);
}

/* A verdict of -EBUSY is being given. @culprit may be NULL. */
void shmgc_blame_fix(struct shmgc_gc *gc, struct shmgc_mutator_thread *culprit)
{
	struct shmgc_mutator_thread *thread;

	lockdep_assert_held(&gc->lock);

	gc->stop.culprit = culprit;
	gc->stop.verdict_stands = true;
	gc->stop.futile_ns = 0;

	/* But for the culprit, a cycle would have cleared the others' strikes. */
	shmgc_for_each_thread(gc, thread) {
		if (culprit && thread != culprit)
			thread->section.strikes = 0;
	}
}

/* A cycle starts, or the culprit has gone. */
void shmgc_blame_lift(struct shmgc_gc *gc)
{
	lockdep_assert_held(&gc->lock);

	gc->stop.culprit = NULL;
	gc->stop.verdict_stands = false;
	gc->stop.futile_ns = 0;
	gc->stop.blocked = false;
}

/* The thread that is most in the way, or NULL. */
struct shmgc_mutator_thread *shmgc_blame_suspect(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread, *suspect = NULL;

	lockdep_assert_held(&gc->lock);

	if (gc->stop.blocked && gc->stop.culprit)
		return gc->stop.culprit;
	list_for_each_entry(thread, &gc->stop.stragglers, straggling) {
		/* Unless cycles are blocked, it is the oldest horizon that takes the room. */
		if (!gc->stop.blocked && thread->section.horizon)
			return thread;
		if (is_worse(thread, suspect))
			suspect = thread;
	}
	return suspect;
}
