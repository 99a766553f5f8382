/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When to collect, how much, and with how many collectors. All of it needs the lock.
 * A major collection reclaims old objects: it is a full cycle or a trace.
 */
#ifndef _SHMGC_GC_PACE_H
#define _SHMGC_GC_PACE_H

#include "gc/heap/heap.h"

/**
 * struct shmgc_fill - how full a heap is, in regions
 * @used: those that hold old objects
 * @occupied: the same, less the holes on offer
 */
struct shmgc_fill {
	long used;
	long occupied;
};

/**
 * struct shmgc_pace - sizes are in bytes
 * @allocated: handed out since the last cycle
 * @trigger: a cycle is due when @allocated reaches this
 * @nursery: how much allocation a young cycle can take within the pause goal
 * @young_work: what the last young cycle had to scan
 * @crowd: how many threads the recent pauses have put to sleep
 * @allocators: threads that have asked for memory since the last cycle
 * @were_allocators: the same for the time before it
 * @after_major: how full the last full cycle or trace left the heap
 * @after_cycle: and the last cycle of any kind
 * @before_trace: how full it was when the last trace began
 * @before_marking: the regions occupied once it had set its candidates aside
 * @cycles_before_trace: how many cycles there had been when it began
 * @collected_through: all that was garbage at the start of this cycle has been reclaimed
 * @race_horizon: the trace can close around stragglers up to this horizon
 * @frozen_streak: how many of the last cycles, in a row, have run around stragglers
 * @is_racing: it is marking or sweeping, and has to finish that before the room runs out
 * @is_deferred: the cycle that is due cannot begin yet, so the nursery should grow slowly
 * @is_fragmented: that trace left it sparse, and another one could evacuate some of it
 * @allocated_at_tick: the running total at the last tick
 * @allocated_at_major: and when the last major collection began
 * @has_garbage: something has let go of old objects since the last major collection
 * @idle_not_before: an idle heap gets no major collection before this time
 * @rest_until: threads that wait for a cycle start no attempt before this time
 * @pauses: histograms
 * @ticks_stopped: the heap is about to be destroyed
 */
struct shmgc_pace {
	u64 allocated;
	u64 trigger;
	u64 nursery;
	u64 young_work;
	unsigned int crowd;
	unsigned int allocators;
	unsigned int were_allocators;
	struct shmgc_fill after_major;
	struct shmgc_fill after_cycle;
	struct shmgc_fill before_trace;
	long before_marking;
	u64 cycles_before_trace;
	u64 collected_through;
	u64 race_horizon;
	u64 frozen_streak;
	bool is_racing;
	bool is_deferred;
	bool is_fragmented;
	u64 allocated_at_tick;
	u64 allocated_at_major;
	bool has_garbage;
	u64 idle_not_before;
	u64 rest_until;
	u64 pauses[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS];
	bool ticks_stopped;
};

/**
 * struct shmgc_buffer_pace - one thread's
 * @cycle: 1 more than the heap's count of cycles at the thread's last request
 * @words: the size of its last buffer
 * @not_before: it has allocated under pressure, and may not enter a section before this time
 * @held_until: the same for dirtying cards; 0 if this trace has not held it back yet
 * @held_in: its sections up to this number have been accounted for in that
 */
struct shmgc_buffer_pace {
	u64 cycle;
	u32 words;
	u64 not_before;
	u64 held_until;
	u64 held_in;
};

void shmgc_pace_init(struct shmgc_gc *gc);
void shmgc_pace_set_trigger(struct shmgc_gc *gc);
void shmgc_pace_schedule_tick(struct shmgc_gc *gc);
u32 shmgc_pace_buffer_words(struct shmgc_mutator_thread *thread);
long shmgc_pace_spare_regions(const struct shmgc_mutator_thread *thread);
void shmgc_pace_count_bytes(struct shmgc_mutator_thread *thread, u64 bytes);
void shmgc_pace_record_pause(struct shmgc_gc *gc, unsigned int kind, u64 ns);
void shmgc_pace_record_crowd(struct shmgc_gc *gc, u64 threads);
void shmgc_pace_rest_until(struct shmgc_gc *gc, u64 time);
void shmgc_pace_defer_cycle(struct shmgc_gc *gc, bool deferred);
bool shmgc_pace_wants_major(const struct shmgc_gc *gc);
bool shmgc_pace_prefers_trace(const struct shmgc_gc *gc);
bool shmgc_pace_wants_holes(const struct shmgc_gc *gc);
void shmgc_pace_before_trace(struct shmgc_gc *gc);
void shmgc_pace_begin_race(struct shmgc_gc *gc);
void shmgc_pace_race_around(struct shmgc_gc *gc, u64 horizon);
void shmgc_pace_hold_writers(struct shmgc_gc *gc, unsigned int misses, u64 now);
void shmgc_pace_release_writers(struct shmgc_gc *gc);
u64 shmgc_pace_delay(const struct shmgc_mutator_thread *thread);
void shmgc_pace_note_refusal(struct shmgc_mutator_thread *thread);
void shmgc_pace_end_race(struct shmgc_gc *gc, bool has_swept);
bool shmgc_pace_trace_is_overdue(const struct shmgc_gc *gc);
void shmgc_pace_after_trace(struct shmgc_gc *gc, u64 duration);
unsigned int shmgc_pace_tracers(const struct shmgc_gc *gc);
unsigned int shmgc_pace_workers(const struct shmgc_gc *gc, bool full);
void shmgc_pace_measure_young(struct shmgc_gc *gc, u64 work, u64 cards, u64 duration);
void shmgc_pace_measure_full(struct shmgc_gc *gc, u64 duration);
void shmgc_pace_after_cycle(struct shmgc_gc *gc);
void shmgc_pace_after_failure(struct shmgc_gc *gc, unsigned int failures, long room);
bool shmgc_pace_expects_garbage(const struct shmgc_gc *gc);
bool shmgc_pace_tick(struct shmgc_gc *gc);

static inline bool shmgc_pace_due(const struct shmgc_gc *gc)
{
	return gc->pace->allocated >= gc->pace->trigger;
}

#endif /* _SHMGC_GC_PACE_H */
