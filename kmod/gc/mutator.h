/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What holds references outside the heap, as the collector sees it: clients
 * with their threads and handles, and anchors. The heap's lock guards all
 * fields, and lists and tables change only behind its gate.
 */
#ifndef _SHMGC_GC_MUTATOR_H
#define _SHMGC_GC_MUTATOR_H

#include "base.h"

struct shmgc_gc;

#define SHMGC_HANDLE_CHUNK ((u32)BIT(SHMGC_HANDLE_SHIFT))

/**
 * struct shmgc_handles - a client's handle table
 * @shared: the entries; hostile
 * @dirty: a byte for each chunk of entries; hostile
 * @copy: the entries as the last cycle read and checked them. A client can write
 *	@shared at any time, so marking uses only this.
 * @chunks: the chunks that the current cycle has copied
 * @nr_chunks: how many
 * @count: entries, a multiple of SHMGC_HANDLE_CHUNK
 */
struct shmgc_handles {
	u64 *shared;
	u8 *dirty;
	u64 *copy;
	u32 *chunks;
	u32 nr_chunks;
	u32 count;
};

/**
 * struct shmgc_mutator - a client
 * @link: in the heap's list
 * @threads: its struct shmgc_mutator_thread
 * @handles: its handle table
 * @read_only: it may not allocate, and its references are checked before use
 * @checking: its threads always take the slow paths
 * @gone: it has ended or been evicted; set without the lock
 * @revoked: its mappings have been taken away for the current cycle
 */
struct shmgc_mutator {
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
 * struct shmgc_appetite - a thread's dealings with the allocator
 * @sequence: the section that last asked for memory
 * @taken: bytes that this section has been given
 * @buffer_words: size of the next buffer
 * @cycle: the heap's count of cycles at the last request
 * @credit: regions set aside for the thread
 * @reserved: it asked for @credit, rather than being given it after a failure
 * @spending: it has started on @credit, which ends with that section
 * @reserving: an interrupted call is waiting for @credit
 * @starved: the regions that it waits for a cycle to find, or 0
 * @needed: the bytes that the failed section had asked for
 * @needs_run: there was room for its large object, but no run of addresses
 * @served: such a wait has ended, and the retry has neither got further nor failed
 * @served_at: its last section before it learnt of that, or U64_MAX until it has
 * @spared: a failure that might have been final has been answered with EAGAIN
 * @verdict: if the wait found all the room there is, the error for running out of it
 */
struct shmgc_appetite {
	u64 sequence;
	u64 taken;
	u32 buffer_words;
	u64 cycle;
	long credit;
	bool reserved;
	bool spending;
	bool reserving;
	long starved;
	u64 needed;
	bool needs_run;
	bool served;
	u64 served_at;
	bool spared;
	int verdict;
};

/**
 * struct shmgc_mutator_thread - a thread of a client
 * @link: in its client's list
 * @straggling: in the heap's list, by horizon, while its section holds up cycles
 * @mutator: its client
 * @slot: what it shares with the kernel; hostile
 * @section: its open section
 * @appetite: its allocations
 * @nudged: it should call in when it leaves its section
 */
struct shmgc_mutator_thread {
	struct list_head link;
	struct list_head straggling;
	struct shmgc_mutator *mutator;
	struct shmgc_slot *slot;
	struct shmgc_section section;
	struct shmgc_appetite appetite;
	bool nudged;
};

/**
 * struct shmgc_anchor - a reference that the kernel holds
 * @link: in one of the heap's lists
 * @ref: the reference, which cycles keep up to date; 0 after a reset
 * @client: the id of the client it belongs to, or 0; only for listings
 * @kind: SHMGC_HELD_*, or 0 in a listing's bookmark. The object of a SHMGC_HELD_PIN does not move.
 */
struct shmgc_anchor {
	struct list_head link;
	u64 ref;
	u64 client;
	u32 kind;
};

static inline u64 shmgc_slot_sequence(const struct shmgc_slot *slot)
{
	return READ_ONCE(slot->state) / (SHMGC_DEPTH_MASK + 1);
}

struct shmgc_mutator_thread *shmgc_mutator_next_thread(struct shmgc_gc *gc,
						       struct shmgc_mutator_thread *thread);

/* Every thread of every client; needs the lock. */
#define shmgc_for_each_thread(gc, thread) \
	for ((thread) = NULL; ((thread) = shmgc_mutator_next_thread(gc, thread));)

/* These need the gate. */
void shmgc_mutator_init(struct shmgc_mutator *mutator);
void shmgc_mutator_add(struct shmgc_gc *gc, struct shmgc_mutator *mutator);
void shmgc_mutator_remove(struct shmgc_gc *gc, struct shmgc_mutator *mutator);
void shmgc_mutator_restrict(struct shmgc_gc *gc, struct shmgc_mutator *mutator);
void shmgc_mutator_add_thread(struct shmgc_gc *gc, struct shmgc_mutator *mutator,
			      struct shmgc_mutator_thread *thread, struct shmgc_slot *slot);
void shmgc_mutator_remove_thread(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread);
int shmgc_mutator_read_handle(struct shmgc_gc *gc, struct shmgc_mutator *mutator, u32 index,
			      u64 *ref);
int shmgc_mutator_fill_handle(struct shmgc_gc *gc, struct shmgc_mutator *mutator, u32 index,
			      u64 ref);
void shmgc_anchor_add(struct shmgc_gc *gc, struct shmgc_anchor *anchor);
void shmgc_anchor_remove(struct shmgc_gc *gc, struct shmgc_anchor *anchor);

/* These need the lock. */
void shmgc_mutator_signal(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread);
void shmgc_mutator_signal_all(struct shmgc_gc *gc);
bool shmgc_mutator_in_section(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 now);
void shmgc_mutator_forget_section(struct shmgc_mutator_thread *thread);

#endif /* _SHMGC_GC_MUTATOR_H */
