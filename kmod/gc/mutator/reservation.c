// SPDX-License-Identifier: GPL-2.0
/*
 * Who gets the room in a heap that is running out, and what the others are told.
 *
 * A thread that finds no room gets EAGAIN and is starved: its next enter waits
 * for a thorough cycle. That cycle sets aside twice what the failed section
 * needed, so that others cannot take it first and retries make progress. If that
 * was all the room there is and the section fails again, the failure is final.
 */
#include "gc/heap/space.h"
#include "gc/mutator/blame.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/reservation.h"

/* The regions that @thread, if any, may still take. Negative when the heap is over its limit. */
long shmgc_reservation_room(const struct shmgc_gc *gc, const struct shmgc_mutator_thread *thread,
			    u32 flags)
{
	return shmgc_space_room(gc, flags) - gc->mutators->reserved +
	       (thread ? thread->alloc.reserved : 0);
}

void shmgc_reservation_set(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions)
{
	struct shmgc_alloc_state *alloc = &thread->alloc;

	gc->mutators->reserved += regions - alloc->reserved;
	alloc->reserved = regions;
	alloc->requested = false;
	alloc->spending = false;
}

/* What a cycle found for an earlier failure says nothing about the next one. */
static void forget_failure(struct shmgc_alloc_state *alloc)
{
	alloc->served = false;
	alloc->spared = false;
	alloc->needs_run = false;
}

/* Checks that the thread may allocate at all, and notes which section is asking. */
int shmgc_reservation_admit(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	struct shmgc_alloc_state *alloc = &thread->alloc;
	u64 sequence = shmgc_slot_sequence(thread->slot);

	if (READ_ONCE(thread->mutator->gone))
		return -ENOTCONN;
	if (thread->mutator->read_only)
		return -EROFS;
	if (shmgc_gc_damaged(gc))
		return -EUCLEAN;

	if (alloc->sequence != sequence) {
		if (alloc->spending)
			shmgc_reservation_set(gc, thread, 0);
		alloc->sequence = sequence;
		alloc->taken = 0;
	}
	alloc->spending = true;
	if (alloc->cycle != gc->stats.cycles) {
		alloc->cycle = gc->stats.cycles;
		alloc->buffer_words /= 4;
		shmgc_pace_count_allocator(gc);
	}
	return 0;
}

/* Records that the thread has taken @regions, or has been handed @bytes. */
void shmgc_reservation_spend(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions,
			     u64 bytes)
{
	struct shmgc_alloc_state *alloc = &thread->alloc;

	regions = min(regions, alloc->reserved);
	alloc->reserved -= regions;
	gc->mutators->reserved -= regions;

	alloc->taken += bytes;
	if (alloc->served && alloc->taken >= alloc->needed)
		forget_failure(alloc);
	shmgc_pace_count_bytes(gc, bytes);

	/* No cycle can start before this thread leaves, so the others are not stopped yet. */
	if (shmgc_pace_due(gc) && !thread->must_sync) {
		thread->must_sync = true;
		shmgc_thread_signal(thread);
	}
}

/* The thread could not have @bytes because of @err. Returns the error that it gets. */
int shmgc_reservation_refuse(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 bytes,
			     int err)
{
	struct shmgc_alloc_state *alloc = &thread->alloc;
	int error = err == -ENOSPC ? alloc->error : err;

	if (READ_ONCE(thread->mutator->gone))
		return -ENOTCONN;

	/* A later section may have let go of something, so it gets one more cycle. */
	if (alloc->served && error) {
		if (alloc->spared || alloc->sequence - alloc->served_at <= 1) {
			forget_failure(alloc);
			shmgc_reservation_set(gc, thread, 0);
			return error;
		}
		alloc->spared = true;
	}

	alloc->served = false;
	alloc->needed = alloc->taken + bytes;
	alloc->starved = shmgc_bytes_to_regions(gc, alloc->needed);
	thread->must_sync = true;
	shmgc_thread_signal(thread);
	return -EAGAIN;
}

static void serve(struct shmgc_mutator_thread *thread, int error)
{
	thread->alloc.starved = 0;
	thread->alloc.served = true;
	thread->alloc.served_at = U64_MAX;
	thread->alloc.error = error;
}

/* Ends reservations that have had their turn. A thorough cycle makes new ones for the starved. */
void shmgc_reservation_after_cycle(struct shmgc_gc *gc, bool thorough, bool remapped)
{
	int error = gc->space->horizon ? -EBUSY : -ENOSPC;
	struct shmgc_mutator_thread *thread;
	bool busy = false;

	shmgc_for_each_thread(gc, thread) {
		struct shmgc_alloc_state *alloc = &thread->alloc;

		thread->must_sync = alloc->starved;
		if (thread->section.seen)
			continue;
		if (!alloc->starved)
			forget_failure(alloc);
		if (!alloc->requested || alloc->spending || alloc->starved)
			shmgc_reservation_set(gc, thread, 0);
	}
	if (!thorough)
		return;

	shmgc_for_each_thread(gc, thread) {
		long wanted = 2 * thread->alloc.starved;
		long room = max(shmgc_reservation_room(gc, thread, 0), 0L);

		if (!wanted || thread->section.seen)
			continue;
		shmgc_reservation_set(gc, thread, min(wanted, room));
		if (thread->alloc.needs_run && remapped && room > wanted)
			serve(thread, -ENOSPC);
		else
			serve(thread, room <= wanted ? error : 0);
		busy |= thread->alloc.error == -EBUSY;
		/* Those who come after this one have not seen all the room there is. */
		if (room)
			error = 0;
	}
	if (busy)
		shmgc_blame_fix(gc, shmgc_blame_suspect(gc));
}

/* Ends the waits of the starved without a cycle: the limit has risen, or @error applies. */
void shmgc_reservation_end_waits(struct shmgc_gc *gc, int error)
{
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread) {
		if (thread->alloc.starved)
			serve(thread, error);
	}
}
