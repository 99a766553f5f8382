/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who gets the room in a heap that is running out, and what the others are told.
 *
 * A thread that finds no room gets EAGAIN, and its next enter waits for a thorough cycle. In a
 * large heap it is TRACING first: it waits for a young cycle and then for a trace, which may
 * find the room without a long pause. Whichever does reserves twice what the failed section
 * needed, so that others cannot take it first and each retry gets further. If that was all the
 * room there is and the section fails again, the failure is final.
 *
 *                          .-------> TRACING ----- there is room -----.
 *                          |            | there is not                |
 *          no room         | has left   v          thorough cycle     v
 *   NONE ----------> REFUSED ----------> WAITING -----------------> GRANTED
 *    ^                  ^                                              | allocates
 *    |                  '-------- no room, but there may be more --- RETRYING
 *    |                                                                 | gets further
 *    |<------------------------ its next section ------------------ RECOVERED
 *    |
 *    |  shmgc_gc_reserve()          allocates
 *    '---------------------> HELD -------------> SPENDING, until its next section
 *
 * All of it needs the GC lock.
 */
#ifndef _SHMGC_GC_RESERVATION_H
#define _SHMGC_GC_RESERVATION_H

#include "gc/heap/heap.h"

struct shmgc_mutator_thread;

enum shmgc_reservation_state {
	SHMGC_RESERVATION_NONE,
	SHMGC_RESERVATION_REFUSED,
	SHMGC_RESERVATION_TRACING,
	SHMGC_RESERVATION_WAITING,
	SHMGC_RESERVATION_GRANTED,
	SHMGC_RESERVATION_RETRYING,
	SHMGC_RESERVATION_RECOVERED,
	SHMGC_RESERVATION_HELD,
	SHMGC_RESERVATION_SPENDING,
};

/* What an allocation can be short of. */
enum shmgc_shortage {
	SHMGC_SHORT_OF_ROOM, /* under the heap's limit */
	SHMGC_SHORT_OF_ADDRESSES, /* there is room for a large object, but no run */
	SHMGC_SHORT_OF_MEMORY, /* a cgroup or a quota denies it */
};

/**
 * struct shmgc_reservation - one thread's; only reservation.c writes it
 * @state: where it stands
 * @regions: set aside for the thread
 * @sequence: the section that last asked for memory
 * @taken: bytes that this section has been given
 * @needed: bytes that the refused section had asked for
 * @shortage: why it was refused
 * @waits: how often it has been refused without getting further
 * @cycle: the first cycle after that refusal
 * @granted_at: the thread's sequence number when its wait ended
 * @error: if that wait found all the room there is, the error for running out of it
 */
struct shmgc_reservation {
	enum shmgc_reservation_state state;
	long regions;
	u64 sequence;
	u64 taken;
	u64 needed;
	enum shmgc_shortage shortage;
	unsigned int waits;
	u64 cycle;
	u64 granted_at;
	int error;
};

/**
 * struct shmgc_reservations - the sums over a heap's threads
 * @regions: that are set aside
 * @waiting: threads in SHMGC_RESERVATION_WAITING
 */
struct shmgc_reservations {
	long regions;
	unsigned int waiting;
};

static inline bool shmgc_reservation_is_waiting(const struct shmgc_reservation *reservation)
{
	return reservation->state == SHMGC_RESERVATION_TRACING ||
	       reservation->state == SHMGC_RESERVATION_WAITING;
}

/* Whether the thread is using room that it asked for, and need not share it. */
static inline bool shmgc_reservation_is_spending(const struct shmgc_reservation *reservation)
{
	return reservation->state == SHMGC_RESERVATION_SPENDING;
}

long shmgc_reservation_room(const struct shmgc_gc *gc, const struct shmgc_mutator_thread *thread,
			    u32 flags);

/* What a thread does */
int shmgc_reservation_admit(struct shmgc_mutator_thread *thread);
void shmgc_reservation_spend(struct shmgc_mutator_thread *thread, long regions, u64 bytes);
int shmgc_reservation_refuse(struct shmgc_mutator_thread *thread, u64 bytes, u32 flags, int err);
void shmgc_reservation_left_section(struct shmgc_mutator_thread *thread);
void shmgc_reservation_review(struct shmgc_mutator_thread *thread);
int shmgc_reservation_hold(struct shmgc_mutator_thread *thread, u64 bytes, bool has_waited);
void shmgc_reservation_cancel(struct shmgc_mutator_thread *thread);

/* What happens to the heap */
void shmgc_reservations_after_cycle(struct shmgc_gc *gc);
int shmgc_reservations_grant(struct shmgc_gc *gc, bool remapped);
void shmgc_reservations_end_waits(struct shmgc_gc *gc, int error);

#endif /* _SHMGC_GC_RESERVATION_H */
