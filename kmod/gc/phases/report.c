// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/space.h"
#include "gc/phases/census.h"
#include "gc/phases/report.h"
#include "gc/trace/evacuate.h"
#include "gc/trace/shade.h"
#include "gc/trace/trace.h"

/* A cycle takes about this long for a remembered card, or for a block of live objects. */
#define US_PER_BLOCK 2

/* A full cycle does all that the trace would have done. */
bool shmgc_report_cancel(struct shmgc_cycle *cycle)
{
	if (!shmgc_cycle_full(cycle))
		return true;
	/* Cancelling sweeps, which would leave weak references dangling. */
	if (cycle->gc->trace->state != SHMGC_TRACE_CLEARING)
		shmgc_trace_cancel(cycle->gc);
	return !shmgc_trace_step(cycle->gc);
}

/* The holder of a remembered card may have moved or died since, which does no harm. */
static void evacuate(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_region *holder;
	u32 word, i;
	u64 place;

	for (i = 0; i < region->trace.nr_remembered; i++) {
		place = gc->host.base + ((u64)region->trace.remembered[i] << SHMGC_CARD_SHIFT);
		holder = shmgc_region_at(gc, place);
		word = shmgc_word_of(gc, place);
		if (shmgc_region_in_use(holder))
			shmgc_census_add(cycle, holder, word, word + 1);
	}
	cycle->evacuated_words += region->live;
	cycle->live_before -= region->live;
	shmgc_evacuate_drop(gc, region);
	shmgc_shade_forgive(region);
	shmgc_space_rejuvenate(gc, region);
}

/*
 * Adds as many of the trace's candidates to the young regions as take half of the pause goal,
 * and at least one, if all references to them are known.
 */
bool shmgc_report_evacuate(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	long budget = gc->config.pause_goal_us / 2 / US_PER_BLOCK;
	struct shmgc_region *region, *next;

	if (gc->trace->state != SHMGC_TRACE_EVACUATING)
		return true;
	/* The next trace must not wait for this one. */
	if (shmgc_pace_wants_major(gc) || shmgc_cycle_tenures(cycle) ||
	    (gc->space->horizon && gc->safepoint->waiters))
		shmgc_evacuate_give_up_some(gc);
	if (gc->space->horizon || !cycle->caught_up || shmgc_cycle_tenures(cycle))
		return true;

	list_for_each_entry_safe(region, next, &gc->trace->candidates, trace.candidate) {
		budget -= 8 + region->trace.nr_remembered + shmgc_blocks_in(region->live);
		if (cycle->evacuated_words && budget < 0)
			break;
		evacuate(cycle, region);
	}
	return true;
}

/* The roots that this cycle has read are the only ones that have changed since the last. */
bool shmgc_report_roots(struct shmgc_cycle *cycle)
{
	int budget = SHMGC_STEP_UNITS;
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_root_run run;

	if (!shmgc_trace_is_watching(gc))
		return true;
	if (!cycle->entered)
		shmgc_root_cursor_begin(gc, &cycle->roots, SHMGC_ROOTS_NEW_ANCHORS);
	while (budget > 0 && shmgc_root_cursor_next(gc, &cycle->roots, &run)) {
		shmgc_shade_roots(gc, &run);
		budget -= run.count + 1;
	}
	return !shmgc_root_cursor_has_more(&cycle->roots);
}

static bool may_close(const struct shmgc_cycle *cycle)
{
	const struct shmgc_gc *gc = cycle->gc;

	return gc->trace->state == SHMGC_TRACE_MARKING && cycle->caught_up &&
	       gc->space->horizon <= gc->trace->spared;
}

/* Returns false if nothing is left to do. */
static bool stand_in_for_tracers(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	unsigned int i;

	/* The regions that are still young are frozen. */
	if (cycle->cursor != &gc->space->young) {
		shmgc_shade_frozen(gc, list_entry(cycle->cursor, struct shmgc_region, link));
		cycle->cursor = cycle->cursor->next;
		return true;
	}
	for (i = 0; i < gc->trace->nr_tracers; i++) {
		if (shmgc_shade_step(gc->trace->tracers[i], true))
			return true;
	}
	return false;
}

/*
 * Goes on with the tracers' work while the threads are stopped, in the hope of finishing it.
 * That may take half of the pause goal, or as long as the cycle's own work did.
 */
bool shmgc_report_close(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	u64 allowed = max(shmgc_cycle_allowance_us(cycle) * NSEC_PER_USEC / 2,
			  cycle->closing_at - cycle->paused_at);

	if (!gc->space->horizon)
		shmgc_trace_note_unblocked(gc);
	if (!may_close(cycle))
		return true;
	if (!cycle->entered)
		cycle->cursor = gc->space->young.next;

	if (!cycle->census.is_partial && !stand_in_for_tracers(cycle))
		shmgc_trace_close(gc);
	else if (cycle->census.is_partial || ktime_get_ns() - cycle->closing_at >= allowed)
		shmgc_trace_note_miss(gc);
	else
		return false;
	return true;
}
