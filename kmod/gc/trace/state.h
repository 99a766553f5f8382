/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace reclaims old objects without a long pause. It marks while the threads run, by
 * incremental update: each young cycle reports the cards that it has cleaned and the roots
 * that it has read, and what it promotes is born traced.
 *
 *          pacing              all regions seen
 *   IDLE ---------> CHOOSING -------------------> MARKING
 *    ^                                               | closes, within a young cycle
 *    |     no candidate left          all swept      v
 *    |<-------------------- EVACUATING <-------- SWEEPING
 *    |
 *    '<--- CANCELLING <--- from any state: a full cycle, a reset or damage
 *
 * A reference from a traced object to an untraced old one is on the stack, or on a dirty or
 * an owed card. So the trace can close only in a cycle that has cleaned every card: one
 * without stragglers. tests/models/trace.pml checks this.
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

enum shmgc_trace_state {
	SHMGC_TRACE_IDLE,
	SHMGC_TRACE_CHOOSING, /* the sparse regions, which become candidates */
	SHMGC_TRACE_MARKING, /* and remembering the references into candidates */
	SHMGC_TRACE_SWEEPING,
	SHMGC_TRACE_EVACUATING, /* each young cycle takes a few candidates */
	SHMGC_TRACE_CANCELLING,
};

/**
 * struct shmgc_trace - belongs to the tracer, and during a cycle to that
 * @state: only trace.c changes it, under the GC lock
 * @job: the tracer
 * @gc: the heap
 * @collector: what runs the tracer, or NULL once it has left
 * @active: not 0 until the tracer has stopped touching the heap
 * @index: the next region to choose from, to sweep or to clear
 * @walk: through the roots; it needs the GC lock
 * @owing: the regions that have owed cards, in the order in which they are scanned
 * @scanning: the region whose turn it is
 * @blocks: and those of its owed cards that are left
 * @candidates: the regions to evacuate
 * @has_doubts: it has met an impossible reference or header, and must not close
 * @misses: closings that have run out of time
 * @busy_ns: the tracer's time
 * @depth: entries in @stack
 * @stack: references to old objects that may not be traced yet
 */
struct shmgc_trace {
	enum shmgc_trace_state state;
	struct shmgc_job job;
	struct shmgc_gc *gc;
	struct shmgc_collector *collector;
	atomic_t active;
	size_t index;
	struct shmgc_walk walk;
	struct list_head owing;
	struct shmgc_region *scanning;
	u64 blocks[SHMGC_BLOCK_MAP_WORDS];
	struct list_head candidates;
	bool has_doubts;
	unsigned int misses;
	u64 busy_ns;
	u32 depth;
	u64 stack[SHMGC_TRACE_STACK_SIZE];
};

static inline bool shmgc_trace_is_active(const struct shmgc_gc *gc)
{
	return gc->trace->state != SHMGC_TRACE_IDLE;
}

/* Whether cycles have to report the cards that they clean, and the roots that they read. */
static inline bool shmgc_trace_is_watching(const struct shmgc_gc *gc)
{
	enum shmgc_trace_state state = gc->trace->state;

	if (state == SHMGC_TRACE_SWEEPING || state == SHMGC_TRACE_EVACUATING)
		return !list_empty(&gc->trace->candidates);
	return state == SHMGC_TRACE_MARKING;
}

/* Whether the tracer has seen all that has been reported so far. */
static inline bool shmgc_trace_has_caught_up(const struct shmgc_trace *trace)
{
	return !trace->depth && !trace->scanning && list_empty(&trace->owing) &&
	       !shmgc_walk_has_more(&trace->walk);
}

#endif /* _SHMGC_GC_TRACE_STATE_H */
