/* SPDX-License-Identifier: GPL-2.0 */
/* The gate keeps the host's calls away from a heap while a cycle is moving its objects. */
#ifndef _SHMGC_GC_GATE_H
#define _SHMGC_GC_GATE_H

#include "gc/heap/heap.h"

/**
 * struct shmgc_gate - guarded by the GC lock
 * @closed: a cycle has the heap to itself
 * @openings: how often it has been opened
 * @turned_away: how many calls have found it closed
 * @pass: lets the tracers read old regions and layouts without the GC lock, for one short
 *	step. Whoever changes what they read behind the gate takes it for writing.
 * @blocked: a collector that has found the GC lock taken, or NULL; written without it
 * @refusals: how many times in a row; likewise
 */
struct shmgc_gate {
	bool closed;
	u64 openings;
	u64 turned_away;
	rwlock_t pass;
	struct shmgc_collector *blocked;
	unsigned int refusals;
};

/* The lock alone is enough for counters and states, but not for regions and references. */
static inline void shmgc_assert_locked(struct shmgc_gc *gc)
{
	lockdep_assert_held(&gc->lock);
}

static inline void shmgc_assert_behind_gate(struct shmgc_gc *gc)
{
	lockdep_assert_held(&gc->lock);
	lockdep_assert(!gc->gate->closed);
}

void shmgc_gc_lock(struct shmgc_gc *gc);
bool shmgc_gc_trylock(struct shmgc_gc *gc, struct shmgc_collector *collector);

/* These need the lock. */
void shmgc_gc_unlock(struct shmgc_gc *gc);
void shmgc_gate_close(struct shmgc_gc *gc);
void shmgc_gate_open(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_GATE_H */
