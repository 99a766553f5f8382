// SPDX-License-Identifier: GPL-2.0
/* A heap's life: creation, settings, reset and destruction. */
#include "gc/api/commit.h"
#include "gc/driver/coordinator.h"
#include "gc/driver/tracer.h"
#include "gc/heap/cards.h"
#include "gc/heap/gate.h"
#include "gc/heap/holes.h"
#include "gc/heap/layout.h"
#include "gc/heap/space.h"
#include "gc/mutator/exhaustion.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/reservation.h"
#include "gc/mutator/roots.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/trace.h"

#define MAX_SIZE_MIN SZ_1M
#define MAX_SIZE_MAX BIT_ULL(56)

/* Room for three stopped sections and for runs of large objects, or for a higher limit. */
#define SPAN_FACTOR 8
#define SPAN_MIN SZ_512M

#define PAUSE_GOAL_MAX_US (10 * USEC_PER_SEC)
#define PATIENCE_MAX_MS (600 * MSEC_PER_SEC)

/* The address space for the objects of a heap with a valid @max_size. */
u64 shmgc_gc_span(u64 max_size)
{
	return ALIGN(max_t(u64, max_size * SPAN_FACTOR, SPAN_MIN), BIT_ULL(SHMGC_CARD_PAGE_SHIFT));
}

/* The same for a heap whose max_size can be raised to @ceiling; see shmgc_space_ceiling(). */
u64 shmgc_gc_span_for_ceiling(u64 ceiling)
{
	return ALIGN(2 * min(ceiling, MAX_SIZE_MAX), BIT_ULL(SHMGC_CARD_PAGE_SHIFT));
}

static int check_config(const struct shmgc_config *config)
{
	if (config->max_size < MAX_SIZE_MIN || config->max_size > MAX_SIZE_MAX ||
	    config->min_size > config->max_size || config->stall_size > MAX_SIZE_MAX)
		return -EINVAL;
	if (!config->pause_goal_us || config->pause_goal_us > PAUSE_GOAL_MAX_US ||
	    !config->patience_ms || config->patience_ms > PATIENCE_MAX_MS)
		return -EINVAL;
	return config->policy & ~(SHMGC_POLICY_EVICT | SHMGC_POLICY_NO_YOUNG) ? -EINVAL : 0;
}

/* Replaces zeroes in the settings for a new heap, and checks them. */
int shmgc_gc_defaults(struct shmgc_config *config)
{
	config->max_size = config->max_size ?: SZ_1G;
	config->stall_size = config->stall_size ?: config->max_size;
	config->pause_goal_us = config->pause_goal_us ?: 2 * USEC_PER_MSEC;
	config->patience_ms = config->patience_ms ?: 2 * MSEC_PER_SEC;
	return check_config(config);
}

static int create_table(struct shmgc_gc *gc, struct shmgc_table *table, unsigned int shift,
			unsigned int width)
{
	struct shmgc_table geometry;
	void *elements;
	int err;

	err = shmgc_table_init(&geometry, gc->host.base, gc->host.span, shift, width, 0);
	if (err)
		return err;
	elements = shmgc_metadata_alloc(gc, shmgc_table_bytes(&geometry));
	if (IS_ERR(elements))
		return PTR_ERR(elements);
	*table = geometry;
	shmgc_table_attach(table, elements);
	return 0;
}

static void destroy_table(struct shmgc_gc *gc, struct shmgc_table *table)
{
	if (table->count)
		shmgc_metadata_free(gc, shmgc_table_element(table, 0), shmgc_table_bytes(table));
}

static void apply_config(struct shmgc_gc *gc, const struct shmgc_config *config)
{
	gc->config = *config;
	shmgc_space_configure(gc);
	shmgc_exhaustion_forget(gc);
	shmgc_pace_set_trigger(gc);
}

static int create_tables(struct shmgc_gc *gc)
{
	int err = shmgc_table_init(&gc->summary, gc->host.base, gc->host.span, SHMGC_GROUP_SHIFT, 1,
				   0);

	if (err)
		return err;
	shmgc_table_attach(&gc->summary, gc->host.summary_view);

	err = create_table(gc, &gc->regions, gc->region_shift, sizeof(struct shmgc_region *));
	err = err ?: create_table(gc, &gc->roles, gc->region_shift, sizeof(u8));
	err = err ?: create_table(gc, &gc->ages, gc->region_shift, sizeof(u8));
	return err ?: create_table(gc, &gc->card_pages, SHMGC_CARD_PAGE_SHIFT, sizeof(u8 *));
}

/* A heap and its parts are one allocation. */
struct parts {
	struct shmgc_gc gc;
	struct shmgc_gate gate;
	struct shmgc_space space;
	struct shmgc_holes holes;
	struct shmgc_cards cards;
	struct shmgc_mutators mutators;
	struct shmgc_roots roots;
	struct shmgc_pace pace;
	struct shmgc_reservations reservations;
	struct shmgc_exhaustion exhaustion;
	struct shmgc_safepoint safepoint;
	struct shmgc_trace trace;
};

static void free_heap(struct shmgc_gc *gc)
{
	shmgc_tracers_free(gc);
	destroy_table(gc, &gc->card_pages);
	destroy_table(gc, &gc->ages);
	destroy_table(gc, &gc->roles);
	destroy_table(gc, &gc->regions);
	shmgc_metadata_free(gc, container_of(gc, struct parts, gc), sizeof(struct parts));
}

/* A heap should have a few hundred regions before they grow. */
static unsigned int choose_region_shift(u64 max_size)
{
	int shift = clamp_t(int, fls64(max_size) - 9, SHMGC_REGION_SHIFT_MIN,
			    SHMGC_REGION_SHIFT_MAX);

	return max_t(int, shift, PAGE_SHIFT);
}

/**
 * shmgc_gc_create() - makes an empty heap, with nothing committed
 * @params: copied
 * @config: has passed shmgc_gc_defaults(); shmgc_gc_configure() then commits its min_size
 *
 * Return: the heap, or an ERR_PTR().
 */
struct shmgc_gc *shmgc_gc_create(const struct shmgc_gc_params *params,
				 const struct shmgc_config *config)
{
	struct parts *parts = params->ops->alloc(params->heap, sizeof(*parts));
	struct shmgc_gc *gc;
	int err;

	if (IS_ERR(parts))
		return ERR_CAST(parts);
	gc = &parts->gc;
	gc->host = *params;
	gc->region_shift = choose_region_shift(config->max_size);
	gc->region_words = shmgc_region_size(gc) / SHMGC_WORD_SIZE;
	gc->nr_layouts = 1;
	gc->gate = &parts->gate;
	gc->space = &parts->space;
	gc->holes = &parts->holes;
	gc->cards = &parts->cards;
	gc->mutators = &parts->mutators;
	gc->roots = &parts->roots;
	gc->pace = &parts->pace;
	gc->reservations = &parts->reservations;
	gc->exhaustion = &parts->exhaustion;
	gc->safepoint = &parts->safepoint;
	gc->trace = &parts->trace;
	rwlock_init(&gc->gate->pass);
	mutex_init(&gc->grow_lock);
	mutex_init(&gc->lock);
	init_waitqueue_head(&gc->wait);

	err = create_tables(gc) ?: shmgc_tracer_add(gc);
	err = err ?: shmgc_coordinator_create(gc);
	if (err) {
		free_heap(gc);
		return ERR_PTR(err);
	}
	shmgc_space_init(gc);
	shmgc_holes_init(gc);
	shmgc_cards_init(gc);
	shmgc_trace_init(gc);
	shmgc_mutators_init(gc);
	shmgc_roots_init(gc);
	shmgc_pace_init(gc);
	apply_config(gc, config);
	return gc;
}

/* Takes new settings, and commits up to their min_size. If that fails, the old ones return. */
int shmgc_gc_configure(struct shmgc_gc *gc, const struct shmgc_config *config)
{
	struct shmgc_config before;
	int err = check_config(config);

	if (err)
		return err;
	if (config->max_size > shmgc_space_ceiling(gc))
		return -ERANGE;
	if (mutex_lock_killable(&gc->grow_lock))
		return -EINTR;

	err = shmgc_gate_enter(gc);
	if (err)
		goto unlock;
	before = gc->config;
	if (config->max_size < before.max_size &&
	    config->max_size <
		    shmgc_regions_to_bytes(gc, shmgc_space_used(gc) + gc->space->emergency))
		err = -ERANGE;
	else
		apply_config(gc, config);
	shmgc_gate_leave(gc);

	err = err ?: shmgc_commit_minimum(gc);

	shmgc_gc_lock(gc);
	if (err)
		apply_config(gc, &before);
	else if (config->max_size > before.max_size)
		shmgc_reservations_end_waits(gc, 0);
	shmgc_pace_schedule_tick(gc);
	shmgc_gc_unlock(gc);
unlock:
	mutex_unlock(&gc->grow_lock);
	return err;
}

/*
 * Frees every object, and clears the roots, the anchors and the damage. The
 * caller has detached all clients and keeps new ones out.
 */
void shmgc_gc_reset(struct shmgc_gc *gc)
{
	/* Threads of removed clients may still be clearing the memory they were given. */
	mutex_lock(&gc->grow_lock);
	for (;;) {
		shmgc_gate_enter_nofail(gc);
		if (!gc->mutators->clearing)
			break;
		shmgc_gate_leave(gc);
		wait_event(gc->wait, !READ_ONCE(gc->mutators->clearing));
	}

	shmgc_trace_cancel(gc);
	while (shmgc_trace_step(gc))
		cond_resched();
	shmgc_space_reset(gc);
	shmgc_roots_clear(gc);
	shmgc_exhaustion_forget(gc);
	memset(&gc->stats.damage, 0, sizeof(gc->stats.damage));
	gc->stats.frozen_bytes = 0;
	shmgc_pace_init(gc);
	shmgc_pace_set_trigger(gc);
	shmgc_pace_schedule_tick(gc);

	shmgc_gate_leave(gc);
	mutex_unlock(&gc->grow_lock);
}

/* Nothing can reach the heap any more, but a cycle may still be running. */
void shmgc_gc_destroy(struct shmgc_gc *gc)
{
	struct shmgc_space *space = gc->space;
	unsigned int kind;

	shmgc_tracers_stop(gc);
	shmgc_coordinator_destroy(gc);
	shmgc_commit_release(gc, &space->young);
	shmgc_commit_release(gc, &space->old);
	for (kind = 0; kind < SHMGC_FREE_KINDS; kind++)
		shmgc_commit_release(gc, &space->free[kind]);
	shmgc_layout_free_all(gc);
	free_heap(gc);
}
