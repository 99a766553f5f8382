// SPDX-License-Identifier: GPL-2.0
/*
 * Deciding where objects go. Dense regions stay as they are. The objects of the
 * others slide, in order, into the first of those same regions, so no spare
 * space is needed and each source has two destinations at most.
 */
#include "gc/heap/marks.h"
#include "gc/phases/cycle.h"
#include "gc/phases/plan.h"

/* Moving means rewriting every reference, so a full cycle needs to gain this part of the data. */
#define WORTH_MOVING 32

/* Whether the region's objects may move, if the cycle moves any. */
bool shmgc_plan_may_move(const struct shmgc_cycle *cycle, const struct shmgc_region *region)
{
	u32 words = cycle->gc->region_words;

	if (region->head || scratch_of(region)->pinned || scratch_of(region)->has_old)
		return false;
	if (cycle->flags & SHMGC_COLLECT_SHUFFLE)
		return true;
	return region->capacity - region->live >
	       words / (cycle->flags & SHMGC_CYCLE_THOROUGH ? 1024 : 8);
}

/* Each owner measures its regions, for the coordinator to plan with. */
static enum shmgc_step survey_step(struct shmgc_worker *worker)
{
	struct shmgc_cycle *cycle = worker->gc->cycle;
	int budget = SHMGC_STEP_REGIONS;
	struct shmgc_region *region;
	struct shmgc_survey *survey = &worker->survey;

	for (; worker->cursor && budget--; worker->cursor = scratch_of(region)->next_owned) {
		region = worker->cursor;
		if (region->head) {
			if (region != region->head)
				region->live = region->head->live ? region->top : 0;
			scratch_of(region)->used = !!region->live;
			survey->large += region->live;
		} else if (region->live) {
			scratch_of(region)->used = max(shmgc_marks_end(region),
						       scratch_of(region)->has_old ? region->floor :
										     0);
			survey->small += region->live;
			if (shmgc_plan_may_move(cycle, region))
				survey->gain += region->capacity - region->live;
		}
	}

	if (!worker->cursor) {
		shmgc_mail_post(worker, SHMGC_MSG_LARGE_INFO, 0, survey->large, survey->small,
				survey->gain);
		worker->task = NULL;
	}
	return SHMGC_STEP_WORKED;
}

void shmgc_plan_begin_survey(struct shmgc_worker *worker)
{
	worker->survey = (struct shmgc_survey){};
	worker->cursor = worker->owned;
	worker->task = survey_step;
}

void shmgc_plan_add_survey(struct shmgc_plan *plan, unsigned int worker, struct shmgc_survey survey)
{
	plan->large_words += survey.large;
	plan->small_words += survey.small;
	plan->load[worker] = survey.small;
	plan->gain += survey.gain;
}

static void assign(struct shmgc_region *source, int part, struct shmgc_region *dest, u32 words)
{
	scratch_of(source)->dest[part] = words ? dest : NULL;
	if (!words)
		return;

	scratch_of(dest)->fill += words;
	scratch_of(dest)->kept += words;
	if (dest != source && scratch_of(dest)->moves) {
		scratch_of(source)->waits++;
		scratch_of(dest)->first_source = scratch_of(dest)->first_source ?: source;
	}
}

/*
 * Where the rest of @source goes. That is at worst the region itself, where it is sure to fit.
 * A trimmed region is passed over, and so freed, if it is too short or has less than half left.
 */
static struct shmgc_region *next_destination(struct shmgc_plan *plan, struct shmgc_region *source,
					     u32 region_words)
{
	u32 least = max(source->live - scratch_of(source)->split, region_words / 2);
	struct shmgc_region *dest;

	do {
		dest = shmgc_queue_pop(&plan->candidates);
	} while (dest != source && dest->capacity < least);
	return dest;
}

/* Finds room for the objects of @region, whose live and used are known. */
void shmgc_plan_move(struct shmgc_plan *plan, struct shmgc_region *region, u32 region_words)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	struct shmgc_region *dest = plan->dest;

	scratch->fill = 0;
	scratch->kept = 0;
	shmgc_queue_push(&plan->candidates, region);

	scratch->split = dest ? shmgc_marks_split(region, dest->capacity - scratch_of(dest)->fill) :
				0;
	if (scratch->split) {
		scratch->at = scratch_of(dest)->fill;
		scratch->to[0] = shmgc_address_of(dest, scratch_of(dest)->fill + 1);
	}
	assign(region, 0, dest, scratch->split);

	if (scratch->split < region->live) {
		dest = next_destination(plan, region, region_words);
		plan->dest = dest;
		scratch->to[1] = shmgc_address_of(dest, 1) - scratch->split * SHMGC_WORD_SIZE;
	}
	assign(region, 1, dest, region->live - scratch->split);

	scratch->moves = dest != region || scratch->split || region->live != scratch->used;
	if (scratch->moves) {
		scratch->next_source = NULL;
		if (plan->last_source)
			scratch_of(plan->last_source)->next_source = region;
		plan->last_source = region;
	}
}

/* A large object can be flushed by whoever has least to do. */
static void rebalance(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	u64 *load = cycle->plan.load;
	unsigned int i;

	for (i = 0; i < cycle->nr_workers; i++) {
		if (load[i] < load[scratch->owner])
			scratch->owner = i;
	}
	load[scratch->owner] += region->live;
}

static void plan_region(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	struct shmgc_plan *plan = &cycle->plan;
	struct shmgc_gc *gc = cycle->gc;

	scratch->kept = region->live;
	scratch->fill = region->live ? scratch->used : 0;
	if (scratch->frozen)
		return;

	if (scratch->scattered) {
		/* The room around what is left of it is the next cycles' largest holes. */
		scratch->used = region->live ? region->top : 0;
		scratch->fill = scratch->used;
	} else if (!region->live) {
		/* Only the region that a shuffle adds has never held anything. */
		if (region->top)
			return;
		plan->dest = region;
	} else if (region->head) {
		scratch->fill = region->top;
		rebalance(cycle, region);
	} else if (plan->compact && shmgc_plan_may_move(cycle, region)) {
		shmgc_plan_move(plan, region, gc->region_words);
	} else if (!plan->dest && scratch->has_old && !shmgc_region_lends(region)) {
		plan->dest = region;
	}

	scratch->next_owned = plan->owned[scratch->owner];
	plan->owned[scratch->owner] = region;
	if (scratch->moves || scratch->scattered) {
		plan->movers |= BIT_ULL(scratch->owner);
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
