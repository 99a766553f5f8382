// SPDX-License-Identifier: GPL-2.0
/*
 * Deciding where objects go. Dense regions stay as they are. The objects of the
 * others slide, in order, into the first of those same regions, so no spare
 * space is needed and each source has two destinations at most.
 */
#include "cycle.h"

/* Moving means rewriting every reference, so a full cycle needs to gain this part of the data. */
#define WORTH_MOVING 32

/* Whether the region's objects may move, if the cycle moves any. */
static bool is_candidate(const struct shmgc_cycle *cycle, const struct shmgc_region *region)
{
	u32 words = cycle->gc->region_words;

	if (region->head || region->pinned || region->sticky)
		return false;
	if (cycle->flags & SHMGC_COLLECT_SHUFFLE)
		return true;
	return words - region->live > words / (cycle->flags & SHMGC_CYCLE_THOROUGH ? 1024 : 8);
}

/* Each owner measures its regions, for the coordinator to plan with. */
enum shmgc_step shmgc_plan_survey(struct shmgc_worker *worker)
{
	struct shmgc_cycle *cycle = worker->gc->cycle;
	int budget = SHMGC_STEP_REGIONS;
	struct shmgc_region *region;
	u64 *survey = worker->survey;

	for (; worker->cursor && budget--; worker->cursor = region->next_owned) {
		region = worker->cursor;
		if (region->head) {
			if (region != region->head)
				region->live = region->head->live ? region->top : 0;
			region->used = !!region->live;
			survey[0] += region->live;
		} else if (region->live) {
			region->used = shmgc_marks_end(region);
			survey[1] += region->live;
			if (is_candidate(cycle, region))
				survey[2] += worker->gc->region_words - region->live;
		}
	}

	if (!worker->cursor) {
		shmgc_worker_post(worker, SHMGC_MSG_LARGE_INFO, 0, survey[0], survey[1], survey[2]);
		worker->task = NULL;
	}
	return SHMGC_STEP_WORKED;
}

static void assign(struct shmgc_region *source, int part, struct shmgc_region *dest, u32 words)
{
	source->dest[part] = words ? dest : NULL;
	if (!words)
		return;

	dest->fill += words;
	dest->kept += words;
	if (dest != source && dest->moves) {
		source->waits++;
		dest->first_source = dest->first_source ?: source;
	}
}

/* Finds room for the objects of @region, whose live and used are known. */
void shmgc_plan_move(struct shmgc_plan *plan, struct shmgc_region *region, u32 region_words)
{
	struct shmgc_region *dest = plan->dest;

	region->fill = 0;
	region->kept = 0;
	shmgc_queue_push(&plan->candidates, region);

	region->split = dest ? shmgc_marks_split(region, region_words - dest->fill) : 0;
	if (region->split) {
		region->at = dest->fill;
		region->to[0] = shmgc_address_of(dest, dest->fill + 1);
	}
	assign(region, 0, dest, region->split);

	/* The next destination is at worst the region itself, where the rest is sure to fit. */
	if (region->split < region->live) {
		dest = shmgc_queue_pop(&plan->candidates);
		plan->dest = dest;
		region->to[1] = shmgc_address_of(dest, 1) - region->split * SHMGC_WORD_SIZE;
	}
	assign(region, 1, dest, region->live - region->split);

	region->moves = dest != region || region->split || region->live != region->used;
	if (region->moves) {
		region->next_source = NULL;
		if (plan->last_source)
			plan->last_source->next_source = region;
		plan->last_source = region;
	}
}

/* Marking had to go by address, but flushing a large object can go to whoever has least. */
static void rebalance(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	u64 *load = cycle->plan.load;
	unsigned int i;

	for (i = 0; i < cycle->nr_workers; i++) {
		if (load[i] < load[region->owner])
			region->owner = i;
	}
	load[region->owner] += region->live;
}

static void plan_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_plan *plan = &cycle->plan;
	struct shmgc_gc *gc = cycle->gc;

	region->kept = region->live;
	region->fill = region->live ? region->used : 0;
	if (region->frozen)
		return;

	if (!region->live) {
		/* Only the region that a shuffle adds has never held anything. */
		if (region->top)
			return;
		plan->dest = region;
	} else if (region->head) {
		region->fill = region->top;
		rebalance(cycle, region);
	} else if (plan->compact && is_candidate(cycle, region)) {
		shmgc_plan_move(plan, region, gc->region_words);
	} else if (!plan->dest && region->sticky) {
		plan->dest = region;
	}

	region->next_owned = plan->owned[region->owner];
	plan->owned[region->owner] = region;
	if (region->moves) {
		plan->movers |= BIT_ULL(region->owner);
		shmgc_table_at(&gc->roles, u8, region->address) |= SHMGC_ROLE_MOVED;
	}
}

bool shmgc_plan_regions(struct shmgc_cycle *cycle)
{
	struct shmgc_plan *plan = &cycle->plan;
	int budget = SHMGC_STEP_REGIONS;

	if (!cycle->entered) {
		plan->compact = !shmgc_cycle_full(cycle) ||
				(cycle->flags & (SHMGC_CYCLE_THOROUGH | SHMGC_COLLECT_SHUFFLE)) ||
				plan->gain >=
					(plan->small_words + plan->large_words) / WORTH_MOVING;
		cycle->cursor = cycle->set.next;
	}
	for (; cycle->cursor != &cycle->set && budget--; cycle->cursor = cycle->cursor->next)
		plan_region(cycle, list_entry(cycle->cursor, struct shmgc_region, link));
	return cycle->cursor == &cycle->set;
}
