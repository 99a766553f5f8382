/* SPDX-License-Identifier: GPL-2.0 */
/* When to collect, how much, and with how many collectors. All of it needs the lock. */
#ifndef _SHMGC_GC_PACE_H
#define _SHMGC_GC_PACE_H

#include "gc/heap/heap.h"

/**
 * struct shmgc_pace - sizes are in bytes
 * @allocated: handed out since the last cycle
 * @trigger: a cycle is due when @allocated reaches this
 * @nursery: how much allocation a young cycle can take within the pause goal
 * @young_work: what the last young cycle had to scan
 * @crowd: how many threads the recent pauses have put to sleep
 * @allocators: threads that have asked for memory since the last cycle
 * @were_allocators: the same for the time before it
 * @used_after_full: regions in use after the last full cycle
 * @used_after_cycle: and after the last cycle of any kind
 * @allocated_at_tick: the running total at the last tick
 * @has_garbage: something has let go of old objects since the last full cycle
 * @idle_not_before: an idle heap gets no full cycle before this time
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
	long used_after_full;
	long used_after_cycle;
	u64 allocated_at_tick;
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
 */
struct shmgc_buffer_pace {
	u64 cycle;
	u32 words;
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
bool shmgc_pace_wants_full(const struct shmgc_gc *gc);
unsigned int shmgc_pace_workers(const struct shmgc_gc *gc, bool full);
void shmgc_pace_after_cycle(struct shmgc_gc *gc, bool full, u64 work, u64 duration);
void shmgc_pace_after_failure(struct shmgc_gc *gc, unsigned int failures, long room);
bool shmgc_pace_expects_garbage(const struct shmgc_gc *gc);
bool shmgc_pace_tick(struct shmgc_gc *gc);

static inline bool shmgc_pace_due(const struct shmgc_gc *gc)
{
	return gc->pace->allocated >= gc->pace->trigger;
}

#endif /* _SHMGC_GC_PACE_H */
