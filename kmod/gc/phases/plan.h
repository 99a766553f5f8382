/* SPDX-License-Identifier: GPL-2.0 */
/* Deciding where objects go. */
#ifndef _SHMGC_GC_PLAN_H
#define _SHMGC_GC_PLAN_H

#include "gc/phases/scratch.h"
#include "gc/sched/collector.h"

struct shmgc_cycle;
struct shmgc_worker;

/**
 * struct shmgc_survey - what a worker has found in its regions, in words
 * @large: live in large objects
 * @small: live in small ones
 * @gain: that moving could free
 */
struct shmgc_survey {
	u64 large;
	u64 small;
	u64 gain;
};

/**
 * struct shmgc_plan - deciding where objects go
 * @compact: whether moving is worth its cost
 * @gain: words that moving could free
 * @small_words: live in small objects
 * @large_words: live in large ones
 * @load: live words that each worker has to flush
 * @owned: each worker's regions from here on
 * @movers: mask of the workers that own a region that moves
 * @dest: the region being filled
 * @candidates: regions that will be vacant, and can be filled next
 * @last_source: the last region that moves
 * @remaps: heads of the large objects that move, highest first
 * @large_end: large objects move up to this index
 */
struct shmgc_plan {
	bool compact;
	u64 gain;
	u64 small_words;
	u64 large_words;
	u64 load[SHMGC_WORKERS_MAX];
	struct shmgc_region *owned[SHMGC_WORKERS_MAX];
	u64 movers;
	struct shmgc_region *dest;
	struct shmgc_queue candidates;
	struct shmgc_region *last_source;
	struct shmgc_queue remaps;
	size_t large_end;
};

bool shmgc_plan_may_move(const struct shmgc_cycle *cycle, const struct shmgc_region *region);
void shmgc_plan_begin_survey(struct shmgc_worker *worker);
void shmgc_plan_add_survey(struct shmgc_plan *plan, unsigned int worker,
			   struct shmgc_survey survey);
bool shmgc_plan_regions(struct shmgc_cycle *cycle);
void shmgc_plan_move(struct shmgc_plan *plan, struct shmgc_region *region, u32 region_words);

#endif /* _SHMGC_GC_PLAN_H */
