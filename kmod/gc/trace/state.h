/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace reclaims old objects without a long pause. It marks while the threads run, by
 * incremental update: each young cycle reports the cards that it has cleaned and the roots
 * that it has read, and what it promotes is born traced.
 *
 *          pacing              all regions seen           closes, within a young cycle
 *   IDLE ---------> CHOOSING -------------------> MARKING ---------------------------.
 *    ^                                                                               v
 *    |   no candidate left             all swept              no weak reference is stale
 *    |<-------------------- EVACUATING <-------- SWEEPING <------------------- CLEARING
 *    |
 *    '<--- CANCELLING <--- from any state: a full cycle, a reset or damage
 *
 * A reference from a traced object to an untraced old one is queued, or on a dirty or
 * an owed card. So the trace can close only in a cycle that has cleaned every card. A
 * straggler may hold any frozen object, so there must be none, or the trace must have spared
 * all those objects. tests/models/trace.pml checks this.
 */
#ifndef _SHMGC_GC_TRACE_STATE_H
#define _SHMGC_GC_TRACE_STATE_H

#include "gc/heap/region.h"
#include "gc/mutator/walk.h"
#include "gc/sched/collector.h"

/*
 * The objects and slots in a step, which holds up a pause for up to about 50 microseconds.
 * The fuzzer makes that small, to get in between.
 */
#ifndef SHMGC_TRACE_STEP_UNITS
#define SHMGC_TRACE_STEP_UNITS 1024
#endif
#define SHMGC_TRACE_STACK_SIZE SHMGC_TRACE_STEP_UNITS

#define SHMGC_TRACERS_MAX 16

enum shmgc_trace_state {
	SHMGC_TRACE_IDLE,
	SHMGC_TRACE_CHOOSING, /* the sparse regions, which become candidates */
	SHMGC_TRACE_MARKING, /* and remembering the references into candidates */
	SHMGC_TRACE_CLEARING, /* the weak references to dead objects */
	SHMGC_TRACE_SWEEPING,
	SHMGC_TRACE_EVACUATING, /* each young cycle takes a few candidates */
	SHMGC_TRACE_CANCELLING,
};

/**
 * struct shmgc_tracer - one collector's share of a trace
 * @job: in its collector's list while it has work; the first tracer leads, and stays longer
 * @gc: the heap
 * @collector: what runs it
 * @id: its number. It owns the regions whose index has that remainder.
 * @is_listed: its job is in that list, or on its way; the leader's needs the GC lock
 * @is_narrow: its last step left it with no more than a chain to follow
 * @is_alone: for this step it has the pass for writing, and owns every region
 * @owing: its regions that have owed cards, in the order in which they are scanned
 * @scanning: the region whose turn it is
 * @blocks: and those of its owed cards that are left
 * @scanned: owed cards that it has scanned in this trace
 * @busy_ns: its time in this trace
 * @sent: batches
 * @received: batches
 * @pending: mask of the tracers for whom a batch is not empty
 * @batch_full: a batch is full
 * @depth: entries in @stack
 * @stack: references to old objects that may not be traced yet
 * @batches: references for each other tracer
 *
 * From @is_alone on, it needs the gate's pass. Others touch it with the pass for writing, or in
 * a cycle.
 */
struct shmgc_tracer {
	struct shmgc_job job;
	struct shmgc_gc *gc;
	struct shmgc_collector *collector;
	unsigned int id;
	bool is_listed;
	bool is_narrow;
	bool is_alone;
	struct list_head owing;
	struct shmgc_region *scanning;
	u64 blocks[SHMGC_BLOCK_MAP_WORDS];
	u64 scanned;
	u64 busy_ns;
	u64 sent;
	u64 received;
	u64 pending;
	bool batch_full;
	u32 depth;
	u64 stack[SHMGC_TRACE_STACK_SIZE];
	struct shmgc_batch batches[];
};

/**
 * struct shmgc_trace - guarded by the GC lock; what tracers read also by the gate's pass
 * @state: only trace.c changes it
 * @number: changes with the state, which makes the batches in the rings stale
 * @tracers: allocated as the heap grows
 * @nr_allocated: how many
 * @nr_tracers: how many take part, a power of two
 * @active: listed tracers and messages in rings, all of which may touch the heap
 * @index: the next region to choose from, to spare, to clear or to sweep
 * @walk: through the roots
 * @candidates: the regions to evacuate
 * @remembering: lets tracers share that list, and the remembered cards
 * @has_doubts: it has met an impossible reference or header, and must not close
 * @has_weak: some region has weak references that may need clearing
 * @scan_budget: more scans of owed cards than this mean that writers are outrunning it
 * @misses: closings that have run out of time
 * @blocked_since: since when stragglers have kept it from closing, or 0
 * @sparing: it keeps all objects of the regions born by this time, for stalled sections
 * @spared: the same, once it has traced them all
 * @leader: what only the first tracer uses, without a lock
 * @leader.to_start: mask of the others that it has yet to send start
 * @leader.is_waiting: it has nothing to do before a message, a kick or its deadline
 * @leader.hold_at: when it may next hold the writers back
 */
struct shmgc_trace {
	enum shmgc_trace_state state;
	u64 number;
	struct shmgc_tracer *tracers[SHMGC_TRACERS_MAX];
	unsigned int nr_allocated;
	unsigned int nr_tracers;
	atomic_t active;
	size_t index;
	struct shmgc_walk walk;
	struct list_head candidates;
	spinlock_t remembering; /* guards candidates among tracers */
	bool has_doubts;
	bool has_weak;
	u64 scan_budget;
	unsigned int misses;
	u64 blocked_since;
	u64 sparing;
	u64 spared;
	struct {
		u64 to_start;
		bool is_waiting;
		u64 hold_at;
	} leader;
};

static inline bool shmgc_trace_is_active(const struct shmgc_gc *gc)
{
	return gc->trace->state != SHMGC_TRACE_IDLE;
}

/* Whether cycles have to report the cards that they clean, and the roots that they read. */
static inline bool shmgc_trace_is_watching(const struct shmgc_gc *gc)
{
	enum shmgc_trace_state state = gc->trace->state;

	if (state > SHMGC_TRACE_MARKING && state < SHMGC_TRACE_CANCELLING)
		return !list_empty(&gc->trace->candidates);
	return state == SHMGC_TRACE_MARKING;
}

static inline bool shmgc_tracer_has_owed(const struct shmgc_tracer *tracer)
{
	return tracer->scanning || !list_empty(&tracer->owing);
}

#endif /* _SHMGC_GC_TRACE_STATE_H */
