// SPDX-License-Identifier: GPL-2.0
/*
 * A standstill keeps the writers out of their sections, and lets no cycle start. So no object
 * is made, changed or moved, while the readers go on. A tracer goes on too: it frees only
 * dead objects, and nothing can reuse their room before the standstill ends.
 *
 * Unlike a safepoint, it cannot run around a stopped section, which may be halfway through
 * its changes.
 */
#include "gc/heap/gate.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/trace.h"

#define LOOK_NS (100 * NSEC_PER_USEC)

/* Writers and cycles get as long before the next standstill as the last one took, and this. */
#define REST_MIN_NS NSEC_PER_MSEC

/* Takes no lock. How long to wait before shmgc_standstill_begin() may succeed. */
u64 shmgc_standstill_delay(struct shmgc_gc *gc)
{
	u64 now = ktime_get_ns(), next = READ_ONCE(gc->mutators->standstill.next);

	if (READ_ONCE(gc->mutators->standstill.began))
		return REST_MIN_NS;
	return next - min(next, now);
}

/* Sets the writers' polls. -EAGAIN: there is another standstill, or has just been one. */
int shmgc_standstill_begin(struct shmgc_gc *gc)
{
	int err = -EAGAIN;

	mutex_lock(&gc->lock);
	if (!shmgc_standstill_delay(gc)) {
		WRITE_ONCE(gc->mutators->standstill.began, ktime_get_ns());
		shmgc_mutators_poll(gc, gc->mutators->polling);
		/* Pairs with the exchange in enter: a thread sees its poll, or is seen inside. */
		smp_mb();
		err = 0;
	}
	shmgc_gc_unlock(gc);
	return err;
}

/* The writers' threads that are in sections. Describes the oldest in @who. */
static unsigned int count_writers(struct shmgc_gc *gc, u64 now, struct shmgc_straggler *who)
{
	struct shmgc_mutator_thread *thread, *oldest = NULL;
	unsigned int count = 0;

	shmgc_for_each_thread(gc, thread) {
		if (thread->mutator->read_only || !shmgc_section_look(thread, now))
			continue;
		count++;
		if (!oldest || thread->section.seen < oldest->section.seen)
			oldest = thread;
	}
	*who = (struct shmgc_straggler){};
	if (oldest) {
		who->client = oldest->mutator->id;
		who->age_ns = now - oldest->section.seen;
	}
	return count;
}

/**
 * shmgc_standstill_wait() - waits for the writers to leave their sections
 * @gc: the heap
 * @grace: how long to go on after one has last left, in nanoseconds
 * @is_cancelled: ends the grace early, if it turns true
 * @who: gets the client and the age of the oldest section that stayed open, or zeroes
 *
 * An attempt at a safepoint that was under way is waited out first. When this returns, no
 * object moves before shmgc_standstill_end(), whether or not all writers have left.
 */
void shmgc_standstill_wait(struct shmgc_gc *gc, u64 grace, const bool *is_cancelled,
			   struct shmgc_straggler *who)
{
	unsigned int fewest = UINT_MAX, count;
	u64 progressed = 0, now;
	bool done = false;

	for (;;) {
		mutex_lock(&gc->lock);
		if (shmgc_safepoint_is_idle(gc)) {
			now = ktime_get_ns();
			count = count_writers(gc, now, who);
			if (count < fewest) {
				fewest = count;
				progressed = now;
			}
			done = !count || now - progressed >= grace || READ_ONCE(*is_cancelled);
		}
		shmgc_gc_unlock(gc);
		if (done)
			return;
		wait_event_interruptible_hrtimeout(gc->wait, false, LOOK_NS);
	}
}

/* Lets the writers go on, and all who wanted a cycle. Returns how long it has lasted. */
u64 shmgc_standstill_end(struct shmgc_gc *gc)
{
	struct shmgc_standstill *standstill = &gc->mutators->standstill;
	u64 now, duration;

	shmgc_gate_enter_nofail(gc);
	now = ktime_get_ns();
	duration = now - standstill->began;
	WRITE_ONCE(standstill->next, now + duration + REST_MIN_NS);
	WRITE_ONCE(standstill->began, 0);
	shmgc_count(standstill->ended, 1);
	shmgc_mutators_poll(gc, gc->mutators->polling);
	shmgc_trace_kick(gc);
	wake_up_all(&gc->wait);
	shmgc_gate_leave(gc);
	return duration;
}
