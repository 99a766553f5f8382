// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/exhaustion.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/reservation.h"

/* Cycles that a thread waits for a run of addresses, if none of them can pack large objects. */
#define RUN_WAITS 3

static struct shmgc_gc *heap_of(const struct shmgc_mutator_thread *thread)
{
	return thread->mutator->gc;
}

/* The regions that @thread, if any, may still take. Negative when the heap is over its limit. */
long shmgc_reservation_room(const struct shmgc_gc *gc, const struct shmgc_mutator_thread *thread,
			    u32 flags)
{
	return shmgc_space_room(gc, flags) - gc->reservations->regions +
	       (thread ? thread->reservation.regions : 0);
}

/* Every change of state or of regions comes through here, which keeps the heap's sums. */
static void become(struct shmgc_mutator_thread *thread, enum shmgc_reservation_state state,
		   long regions)
{
	struct shmgc_reservations *sums = heap_of(thread)->reservations;
	struct shmgc_reservation *reservation = &thread->reservation;

	sums->waiting -= reservation->state == SHMGC_RESERVATION_WAITING;
	sums->regions += regions - reservation->regions;
	reservation->state = state;
	reservation->regions = regions;
	sums->waiting += state == SHMGC_RESERVATION_WAITING;

	if (state == SHMGC_RESERVATION_NONE || state >= SHMGC_RESERVATION_RECOVERED)
		reservation->waits = 0;
}

void shmgc_reservation_cancel(struct shmgc_mutator_thread *thread)
{
	become(thread, SHMGC_RESERVATION_NONE, 0);
}

static int check_rights(struct shmgc_mutator_thread *thread)
{
	if (thread->mutator->gone)
		return -ENOTCONN;
	if (thread->mutator->read_only)
		return -EROFS;
	return shmgc_gc_damaged(heap_of(thread)) ? -EUCLEAN : 0;
}

/* The thread asks for memory. Checks that it may, and starts or ends its reservation. */
int shmgc_reservation_admit(struct shmgc_mutator_thread *thread)
{
	struct shmgc_reservation *reservation = &thread->reservation;
	u64 sequence = shmgc_slot_sequence(thread->slot);
	bool new_section = reservation->sequence != sequence;
	int err = check_rights(thread);

	if (err)
		return err;
	if (new_section) {
		reservation->sequence = sequence;
		reservation->taken = 0;
	}

	switch (reservation->state) {
	case SHMGC_RESERVATION_GRANTED:
		become(thread, SHMGC_RESERVATION_RETRYING, reservation->regions);
		break;
	case SHMGC_RESERVATION_HELD:
		become(thread, SHMGC_RESERVATION_SPENDING, reservation->regions);
		break;
	case SHMGC_RESERVATION_RETRYING:
		if (new_section)
			become(thread, SHMGC_RESERVATION_RETRYING, 0);
		break;
	case SHMGC_RESERVATION_RECOVERED:
	case SHMGC_RESERVATION_SPENDING:
		if (new_section)
			shmgc_reservation_cancel(thread);
		break;
	default:
		break;
	}
	return 0;
}

/* Records that the thread has taken @regions, or has been handed @bytes. */
void shmgc_reservation_spend(struct shmgc_mutator_thread *thread, long regions, u64 bytes)
{
	struct shmgc_reservation *reservation = &thread->reservation;
	enum shmgc_reservation_state state = reservation->state;

	reservation->taken += bytes;
	if (state == SHMGC_RESERVATION_RETRYING && reservation->taken >= reservation->needed)
		state = SHMGC_RESERVATION_RECOVERED;
	become(thread, state, max(reservation->regions - regions, 0L));
}

static enum shmgc_shortage shortage_of(int err)
{
	if (err == -EADDRNOTAVAIL)
		return SHMGC_SHORT_OF_ADDRESSES;
	return err == -ENOSPC ? SHMGC_SHORT_OF_ROOM : SHMGC_SHORT_OF_MEMORY;
}

/* The error that ends a retry which has failed with @err, or 0 if another cycle may help. */
static int final_error(const struct shmgc_reservation *reservation, int err)
{
	/* A section between the cycle and this one may have let go of something, once. */
	if (reservation->state != SHMGC_RESERVATION_RETRYING ||
	    (reservation->sequence - reservation->granted_at > 1 && reservation->waits < 2))
		return 0;
	return shortage_of(err) == SHMGC_SHORT_OF_MEMORY ? err : reservation->error;
}

static int fail(struct shmgc_mutator_thread *thread, int err)
{
	shmgc_exhaustion_confirm(heap_of(thread));
	shmgc_reservation_cancel(thread);
	return err;
}

static int ask_for_cycle(struct shmgc_mutator_thread *thread, u64 needed, int err)
{
	struct shmgc_reservation *reservation = &thread->reservation;

	reservation->needed = needed;
	reservation->shortage = shortage_of(err);
	reservation->waits += reservation->state != SHMGC_RESERVATION_REFUSED;
	become(thread, SHMGC_RESERVATION_REFUSED, reservation->regions);
	shmgc_thread_set_must_sync(thread, true);
	return -EAGAIN;
}

/*
 * The thread could not have @bytes with @flags. @err is -ENOSPC at the heap's limit,
 * -EADDRNOTAVAIL for want of a run, or the host's error. Returns what the thread gets.
 */
int shmgc_reservation_refuse(struct shmgc_mutator_thread *thread, u64 bytes, u32 flags, int err)
{
	u64 needed = thread->reservation.taken + bytes;
	int final;

	if (thread->mutator->gone)
		return -ENOTCONN;
	final = final_error(&thread->reservation, err) ?:
			shmgc_exhaustion_error(thread->mutator, needed, flags, err);
	if (final)
		return fail(thread, final);
	return ask_for_cycle(thread, needed, err);
}

/* Right after a thorough cycle, the heap is too full for a trace to be worth its cycles. */
static bool may_trace_for_room(const struct shmgc_gc *gc,
			       const struct shmgc_reservation *reservation)
{
	return reservation->shortage == SHMGC_SHORT_OF_ROOM && reservation->waits == 1 &&
	       gc->exhaustion->state == SHMGC_EXHAUSTION_UNKNOWN && shmgc_pace_prefers_trace(gc) &&
	       list_empty(&gc->mutators->stragglers);
}

/* The thread has reported that it is outside sections. */
void shmgc_reservation_left_section(struct shmgc_mutator_thread *thread)
{
	struct shmgc_reservation *reservation = &thread->reservation;
	struct shmgc_gc *gc = heap_of(thread);

	if (reservation->state != SHMGC_RESERVATION_REFUSED)
		return;
	reservation->cycle = gc->stats.cycles + 1;
	if (may_trace_for_room(gc, reservation))
		become(thread, SHMGC_RESERVATION_TRACING, 0);
	else
		become(thread, SHMGC_RESERVATION_WAITING, 0);
}

/*
 * Sets @bytes aside for the thread's next section that allocates, in place of what it had.
 * After -EAGAIN the thread is waiting, and should try again with @has_waited.
 */
int shmgc_reservation_hold(struct shmgc_mutator_thread *thread, u64 bytes, bool has_waited)
{
	struct shmgc_reservation *reservation = &thread->reservation;
	struct shmgc_gc *gc = heap_of(thread);
	long regions = shmgc_bytes_to_regions(gc, bytes);
	long room = shmgc_reservation_room(gc, thread, 0);
	int err = check_rights(thread);

	if (!err && regions > gc->space->max - gc->space->emergency)
		err = -EFBIG;
	if (err || !regions) {
		shmgc_reservation_cancel(thread);
		return err;
	}
	if (room >= regions) {
		/* Some more if there is room, for the ends of regions that objects leave unused. */
		become(thread, SHMGC_RESERVATION_HELD, min(room, regions + regions / 16 + 1));
		return 0;
	}

	if (has_waited && reservation->state == SHMGC_RESERVATION_GRANTED)
		err = reservation->error;
	err = err ?: shmgc_exhaustion_error(thread->mutator, bytes, 0, -ENOSPC);
	if (err)
		return fail(thread, err);
	err = ask_for_cycle(thread, bytes, -ENOSPC);
	shmgc_reservation_left_section(thread);
	return err;
}

/* Ends the reservations whose sections are over. Only those who must wait still have to sync. */
void shmgc_reservations_after_cycle(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread) {
		switch (thread->reservation.state) {
		case SHMGC_RESERVATION_RETRYING:
		case SHMGC_RESERVATION_RECOVERED:
		case SHMGC_RESERVATION_SPENDING:
			if (!shmgc_section_is_open(&thread->section))
				shmgc_reservation_cancel(thread);
			break;
		case SHMGC_RESERVATION_REFUSED:
		case SHMGC_RESERVATION_TRACING:
		case SHMGC_RESERVATION_WAITING:
			continue;
		default:
			break;
		}
		if (thread->must_sync && !shmgc_pace_delay(thread))
			shmgc_thread_set_must_sync(thread, false);
	}
}

static void grant(struct shmgc_mutator_thread *thread, long regions, int error)
{
	become(thread, SHMGC_RESERVATION_GRANTED, regions);
	thread->reservation.granted_at = shmgc_slot_sequence(thread->slot);
	thread->reservation.error = error;
	shmgc_thread_set_must_sync(thread, false);
}

static long wanted_regions(const struct shmgc_mutator_thread *thread)
{
	return 2 * shmgc_bytes_to_regions(heap_of(thread), thread->reservation.needed);
}

/* From TRACING, once there is room or only a thorough cycle can help. */
void shmgc_reservation_review(struct shmgc_mutator_thread *thread)
{
	struct shmgc_reservation *reservation = &thread->reservation;
	struct shmgc_gc *gc = heap_of(thread);

	if (reservation->state != SHMGC_RESERVATION_TRACING ||
	    gc->stats.cycles < reservation->cycle || shmgc_gate_is_closed(gc))
		return;
	if (shmgc_reservation_room(gc, thread, 0) >= wanted_regions(thread))
		grant(thread, wanted_regions(thread), 0);
	else if (gc->pace->collected_through >= reservation->cycle || gc->space->horizon)
		become(thread, SHMGC_RESERVATION_WAITING, 0);
}

/* A thread may have left its section without having had the time to say so. */
static bool wants_room(const struct shmgc_mutator_thread *thread)
{
	return shmgc_reservation_is_waiting(&thread->reservation) ||
	       (thread->reservation.state == SHMGC_RESERVATION_REFUSED &&
		!shmgc_section_is_open(&thread->section));
}

static bool has_no_hope_of_a_run(const struct shmgc_reservation *reservation, bool remapped)
{
	return reservation->shortage == SHMGC_SHORT_OF_ADDRESSES &&
	       (remapped || reservation->waits >= RUN_WAITS);
}

/*
 * After a thorough cycle: shares out the room among the threads that wait for it. Returns
 * the error that awaits those who have been given all there is, or 0 if none has.
 */
int shmgc_reservations_grant(struct shmgc_gc *gc, bool remapped)
{
	int error = gc->space->horizon ? -EBUSY : -ENOSPC, result = 0;
	struct shmgc_mutator_thread *thread;
	long wanted, room;

	/* What an earlier cycle granted, and nobody has come for, is shared out again. */
	shmgc_for_each_thread(gc, thread) {
		if (wants_room(thread) || thread->reservation.state == SHMGC_RESERVATION_GRANTED) {
			become(thread, thread->reservation.state, 0);
			thread->reservation.error = 0;
		}
	}

	shmgc_for_each_thread(gc, thread) {
		if (!wants_room(thread))
			continue;
		wanted = wanted_regions(thread);
		room = max(shmgc_reservation_room(gc, thread, 0), 0L);
		if (room <= wanted)
			grant(thread, room, error);
		else
			grant(thread, wanted,
			      has_no_hope_of_a_run(&thread->reservation, remapped) ? -ENOSPC : 0);
		result = result ?: thread->reservation.error;
		/* Those who come after this one have not seen all the room there is. */
		if (room)
			error = 0;
	}
	return result;
}

/* Ends the waits without a cycle, because the limit has risen or because @error applies. */
void shmgc_reservations_end_waits(struct shmgc_gc *gc, int error)
{
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread) {
		if (shmgc_reservation_is_waiting(&thread->reservation))
			grant(thread, 0, error);
	}
}
