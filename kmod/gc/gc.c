// SPDX-License-Identifier: GPL-2.0
/* A heap's life: creation, settings, types, the gate, statistics, reset and destruction. */
#include "cycle.h"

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

/* The most that max_size can be raised to. */
u64 shmgc_gc_ceiling(const struct shmgc_gc *gc)
{
	return gc->span / 2;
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

/* Returns true with the lock if the gate is open, and otherwise which attempt to wait out. */
static bool try_gate(struct shmgc_gc *gc, u64 *attempts)
{
	mutex_lock(&gc->lock);
	if (gc->stop.phase != SHMGC_PHASE_PAUSED)
		return true;
	*attempts = gc->stop.attempts;
	gc->stop.kept_waiting = true;
	mutex_unlock(&gc->lock);
	return false;
}

/* A gate that was closed for revoking can open again in the same attempt. */
static bool is_worth_trying(struct shmgc_gc *gc, u64 attempts)
{
	return READ_ONCE(gc->stop.attempts) != attempts ||
	       READ_ONCE(gc->stop.phase) != SHMGC_PHASE_PAUSED;
}

int shmgc_gate_enter(struct shmgc_gc *gc)
{
	u64 attempts;

	while (!try_gate(gc, &attempts)) {
		if (wait_event_killable(gc->wait, is_worth_trying(gc, attempts)))
			return -EINTR;
	}
	return 0;
}

/* For clean-up, which cannot give up. A pause ends without anyone's help. */
void shmgc_gate_enter_nofail(struct shmgc_gc *gc)
{
	u64 attempts;

	while (!try_gate(gc, &attempts))
		wait_event(gc->wait, is_worth_trying(gc, attempts));
}

static int create_table(struct shmgc_gc *gc, struct shmgc_table *table, unsigned int shift,
			unsigned int width)
{
	struct shmgc_table geometry;
	void *elements;
	int err;

	err = shmgc_table_init(&geometry, gc->base, gc->span, shift, width, 0);
	if (err)
		return err;
	elements = gc->ops->alloc(gc, shmgc_table_bytes(&geometry));
	if (IS_ERR(elements))
		return PTR_ERR(elements);
	*table = geometry;
	shmgc_table_attach(table, elements);
	return 0;
}

static void destroy_table(struct shmgc_gc *gc, struct shmgc_table *table)
{
	if (table->count)
		gc->ops->free(gc, shmgc_table_element(table, 0), shmgc_table_bytes(table));
}

static void apply_config(struct shmgc_gc *gc, const struct shmgc_config *config)
{
	struct shmgc_space *space = &gc->space;

	gc->config = *config;
	space->max = config->max_size >> gc->region_shift;
	space->min = min(shmgc_bytes_to_regions(gc, config->min_size), space->max);
	space->stall = min_t(u64, config->stall_size, gc->span) >> gc->region_shift;
	space->reserve = space->max < 128 ? 1 : 2;
	shmgc_pace_set_trigger(gc);
}

static void free_tables(struct shmgc_gc *gc)
{
	destroy_table(gc, &gc->card_pages);
	destroy_table(gc, &gc->roles);
	destroy_table(gc, &gc->regions);
}

/**
 * shmgc_gc_init() - sets up an empty heap, with nothing committed
 * @gc: zeroed, but for ops, crew, id, base and span
 * @config: has passed shmgc_gc_defaults(); shmgc_gc_configure() then commits its min_size
 * @summary: span >> SHMGC_GROUP_SHIFT zeroed bytes, shared with the clients
 *
 * Return: 0 or an error, after which there is nothing to destroy.
 */
int shmgc_gc_init(struct shmgc_gc *gc, const struct shmgc_config *config, u8 *summary)
{
	struct shmgc_space *space = &gc->space;
	int err;

	/* A heap should have a few hundred regions before they grow. */
	gc->region_shift = clamp_t(int, fls64(config->max_size) - 9, SHMGC_REGION_SHIFT_MIN,
				   SHMGC_REGION_SHIFT_MAX);
	gc->region_shift = max_t(int, gc->region_shift, PAGE_SHIFT);
	gc->region_words = shmgc_region_size(gc) / SHMGC_WORD_SIZE;
	gc->nr_layouts = 1;

	mutex_init(&gc->grow_lock);
	mutex_init(&gc->lock);
	init_waitqueue_head(&gc->wait);
	INIT_LIST_HEAD(&gc->mutators);
	INIT_LIST_HEAD(&gc->anchors[0]);
	INIT_LIST_HEAD(&gc->anchors[1]);
	INIT_LIST_HEAD(&gc->stop.stragglers);
	INIT_LIST_HEAD(&space->free[0]);
	INIT_LIST_HEAD(&space->free[1]);
	INIT_LIST_HEAD(&space->young);
	INIT_LIST_HEAD(&space->old);
	INIT_LIST_HEAD(&space->spare);
	space->high_hint = gc->span >> gc->region_shift;
	space->high_start = space->high_hint;
	shmgc_pace_init(gc);
	apply_config(gc, config);

	err = shmgc_table_init(&gc->summary, gc->base, gc->span, SHMGC_GROUP_SHIFT, 1, 0);
	if (err)
		return err;
	shmgc_table_attach(&gc->summary, summary);

	err = create_table(gc, &gc->regions, gc->region_shift, sizeof(struct shmgc_region *));
	err = err ?: create_table(gc, &gc->roles, gc->region_shift, sizeof(u8));
	err = err ?: create_table(gc, &gc->card_pages, SHMGC_CARD_PAGE_SHIFT, sizeof(u8 *));
	err = err ?: shmgc_cycle_create(gc);
	if (err)
		free_tables(gc);
	return err;
}

/* Takes new settings, and commits up to their min_size. If that fails, the old ones return. */
int shmgc_gc_configure(struct shmgc_gc *gc, const struct shmgc_config *config)
{
	struct shmgc_config before;
	int err = check_config(config);

	if (err)
		return err;
	if (config->max_size > shmgc_gc_ceiling(gc))
		return -ERANGE;
	if (mutex_lock_killable(&gc->grow_lock))
		return -EINTR;

	err = shmgc_gate_enter(gc);
	if (err)
		goto unlock;
	before = gc->config;
	if (config->max_size < before.max_size &&
	    config->max_size < shmgc_regions_to_bytes(gc, gc->space.used + gc->space.reserve))
		err = -ERANGE;
	else
		apply_config(gc, config);
	shmgc_gate_leave(gc);

	while (!err && gc->space.committed < gc->space.min) {
		err = shmgc_commit_small(gc);
		cond_resched();
	}

	mutex_lock(&gc->lock);
	if (err)
		apply_config(gc, &before);
	else if (config->max_size > before.max_size)
		shmgc_credit_end_waits(gc, 0);
	gc->ops->stirred(gc);
	mutex_unlock(&gc->lock);
unlock:
	mutex_unlock(&gc->grow_lock);
	return err;
}

/* The table of @count layouts has this many bytes. */
static size_t layouts_bytes(u32 count)
{
	return roundup_pow_of_two(count) * sizeof(struct shmgc_layout *);
}

/* Returns the new type's number. Callers serialize, and keep @layout until the heap is gone. */
int shmgc_gc_add_layout(struct shmgc_gc *gc, const struct shmgc_layout *layout)
{
	const struct shmgc_layout **spare = NULL;
	u32 type = gc->nr_layouts;
	int err;

	if (type > SHMGC_TYPE_MASK)
		return -ENOSPC;
	if (is_power_of_2(type)) {
		spare = gc->ops->alloc(gc, layouts_bytes(type + 1));
		if (IS_ERR(spare))
			return PTR_ERR(spare);
		if (gc->layouts)
			memcpy(spare, gc->layouts, layouts_bytes(type));
	}

	err = shmgc_gate_enter(gc);
	if (!err) {
		if (spare)
			swap(spare, gc->layouts);
		gc->layouts[type] = layout;
		gc->nr_layouts++;
		shmgc_gate_leave(gc);
	}
	if (spare)
		gc->ops->free(gc, spare, layouts_bytes(err ? type + 1 : type));
	return err ?: (int)type;
}

static void free_list(struct shmgc_gc *gc, struct list_head *list)
{
	struct shmgc_region *region, *next;

	list_for_each_entry_safe(region, next, list, link)
		shmgc_space_free(gc, region, region->head);
}

/*
 * Frees every object, and clears the roots, the anchors and the damage. The
 * caller has removed all clients and keeps new ones out.
 */
void shmgc_gc_reset(struct shmgc_gc *gc)
{
	struct shmgc_anchor *anchor;
	u32 i;

	/* Threads of removed clients may still be clearing the memory they were given. */
	mutex_lock(&gc->grow_lock);
	for (;;) {
		shmgc_gate_enter_nofail(gc);
		if (!gc->stop.zeroing)
			break;
		shmgc_gate_leave(gc);
		wait_event(gc->wait, !READ_ONCE(gc->stop.zeroing));
	}

	free_list(gc, &gc->space.young);
	free_list(gc, &gc->space.old);
	gc->space.current_region = NULL;
	gc->space.live_words = 0;
	gc->space.allowances = 0;
	gc->stop.horizon = 0;
	for (i = 0; i < gc->nr_roots; i++)
		WRITE_ONCE(gc->roots[i].ref, 0);
	for (i = 0; i < ARRAY_SIZE(gc->anchors); i++) {
		list_for_each_entry(anchor, &gc->anchors[i], link)
			anchor->ref = 0;
	}
	memset(&gc->stats.damage, 0, sizeof(gc->stats.damage));
	gc->stats.frozen_bytes = 0;
	shmgc_pace_init(gc);
	shmgc_pace_set_trigger(gc);
	gc->ops->stirred(gc);

	shmgc_gate_leave(gc);
	mutex_unlock(&gc->grow_lock);
}

/* Nothing can reach the heap any more, but a cycle may still be running. */
void shmgc_gc_destroy(struct shmgc_gc *gc)
{
	struct shmgc_space *space = &gc->space;

	shmgc_cycle_destroy(gc);
	shmgc_commit_release(gc, &space->young);
	shmgc_commit_release(gc, &space->old);
	shmgc_commit_release(gc, &space->free[0]);
	shmgc_commit_release(gc, &space->free[1]);
	if (gc->layouts)
		gc->ops->free(gc, gc->layouts, layouts_bytes(gc->nr_layouts));
	free_tables(gc);
}

/* Fills in what the collector knows, and zeroes the rest. Consistent only under the lock. */
void shmgc_gc_stats(struct shmgc_gc *gc, struct shmgc_heap_stats *stats)
{
	*stats = gc->stats;
	stats->max_size = gc->config.max_size;
	stats->limit_bytes = shmgc_regions_to_bytes(gc, shmgc_space_limit(gc));
	stats->committed_bytes = shmgc_regions_to_bytes(gc, gc->space.committed);
	stats->used_bytes = shmgc_regions_to_bytes(gc, gc->space.used);
	stats->live_bytes = gc->space.live_words * SHMGC_WORD_SIZE;
	stats->nursery_bytes = gc->pace.nursery;
	stats->types = gc->nr_layouts - 1;
}
