/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of a cycle, and of each worker's share in it.
 *
 * The coordinator prepares the regions and the workers, and from then on all
 * that is shared is handed over by messages: a worker touches only what it owns,
 * until it says that its phase is done. The one exception is in ownership.c.
 *
 * A stage that is the coordinator's own work is a function of the cycle, called under
 * the lock. It does a bounded amount, and returns true when the stage is complete.
 * At the first call cycle->entered is false.
 */
#ifndef _SHMGC_GC_CYCLE_H
#define _SHMGC_GC_CYCLE_H

#include "gc/heap/space.h"
#include "gc/mutator/roots.h"
#include "gc/mutator/safepoint.h"
#include "gc/phases/compact.h"
#include "gc/phases/flush.h"
#include "gc/phases/mail.h"
#include "gc/phases/mark.h"
#include "gc/phases/plan.h"
#include "gc/sched/termination.h"

/* Entries of the roles table. A region that is being collected has its owner's number plus 1. */
#define SHMGC_ROLE_NONE 0
#define SHMGC_ROLE_FROZEN 63
#define SHMGC_ROLE_MOVED 0x80 /* added by the plan */

/* A step looks at about this many regions, or this many objects and cards. */
#define SHMGC_STEP_REGIONS 128
#define SHMGC_STEP_UNITS 4096

/* A shorter goal still gets this much done in a pause. The fuzzer's heaps need less. */
#ifndef SHMGC_ALLOWANCE_MIN_US
#define SHMGC_ALLOWANCE_MIN_US 100U
#endif

/**
 * struct shmgc_worker - one collector's share of a heap's cycle
 * @job: in its collector's list from start to finish
 * @gc: the heap
 * @collector: what runs it in this cycle
 * @id: its number; 0 runs beside the coordinator, and has the roots
 * @task: what its steps do at present, or NULL
 * @owned: its regions
 * @scans: the regions that it scans for roots
 * @cursor: how far its task has come in one of those lists
 * @roots: and in the roots
 * @marking: its mark stack's depth, and its counts of batches
 * @survey: what it has measured for the plan
 * @moving: the regions that it has yet to move
 * @flushing: what it knows of the regions that moved
 * @outbox: messages that wait for room in a ring
 * @batches: references for each other worker
 * @stack: the mark stack
 * @log: the places in old regions where it has found references into the collection set
 * @ownership: 1 while some worker, for one step at most, marks in this worker's regions
 * @idle: it has nothing to mark, so others may borrow its regions to follow a chain
 */
struct shmgc_worker {
	struct shmgc_job job;
	struct shmgc_gc *gc;
	struct shmgc_collector *collector;
	unsigned int id;
	enum shmgc_step (*task)(struct shmgc_worker *worker);
	struct shmgc_region *owned;
	struct shmgc_region *scans;
	struct shmgc_region *cursor;
	struct shmgc_root_cursor roots;
	struct shmgc_marking marking;
	struct shmgc_survey survey;
	struct shmgc_moving moving;
	struct shmgc_flushing flushing;
	DECLARE_KFIFO_PTR(outbox, struct shmgc_outgoing);
	struct shmgc_batch *batches;
	u64 *stack;
	u64 *log;
	atomic_t ownership ____cacheline_aligned;
	bool idle;
};

/**
 * struct shmgc_attribution - how far attribute.c has come
 * @kind: the SHMGC_HELD_* that was marked from last
 * @words_before: what was marked before that
 * @words: and what is now, in the regions counted so far
 * @gap_words: not marked, between the objects of those that hold a pin
 */
struct shmgc_attribution {
	u32 kind;
	u64 words_before;
	u64 words;
	u64 gap_words;
};

/**
 * struct shmgc_census - what census.c has found
 * @cards: dirty ones that it has taken
 * @regions: that had them
 * @unparked: regions whose parked cards it has made dirty
 * @must_park: a straggler can store
 * @is_partial: it has left dirty cards, or parked ones that were due
 * @undealt: old regions with dirty cards that no worker has been given yet
 */
struct shmgc_census {
	u64 cards;
	u64 regions;
	u64 unparked;
	bool must_park;
	bool is_partial;
	struct shmgc_queue undealt;
};

/**
 * struct shmgc_cycle - the coordinator's state
 * @job: in the list of @home
 * @gc: the heap
 * @home: the collector that coordinates
 * @workers: allocated as the heap grows, under its lock
 * @nr_allocated: how many
 * @picked: scratch space for choosing collectors
 * @active: jobs that have yet to leave their collectors
 * @number: counts the heap's cycles
 * @flags: SHMGC_CYCLE_* and SHMGC_COLLECT_*
 * @nr_workers: how many take part
 * @stage: the coordinator's place in its list of stages; past the end between cycles
 * @entered: it has begun that stage
 * @started: the workers have been sent start
 * @marking: and they have not all run out of work yet
 * @awaited: answers that the stage waits for
 * @set: the collection set: regions that are collected or frozen
 * @cursor: how far the stage has come in a list
 * @index: or in a table
 * @roots: or in the roots
 * @dealt: regions given to workers so far
 * @paused_at: when the gate closed
 * @words_before: what the heap held then, live or not
 * @live_before: and what was old
 * @moved_words: in this cycle
 * @evacuated_words: live in the candidates that it has taken
 * @closing_at: when its own work was done, and it turned to closing the trace
 * @caught_up: the tracers had nothing left to do when the cycle began
 * @effort: its budgets are doubled this many times, so that a trace can close
 * @strays: regions that it has left partly scattered
 * @cards: blocks that it scanned for roots
 * @frozen: regions that it left to stragglers
 * @failed: 1 once damage has been found; the finder then fills in @damage
 * @damage: what was found, and where
 * @census: the dirty cards
 * @termination: detects the end of marking
 * @attribution: what keeps the live objects
 * @plan: where objects go
 */
struct shmgc_cycle {
	struct shmgc_job job;
	struct shmgc_gc *gc;
	struct shmgc_collector *home;
	struct shmgc_worker *workers[SHMGC_WORKERS_MAX];
	unsigned int nr_allocated;
	struct shmgc_collector *picked[SHMGC_WORKERS_MAX];
	atomic_t active;

	u64 number;
	u32 flags;
	unsigned int nr_workers;
	unsigned int stage;
	bool entered;
	bool started;
	bool marking;
	unsigned int awaited;
	struct list_head set;
	struct list_head *cursor;
	size_t index;
	struct shmgc_root_cursor roots;
	unsigned long dealt;
	u64 paused_at;
	u64 words_before;
	u64 live_before;
	u64 moved_words;
	u64 evacuated_words;
	u64 closing_at;
	bool caught_up;
	unsigned int effort;
	long strays;
	u64 cards;
	long frozen;
	atomic_t failed;
	struct shmgc_damage damage;
	struct shmgc_census census;
	struct shmgc_termination termination;
	struct shmgc_attribution attribution;
	struct shmgc_plan plan;
};

static inline bool shmgc_cycle_full(const struct shmgc_cycle *cycle)
{
	return cycle->flags & SHMGC_CYCLE_FULL;
}

static inline bool shmgc_cycle_tenures(const struct shmgc_cycle *cycle)
{
	return cycle->flags & SHMGC_CYCLE_TENURE;
}

/* The time that the cycle's budgets are reckoned from. */
static inline u64 shmgc_cycle_allowance_us(const struct shmgc_cycle *cycle)
{
	return (u64)max(cycle->gc->config.pause_goal_us, SHMGC_ALLOWANCE_MIN_US) << cycle->effort;
}

static inline enum shmgc_root_set shmgc_cycle_roots(const struct shmgc_cycle *cycle)
{
	return shmgc_cycle_full(cycle) ? SHMGC_ROOTS_ALL : SHMGC_ROOTS_NEW_ANCHORS;
}

static inline bool shmgc_cycle_failed(const struct shmgc_cycle *cycle)
{
	return atomic_read(&cycle->failed);
}

/* From this block on all objects are scanned; before it, only those on dirty cards. */
static inline u32 shmgc_cycle_first_block(const struct shmgc_cycle *cycle,
					  const struct shmgc_region *region)
{
	if (shmgc_cycle_full(cycle))
		return 0;
	/* A new large object was all zero, so its cards say where it has references. */
	if (region->head || region->state == SHMGC_REGION_OLD)
		return shmgc_region_blocks(cycle->gc);
	return shmgc_first_buffer(cycle->gc, region) / SHMGC_BLOCK_WORDS;
}

void shmgc_cycle_fail(struct shmgc_cycle *cycle, u32 cause, u64 address, u64 value);
void shmgc_cycle_put(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_CYCLE_H */
