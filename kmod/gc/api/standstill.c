// SPDX-License-Identifier: GPL-2.0
/*
 * A standstill keeps the writers out of their sections, and lets no cycle start. So no object
 * is made, changed or moved, while the readers go on. A tracer goes on too: it frees only
 * dead objects, and nothing can reuse their room before the standstill ends.
 *
 * A section that is open may be halfway through its changes, so it is waited for. But one whose
 * thread has slept for half of the heap's patience is *passed*: the heap is taken as every
 * other client sees it, and as it would be if that thread were killed. Its mappings are left
 * alone, so the standstill is broken if it runs after all.
 */
#include "gc/heap/gate.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/trace.h"

#define LOOK_NS (100 * NSEC_PER_USEC)

/* Writers and cycles get as long before the next standstill as the last one took, and this. */
#define REST_MIN_NS NSEC_PER_MSEC

/*
 * Or this many times as long, after one in which the heap was copied. The owner and all others
 * have a rest each, so that nobody can use up the owner's turns.
 */
#define REST_AFTER_COPY 9

/**
 * struct look - what one look at the writers' open sections has found
 * @holdouts: how many have to be waited for
 * @stalled: those of them that show no sign of ending
 * @passed: how many others there are
 * @oldest: the oldest holdout or, if there is none, a section that is passed; or NULL
 */
struct look {
	unsigned int holdouts;
	unsigned int stalled;
	unsigned int passed;
	struct shmgc_mutator_thread *oldest;
};

/* A section is passed if its thread has slept since this time. */
static u64 cutoff_at(const struct shmgc_gc *gc, u64 now)
{
	return now - min(now, shmgc_gc_patience(gc) / 2);
}

static void look_at(struct shmgc_mutator_thread *thread, u64 now, u64 cutoff, struct look *look)
{
	const struct shmgc_section *section = &thread->section;

	if (thread->mutator->read_only || !shmgc_section_look(thread, now) ||
	    shmgc_section_observe(thread, now) == SHMGC_TASK_GONE)
		return;
	/* It has become a straggler, which reports back when it leaves. */
	if (section->state == SHMGC_SECTION_STALLED)
		shmgc_thread_signal(thread);

	if (section->state == SHMGC_SECTION_STALLED && section->parked_at <= cutoff) {
		look->passed++;
		look->oldest = look->oldest ?: thread;
		return;
	}
	look->stalled += section->state == SHMGC_SECTION_STALLED;
	if (!look->holdouts++ || section->seen < look->oldest->section.seen)
		look->oldest = thread;
}

static struct look look_at_all(struct shmgc_gc *gc, u64 now, u64 cutoff)
{
	struct shmgc_mutator_thread *thread;
	struct look look = {};

	shmgc_for_each_thread(gc, thread)
		look_at(thread, now, cutoff, &look);
	return look;
}

/* Whether a standstill would only keep the writers waiting for one that is stopped or asleep. */
bool shmgc_standstill_is_futile(struct shmgc_gc *gc)
{
	bool is_futile;
	u64 now;

	shmgc_gc_lock(gc);
	now = ktime_get_ns();
	is_futile = shmgc_safepoint_is_idle(gc) && look_at_all(gc, now, cutoff_at(gc, now)).stalled;
	shmgc_gc_unlock(gc);
	return is_futile;
}

/* Takes no lock. How long to wait before shmgc_standstill_begin() may succeed. */
u64 shmgc_standstill_delay(struct shmgc_gc *gc, bool for_owner)
{
	u64 now = ktime_get_ns(), next = READ_ONCE(gc->mutators->standstill.next[for_owner]);

	if (READ_ONCE(gc->mutators->standstill.began))
		return REST_MIN_NS;
	return next - min(next, now);
}

/* Sets the writers' polls. -EAGAIN: there is another standstill, or has just been one. */
int shmgc_standstill_begin(struct shmgc_gc *gc, bool for_owner)
{
	int err = -EAGAIN;

	shmgc_gc_lock(gc);
	if (!shmgc_standstill_delay(gc, for_owner)) {
		WRITE_ONCE(gc->mutators->standstill.began, ktime_get_ns());
		gc->mutators->standstill.for_owner = for_owner;
		shmgc_mutators_poll(gc, gc->mutators->polling);
		/* Pairs with the exchange in enter: a thread sees its poll, or is seen inside. */
		smp_mb();
		err = 0;
	}
	shmgc_gc_unlock(gc);
	return err;
}

/* Returns the number of holdouts, and notes which sections are passed. */
static unsigned int count_holdouts(struct shmgc_gc *gc, u64 now, struct shmgc_straggler *who)
{
	struct shmgc_standstill *standstill = &gc->mutators->standstill;
	struct look look;

	standstill->cutoff = cutoff_at(gc, now);
	look = look_at_all(gc, now, standstill->cutoff);
	standstill->passed = look.passed;
	*who = (struct shmgc_straggler){};
	if (look.oldest)
		shmgc_thread_identify(look.oldest, now, who);
	return look.holdouts;
}

/**
 * shmgc_standstill_wait() - waits for the writers to leave their sections
 * @gc: the heap
 * @grace: how long to go on after one has last left, in nanoseconds
 * @is_cancelled: ends the grace early, if it turns true
 * @who: gets a section that has stayed open, or zeroes. Its ids are those that the caller sees.
 *
 * An attempt at a safepoint that was under way is waited out first. When this returns, no
 * object moves before shmgc_standstill_end(), whether or not all writers have left.
 *
 * Return: whether each section has ended or is passed.
 */
bool shmgc_standstill_wait(struct shmgc_gc *gc, u64 grace, const bool *is_cancelled,
			   struct shmgc_straggler *who)
{
	unsigned int fewest = UINT_MAX, count = 0;
	u64 progressed = 0, now;
	bool done = false;

	for (;;) {
		shmgc_gc_lock(gc);
		if (shmgc_safepoint_is_idle(gc)) {
			now = ktime_get_ns();
			count = count_holdouts(gc, now, who);
			if (count < fewest) {
				fewest = count;
				progressed = now;
			}
			done = !count || now - progressed >= grace || READ_ONCE(*is_cancelled);
		}
		shmgc_gc_unlock(gc);
		if (done)
			return !count;
		wait_event_interruptible_hrtimeout(gc->wait, false, LOOK_NS);
	}
}

/* Whether a section that was passed has run since. It has then ended, or was parked anew. */
bool shmgc_standstill_is_broken(struct shmgc_gc *gc)
{
	struct shmgc_standstill *standstill = &gc->mutators->standstill;
	bool is_broken;

	shmgc_gate_enter_nofail(gc);
	is_broken = look_at_all(gc, ktime_get_ns(), standstill->cutoff).passed < standstill->passed;
	shmgc_gate_leave(gc);
	return is_broken;
}

/* Lets the writers go on, and all who wanted a cycle. Returns how long it has lasted. */
u64 shmgc_standstill_end(struct shmgc_gc *gc, bool has_copied)
{
	struct shmgc_standstill *standstill = &gc->mutators->standstill;
	u64 now, duration, *others;

	shmgc_gate_enter_nofail(gc);
	now = ktime_get_ns();
	duration = now - standstill->began;
	others = &standstill->next[!standstill->for_owner];
	WRITE_ONCE(*others, max(*others, now + duration + REST_MIN_NS));
	WRITE_ONCE(standstill->next[standstill->for_owner],
		   now + duration * (has_copied ? REST_AFTER_COPY : 1) + REST_MIN_NS);
	WRITE_ONCE(standstill->began, 0);
	shmgc_count(standstill->ended, 1);
	shmgc_mutators_poll(gc, gc->mutators->polling);
	shmgc_trace_kick(gc);
	wake_up_all(&gc->wait);
	shmgc_gate_leave(gc);
	return duration;
}
