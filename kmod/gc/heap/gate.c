// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/sched/collector.h"

/* After this many tries in a row, a few hundred microseconds, callers make way for a collector. */
#define REFUSALS_MAX 400U
#define MAKE_WAY_US 200

/* A collector has other heaps to serve, so it never sleeps on the GC lock. It tries again. */
bool shmgc_gc_trylock(struct shmgc_gc *gc, struct shmgc_collector *collector)
{
	struct shmgc_gate *gate = gc->gate;
	bool locked = mutex_trylock(&gc->lock);

	WRITE_ONCE(gate->blocked, locked ? NULL : collector);
	WRITE_ONCE(gate->refusals, locked ? 0 : min(READ_ONCE(gate->refusals) + 1, REFUSALS_MAX));
	return locked;
}

/* For the host's calls. The collector is in no queue, so a crowd of them could starve it. */
void shmgc_gc_lock(struct shmgc_gc *gc)
{
	if (unlikely(READ_ONCE(gc->gate->refusals) == REFUSALS_MAX))
		usleep_range(MAKE_WAY_US, 2 * MAKE_WAY_US);
	mutex_lock(&gc->lock);
}

/* A collector that this misses tries again by its timer. */
void shmgc_gc_unlock(struct shmgc_gc *gc)
{
	struct shmgc_collector *blocked = READ_ONCE(gc->gate->blocked);

	mutex_unlock(&gc->lock);
	if (blocked)
		shmgc_collector_kick(blocked);
}

/* Returns true with the lock if the gate is open, and otherwise how often it has opened so far. */
static bool try_enter(struct shmgc_gc *gc, u64 *openings)
{
	shmgc_gc_lock(gc);
	if (!gc->gate->closed)
		return true;
	*openings = gc->gate->openings;
	gc->gate->turned_away++;
	shmgc_gc_unlock(gc);
	return false;
}

/* Fails with -EINTR if the caller is killed while it waits for a pause to end. */
int shmgc_gate_enter(struct shmgc_gc *gc)
{
	u64 openings;

	while (!try_enter(gc, &openings)) {
		if (wait_event_killable(gc->wait, READ_ONCE(gc->gate->openings) != openings))
			return -EINTR;
	}
	return 0;
}

/* For clean-up, which cannot give up. A pause ends without anyone's help. */
void shmgc_gate_enter_nofail(struct shmgc_gc *gc)
{
	u64 openings;

	while (!try_enter(gc, &openings))
		wait_event(gc->wait, READ_ONCE(gc->gate->openings) != openings);
}

void shmgc_gate_leave(struct shmgc_gc *gc)
{
	shmgc_gc_unlock(gc);
}

/* Whether entering would wait for a pause just now. Takes no lock. */
bool shmgc_gate_is_closed(struct shmgc_gc *gc)
{
	/* Pairs with the release in shmgc_gate_open(). */
	return smp_load_acquire(&gc->gate->closed);
}

void shmgc_gate_close(struct shmgc_gc *gc)
{
	shmgc_assert_locked(gc);
	WRITE_ONCE(gc->gate->closed, true);
	/* Waits out the tracers' steps. Their next ones see that the gate is closed. */
	write_lock(&gc->gate->pass);
	write_unlock(&gc->gate->pass);
}

/* Wakes all who wait for the heap, even if the gate was open. */
void shmgc_gate_open(struct shmgc_gc *gc)
{
	shmgc_assert_locked(gc);
	/* Pairs with the acquire in shmgc_gate_is_closed(), after which a tracer sees the cycle. */
	smp_store_release(&gc->gate->closed, false);
	shmgc_count(gc->gate->openings, 1);
	wake_up_all(&gc->wait);
}
