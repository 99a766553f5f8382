// SPDX-License-Identifier: GPL-2.0
/*
 * Who gets the room in a heap that is running out, and what the others are told.
 *
 * A thread that finds no room gets EAGAIN and is starved: its next enter waits
 * for a thorough cycle. That cycle sets aside twice what the failed section
 * needed, so that others cannot take it first and retries make progress. If that
 * was all the room there is and the section fails again, the failure is final.
 */
#include "space.h"

void shmgc_credit_set(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions)
{
	struct shmgc_appetite *appetite = &thread->appetite;

	gc->space.promised += regions - appetite->credit;
	appetite->credit = regions;
	appetite->reserved = false;
	appetite->spending = false;
}

/* What a cycle found for an earlier failure says nothing about the next one. */
static void forget_failure(struct shmgc_appetite *appetite)
{
	appetite->served = false;
	appetite->spared = false;
	appetite->needs_run = false;
}

/* Checks that the thread may allocate at all, and notes which section is asking. */
int shmgc_credit_admit(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	struct shmgc_appetite *appetite = &thread->appetite;
	u64 sequence = shmgc_slot_sequence(thread->slot);

	if (READ_ONCE(thread->mutator->gone))
		return -ENOTCONN;
	if (thread->mutator->read_only)
		return -EROFS;
	if (shmgc_gc_damaged(gc))
		return -EUCLEAN;

	if (appetite->sequence != sequence) {
		if (appetite->spending)
			shmgc_credit_set(gc, thread, 0);
		appetite->sequence = sequence;
		appetite->taken = 0;
	}
	appetite->spending = true;
	if (appetite->cycle != gc->stats.cycles) {
		appetite->cycle = gc->stats.cycles;
		appetite->buffer_words /= 4;
		gc->pace.allocators++;
	}
	return 0;
}

/* Records that the thread has taken @regions, or has been handed @bytes. */
void shmgc_credit_spend(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions,
			u64 bytes)
{
	struct shmgc_appetite *appetite = &thread->appetite;

	regions = min(regions, appetite->credit);
	appetite->credit -= regions;
	gc->space.promised -= regions;

	appetite->taken += bytes;
	if (appetite->served && appetite->taken >= appetite->needed)
		forget_failure(appetite);
	gc->pace.allocated += bytes;
	gc->stats.allocated_bytes += bytes;
	gc->ops->stirred(gc);

	/* No cycle can start before this thread leaves, so the others are not stopped yet. */
	if (shmgc_pace_due(gc) && !thread->nudged) {
		thread->nudged = true;
		shmgc_mutator_signal(gc, thread);
	}
}

/* The thread could not have @bytes because of @err. Returns the error that it gets. */
int shmgc_credit_refuse(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 bytes,
			int err)
{
	struct shmgc_appetite *appetite = &thread->appetite;
	int verdict = err == -ENOSPC ? appetite->verdict : err;

	if (READ_ONCE(thread->mutator->gone))
		return -ENOTCONN;

	/* A later section may have let go of something, so it gets one more cycle. */
	if (appetite->served && verdict) {
		if (appetite->spared || appetite->sequence - appetite->served_at <= 1) {
			forget_failure(appetite);
			shmgc_credit_set(gc, thread, 0);
			return verdict;
		}
		appetite->spared = true;
	}

	appetite->served = false;
	appetite->needed = appetite->taken + bytes;
	appetite->starved = shmgc_bytes_to_regions(gc, appetite->needed);
	thread->nudged = true;
	shmgc_mutator_signal(gc, thread);
	return -EAGAIN;
}

static void serve(struct shmgc_mutator_thread *thread, int verdict)
{
	thread->appetite.starved = 0;
	thread->appetite.served = true;
	thread->appetite.served_at = U64_MAX;
	thread->appetite.verdict = verdict;
}

/* Takes back credit that has had its turn and, after a thorough cycle, feeds the starved. */
void shmgc_credit_after_cycle(struct shmgc_gc *gc, u32 flags)
{
	int verdict = gc->stop.horizon ? -EBUSY : -ENOSPC;
	struct shmgc_mutator_thread *thread;
	bool busy = false;

	shmgc_for_each_thread(gc, thread) {
		struct shmgc_appetite *appetite = &thread->appetite;

		thread->nudged = appetite->starved;
		if (thread->section.seen)
			continue;
		if (!appetite->starved)
			forget_failure(appetite);
		if (!appetite->reserved || appetite->spending || appetite->starved)
			shmgc_credit_set(gc, thread, 0);
	}
	if (!(flags & SHMGC_CYCLE_THOROUGH))
		return;

	shmgc_for_each_thread(gc, thread) {
		long wanted = 2 * thread->appetite.starved;
		long room = max(shmgc_space_room(gc, thread, 0), 0L);

		if (!wanted || thread->section.seen)
			continue;
		shmgc_credit_set(gc, thread, min(wanted, room));
		if (thread->appetite.needs_run && (flags & SHMGC_CYCLE_REMAP) && room > wanted)
			serve(thread, -ENOSPC);
		else
			serve(thread, room <= wanted ? verdict : 0);
		busy |= thread->appetite.verdict == -EBUSY;
		/* Those who come after this one have not seen all the room there is. */
		if (room)
			verdict = 0;
	}
	if (busy)
		shmgc_blame_fix(gc, shmgc_blame_suspect(gc));
}

/* Ends the waits of the starved without a cycle: the limit has risen, or @verdict applies. */
void shmgc_credit_end_waits(struct shmgc_gc *gc, int verdict)
{
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread) {
		if (thread->appetite.starved)
			serve(thread, verdict);
	}
}
