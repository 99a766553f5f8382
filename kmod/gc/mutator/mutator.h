/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Clients and their threads, as the collector sees them. The GC lock guards
 * all fields. The list of clients changes only behind its gate, but threads come and
 * go during a pause too.
 */
#ifndef _SHMGC_GC_MUTATOR_H
#define _SHMGC_GC_MUTATOR_H

#include "gc/heap/heap.h"
#include "gc/mutator/handles.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/reservation.h"
#include "gc/mutator/section.h"

/**
 * struct shmgc_standstill - only api/standstill.c writes it
 * @began: when the writers were asked to stay outside sections, or 0 if they are not
 * @for_owner: it is the heap's owner who has asked
 * @cutoff: sections that have not run since this time are passed
 * @passed: how many those are
 * @next: the earliest time for another, by @for_owner
 * @ended: how many have
 */
struct shmgc_standstill {
	u64 began;
	bool for_owner;
	u64 cutoff;
	unsigned int passed;
	u64 next[2];
	u64 ended;
};

/**
 * struct shmgc_mutators - a heap's clients
 * @list: their struct shmgc_mutator, by id
 * @stragglers: the struct shmgc_section that have outlasted an attempt, oldest first
 * @polling: every thread is asked to stay outside sections
 * @weak_is_stale: weak references may lead to objects that a trace has found dead
 * @clearing: threads that are clearing a new buffer, without the lock
 * @unwatched_gone: how many writers that were not watched have left, or have given up writing
 * @standstill: keeps the writers out of their sections
 */
struct shmgc_mutators {
	struct list_head list;
	struct list_head stragglers;
	bool polling;
	bool weak_is_stale;
	unsigned int clearing;
	u64 unwatched_gone;
	struct shmgc_standstill standstill;
};

/**
 * struct shmgc_mutator - a client
 * @gc: its heap
 * @ops: the host's operations
 * @client: their first argument
 * @id: the host's number for it
 * @link: in the heap's list
 * @threads: its struct shmgc_mutator_thread
 * @handles: its handle table
 * @read_only: it may not allocate, and its references are checked before use
 * @checking: its threads always take the slow paths
 * @watched: the host knows every page that it can store to
 * @shut_out: it is about to be evicted, and its threads may not enter sections
 * @gone: it has ended or been evicted
 * @revoked: its mappings have been taken away for the current cycle
 */
struct shmgc_mutator {
	struct shmgc_gc *gc;
	const struct shmgc_mutator_ops *ops;
	void *client;
	u64 id;
	struct list_head link;
	struct list_head threads;
	struct shmgc_handles handles;
	bool read_only;
	bool checking;
	bool watched;
	bool shut_out;
	bool gone;
	bool revoked;
};

/**
 * struct shmgc_mutator_thread - a thread of a client
 * @link: in its client's list
 * @mutator: its client
 * @task: the host's name for it
 * @slot: what it shares with the kernel; hostile
 * @section: its open section
 * @reservation: the room that it has, or waits for
 * @buffers: the size of its allocation buffers
 * @holding_since: since when it has held up the attempt at a safepoint, or 0; safepoint.c's
 * @state_at_cycle: its slot's state at the last cycle
 * @must_sync: it should call in when it leaves its section
 */
struct shmgc_mutator_thread {
	struct list_head link;
	struct shmgc_mutator *mutator;
	void *task;
	struct shmgc_slot *slot;
	struct shmgc_section section;
	struct shmgc_reservation reservation;
	struct shmgc_buffer_pace buffers;
	u64 holding_since;
	u64 state_at_cycle;
	bool must_sync;
};

static inline bool shmgc_mutator_stands_still(const struct shmgc_mutator *mutator)
{
	return !READ_ONCE(mutator->read_only) && READ_ONCE(mutator->gc->mutators->standstill.began);
}

static inline u64 shmgc_slot_sequence(const struct shmgc_slot *slot)
{
	return READ_ONCE(slot->state) / (SHMGC_DEPTH_MASK + 1);
}

struct shmgc_mutator_thread *shmgc_mutator_next_thread(struct shmgc_gc *gc,
						       struct shmgc_mutator_thread *thread);

/* Every thread of every client; needs the lock. */
#define shmgc_for_each_thread(gc, thread) \
	for ((thread) = NULL; ((thread) = shmgc_mutator_next_thread(gc, thread));)

void shmgc_mutators_init(struct shmgc_gc *gc);

/* These need the lock. */
void shmgc_mutators_poll(struct shmgc_gc *gc, bool polling);
void shmgc_thread_signal(struct shmgc_mutator_thread *thread);
void shmgc_thread_set_must_sync(struct shmgc_mutator_thread *thread, bool must_sync);
void shmgc_thread_drop_buffer(struct shmgc_mutator_thread *thread);
void shmgc_thread_identify(struct shmgc_mutator_thread *thread, u64 now,
			   struct shmgc_straggler *who);

#endif /* _SHMGC_GC_MUTATOR_H */
