/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel knows of each thread's open section. All of it needs the GC lock.
 *
 * A thread that is off its CPU can point only into the regions that exist at that moment.
 * That moment is its horizon, and it holds for as long as the thread does not run.
 */
#ifndef _SHMGC_GC_SECTION_H
#define _SHMGC_GC_SECTION_H

#include "gc/heap/heap.h"

struct shmgc_mutator_thread;

enum shmgc_section_state {
	SHMGC_SECTION_CLOSED, /* at the last look */
	SHMGC_SECTION_ACTIVE, /* the thread may be running, and may point anywhere */
	SHMGC_SECTION_PARKED, /* it was off its CPU, and has a horizon */
	SHMGC_SECTION_STALLED, /* and has slept so long that the heap's limit rises for it */
};

/**
 * struct shmgc_section - a thread's outermost section; only section.c writes it
 * @state: what the last look found
 * @sequence: its number
 * @seen: when the kernel first saw it
 * @straggling: in the heap's list, once it has outlasted an attempt at a safepoint
 * @parked_at: when it got its horizon
 * @switches: the thread's count of context switches at that time
 * @horizon: it can point only into regions born by this tick of the space's clock
 * @retained: how many regions that is
 */
struct shmgc_section {
	enum shmgc_section_state state;
	u64 sequence;
	u64 seen;
	struct list_head straggling;
	u64 parked_at;
	u64 switches;
	u64 horizon;
	long retained;
};

/**
 * struct shmgc_straggler_sum - what the stragglers amount to
 * @horizon: the latest of their horizons, or 0
 * @retained: the most regions that were in use at any of those
 * @allowance: regions by which the stalled ones raise the limit
 * @count: how many there are
 * @stalled: how many of them are stalled
 * @writers: and how many can store
 */
struct shmgc_straggler_sum {
	u64 horizon;
	long retained;
	long allowance;
	unsigned int count;
	unsigned int stalled;
	unsigned int writers;
};

static inline bool shmgc_section_is_open(const struct shmgc_section *section)
{
	return section->state != SHMGC_SECTION_CLOSED;
}

static inline bool shmgc_section_is_straggling(const struct shmgc_section *section)
{
	return !list_empty(&section->straggling);
}

void shmgc_section_init(struct shmgc_section *section);
void shmgc_section_forget(struct shmgc_section *section);
bool shmgc_section_look(struct shmgc_mutator_thread *thread, u64 now);
enum shmgc_task_state shmgc_section_observe(struct shmgc_mutator_thread *thread, u64 now);
bool shmgc_section_still_sleeps(const struct shmgc_mutator_thread *thread);
void shmgc_section_straggle(struct shmgc_mutator_thread *thread);
struct shmgc_straggler_sum shmgc_stragglers_sum(const struct shmgc_gc *gc);
struct shmgc_mutator_thread *shmgc_stragglers_oldest(const struct shmgc_gc *gc);

#endif /* _SHMGC_GC_SECTION_H */
