/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Clients and their threads, as the collector sees them. The heap's lock guards
 * all fields. The list of clients changes only behind its gate, but threads come and
 * go during a pause too.
 */
#ifndef _SHMGC_GC_MUTATOR_H
#define _SHMGC_GC_MUTATOR_H

#include "gc/heap/heap.h"
#include "gc/mutator/handles.h"

/**
 * struct shmgc_mutators - a heap's clients
 * @list: their struct shmgc_mutator, by id
 * @stragglers: threads whose sections have held up a cycle, by horizon
 * @polling: every thread is asked to stay outside sections
 * @clearing: threads that are clearing a new buffer, without the lock
 * @reserved: regions that are set aside for threads
 * @writers_joined: how many clients have ever attached for writing
 */
struct shmgc_mutators {
	struct list_head list;
	struct list_head stragglers;
	bool polling;
	unsigned int clearing;
	long reserved;
	u64 writers_joined;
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
	bool gone;
	bool revoked;
};

/**
 * struct shmgc_section - the open section of a thread, as far as the kernel has seen it
 * @sequence: its number
 * @seen: when the kernel first saw it, or 0 if none is known
 * @held_since: when the thread first made a stop fail since the last cycle, in any section
 * @strikes: the stops that it has made fail since then, or since another was blamed
 * @horizon: it can point only into regions born by this time, or 0 if not known
 * @switches: the thread's count of context switches that @horizon depends on
 */
struct shmgc_section {
	u64 sequence;
	u64 seen;
	u64 held_since;
	unsigned int strikes;
	u64 horizon;
	u64 switches;
};

/**
 * struct shmgc_alloc_state - a thread's dealings with the allocator
 * @sequence: the section that last asked for memory
 * @taken: bytes that this section has been given
 * @buffer_words: size of the next buffer
 * @cycle: the heap's count of cycles at the last request
 * @reserved: regions set aside for the thread
 * @requested: it asked for @reserved, rather than being given it after a failure
 * @spending: it has started on @reserved, which ends with that section
 * @reserving: an interrupted call is waiting for @reserved
 * @starved: the regions that it waits for a cycle to find, or 0
 * @needed: the bytes that the failed section had asked for
 * @needs_run: there was room for its large object, but no run of addresses
 * @served: such a wait has ended, and the retry has neither got further nor failed
 * @served_at: its last section before it learnt of that, or U64_MAX until it has
 * @spared: a failure that might have been final has been answered with EAGAIN
 * @error: if the wait found all the room there is, the error for running out of it
 */
struct shmgc_alloc_state {
	u64 sequence;
	u64 taken;
	u32 buffer_words;
	u64 cycle;
	long reserved;
	bool requested;
	bool spending;
	bool reserving;
	long starved;
	u64 needed;
	bool needs_run;
	bool served;
	u64 served_at;
	bool spared;
	int error;
};

/**
 * struct shmgc_mutator_thread - a thread of a client
 * @link: in its client's list
 * @straggling: in the heap's list, by horizon, while its section holds up cycles
 * @mutator: its client
 * @task: the host's name for it
 * @slot: what it shares with the kernel; hostile
 * @section: its open section
 * @alloc: its allocations
 * @must_sync: it should call in when it leaves its section
 */
struct shmgc_mutator_thread {
	struct list_head link;
	struct list_head straggling;
	struct shmgc_mutator *mutator;
	void *task;
	struct shmgc_slot *slot;
	struct shmgc_section section;
	struct shmgc_alloc_state alloc;
	bool must_sync;
};

static inline u64 shmgc_slot_sequence(const struct shmgc_slot *slot)
{
	return READ_ONCE(slot->state) / (SHMGC_DEPTH_MASK + 1);
}

static inline enum shmgc_task_state shmgc_thread_observe(const struct shmgc_mutator_thread *thread,
							 u64 *switches)
{
	return thread->mutator->ops->observe(thread->mutator->client, thread->task, switches);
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
bool shmgc_thread_in_section(struct shmgc_mutator_thread *thread, u64 now);
void shmgc_thread_forget_section(struct shmgc_mutator_thread *thread);
void shmgc_thread_drop_buffer(struct shmgc_mutator_thread *thread);

#endif /* _SHMGC_GC_MUTATOR_H */
