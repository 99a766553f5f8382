// SPDX-License-Identifier: GPL-2.0
/* When to collect, how much, with how many collectors, and when to give memory back. */
#include "space.h"

#define NURSERY_MIN SZ_256K
#define NURSERY_FIRST SZ_1M

/*
 * The nursery stays within what a large cache holds, for each thread that
 * allocates and each millisecond of the pause goal.
 */
#define NURSERY_PER_MS SZ_4M
#define NURSERY_THREADS 8

/*
 * With less to scan than this, a young pause is overhead that a smaller nursery would
 * not cut. A larger one would not spare any survivors either, so it is kept small
 * enough for the TLB.
 */
#define WORK_NEGLIGIBLE SZ_32K
#define NEGLIGIBLE_DIVISOR 4

/* Old data may double, plus this much, before a full cycle. */
#define FULL_SLACK SZ_16M

/* An idle heap spends at most one part in this many on tidying up. */
#define TIDY_RATIO 200

void shmgc_pace_init(struct shmgc_gc *gc)
{
	gc->pace = (struct shmgc_pace){ .nursery = NURSERY_FIRST };
}

/* The regions that pacing counts on. Allowances count once they are in use. */
static long capacity(const struct shmgc_gc *gc)
{
	return (gc->stop.horizon ? shmgc_space_limit(gc) : gc->space.max) - gc->space.reserve;
}

/* A full cycle is due when young ones leave this many regions in use. */
static long full_threshold(const struct shmgc_gc *gc)
{
	long base = gc->pace.used_after_full;
	long growth = max(base + shmgc_bytes_to_regions(gc, FULL_SLACK), gc->space.min / 2 - base);

	return base + min(growth, (capacity(gc) - base) / 2);
}

/* Leaves half of the room for the sections that are open when the cycle falls due. */
void shmgc_pace_set_trigger(struct shmgc_gc *gc)
{
	struct shmgc_pace *pace = &gc->pace;
	long room = max(capacity(gc) - pace->used_after_cycle, 1L);
	u64 wanted = pace->nursery;

	if (gc->config.policy & SHMGC_POLICY_NO_YOUNG)
		wanted = shmgc_regions_to_bytes(gc, max(full_threshold(gc) - pace->used_after_cycle,
							1L));
	pace->trigger = min(wanted, shmgc_regions_to_bytes(gc, room) / 2);
}

bool shmgc_pace_wants_full(const struct shmgc_gc *gc)
{
	return (gc->config.policy & SHMGC_POLICY_NO_YOUNG) ||
	       gc->pace.used_after_cycle >= full_threshold(gc);
}

unsigned int shmgc_pace_workers(const struct shmgc_gc *gc, bool full)
{
	u64 work = full ? shmgc_regions_to_bytes(gc, gc->space.used) : 4 * gc->pace.young_work;

	return min_t(u64, 1 + work / READ_ONCE(gc->crew->bytes_per_collector), SHMGC_WORKERS_MAX);
}

/* Aims at a third of the goal: the goal is for the slowest pauses, not for the usual ones. */
static void size_nursery(struct shmgc_gc *gc, u64 work, u64 duration)
{
	struct shmgc_pace *pace = &gc->pace;
	u64 aim = (u64)gc->config.pause_goal_us * NSEC_PER_USEC / 3;
	u64 most = (u64)gc->config.pause_goal_us * NURSERY_PER_MS / USEC_PER_MSEC *
		   clamp_t(unsigned int, pace->allocators, 1, NURSERY_THREADS);
	u64 fits = most / NEGLIGIBLE_DIVISOR;

	if (work > WORK_NEGLIGIBLE)
		fits = pace->allocated / SZ_4K * aim / (duration ?: 1) * SZ_4K;
	else if (pace->allocated < pace->nursery / 2)
		return;

	/* A cycle that came early says little about a whole nursery, so changes are gradual. */
	fits = clamp(fits, pace->nursery / 2, pace->nursery + pace->nursery / 4);
	pace->nursery = max_t(u64, min(fits, most), NURSERY_MIN);
}

/* @work is the bytes that a young cycle scanned, and @duration its time with the gate closed. */
void shmgc_pace_after_cycle(struct shmgc_gc *gc, bool full, u64 work, u64 duration)
{
	struct shmgc_pace *pace = &gc->pace;

	if (full) {
		pace->used_after_full = gc->space.used;
		pace->untidy = false;
		pace->tidy_after = ktime_get_ns() + TIDY_RATIO * duration;
	} else {
		size_nursery(gc, work, duration);
		pace->young_work = work;
	}
	pace->used_after_cycle = gc->space.used;
	pace->were_allocators = pace->allocators;
	pace->allocators = 0;
	pace->allocated = 0;
	shmgc_pace_set_trigger(gc);
	gc->ops->stirred(gc);
}

/* Lets the heap grow for a while before the next attempt. */
void shmgc_pace_after_failure(struct shmgc_gc *gc)
{
	u64 room = shmgc_regions_to_bytes(gc, max(shmgc_space_room(gc, NULL, 0), 1L));
	u64 step = gc->pace.nursery << min(gc->stop.failures - 1, 4U);

	gc->pace.trigger = gc->pace.allocated + min(step, room / 2) / 2;
}

/* Old objects may have become garbage without any allocation to show for it. */
void shmgc_pace_untidy(struct shmgc_gc *gc)
{
	gc->pace.untidy = true;
	gc->ops->stirred(gc);
}

/* Whether an idle heap would gain from a full cycle. */
static bool is_untidy(const struct shmgc_gc *gc)
{
	long base = gc->pace.used_after_full;

	if (!gc->space.used || shmgc_gc_damaged(gc))
		return false;
	return gc->pace.untidy || gc->space.used > base + base / 4 + 1 ||
	       (gc->stop.horizon && list_empty(&gc->stop.stragglers));
}

/**
 * shmgc_gc_tick() - tidies up; to be called about once a second
 * @gc: the heap
 *
 * Gives back the regions that have been free since the last call, and collects
 * a heap in which nobody allocates any more.
 *
 * Return: true if it should be called again even if the heap is left alone.
 */
bool shmgc_gc_tick(struct shmgc_gc *gc)
{
	struct shmgc_space *space = &gc->space;
	struct shmgc_pace *pace = &gc->pace;
	bool idle, again;
	long target;

	/* Its holder may be throttled by its cgroup for minutes. */
	if (!mutex_trylock(&gc->grow_lock))
		return true;
	shmgc_gate_enter_nofail(gc);
	target = min(space->committed - space->least_free, shmgc_space_limit(gc));
	shmgc_gate_leave(gc);
	shmgc_commit_trim(gc, max(target, space->min));

	shmgc_gate_enter_nofail(gc);
	space->least_free = space->committed - space->used;
	idle = pace->allocated_at_tick == gc->stats.allocated_bytes;
	pace->allocated_at_tick = gc->stats.allocated_bytes;
	again = is_untidy(gc) || (space->least_free && space->committed > space->min);
	if (idle && is_untidy(gc) && gc->stop.phase == SHMGC_PHASE_IDLE &&
	    ktime_get_ns() >= pace->tidy_after) {
		gc->stop.requests |= SHMGC_CYCLE_FULL;
		shmgc_stop_begin(gc);
	}
	shmgc_gate_leave(gc);
	mutex_unlock(&gc->grow_lock);
	return again;
}
