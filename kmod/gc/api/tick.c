// SPDX-License-Identifier: GPL-2.0
/* What happens to a heap that is left alone. */
#include "gc/api/commit.h"
#include "gc/driver/coordinator.h"
#include "gc/heap/space.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/trace.h"

static void tidy(struct shmgc_gc *gc)
{
	if (shmgc_pace_prefers_trace(gc)) {
		shmgc_trace_begin(gc);
	} else if (!shmgc_trace_is_active(gc) && shmgc_safepoint_is_idle(gc)) {
		shmgc_safepoint_request(gc, SHMGC_CYCLE_FULL | SHMGC_CYCLE_CHOSEN);
		shmgc_coordinator_start(gc);
	}
}

/**
 * shmgc_gc_tick() - the heap's periodic work
 * @gc: the heap
 *
 * Gives back the regions that have been free since the last call, and collects
 * a heap in which nobody allocates any more.
 *
 * Return: true if it should be called again even if the heap is left alone.
 */
bool shmgc_gc_tick(struct shmgc_gc *gc)
{
	struct shmgc_space *space = gc->space;
	long spare;
	bool again;

	/* Its holder may be throttled by its cgroup for minutes. */
	if (!mutex_trylock(&gc->grow_lock))
		return true;
	shmgc_gate_enter_nofail(gc);
	spare = clamp(shmgc_space_committed(gc) - space->min, 0L, space->least_free);
	shmgc_gate_leave(gc);
	shmgc_commit_shrink(gc, shmgc_regions_to_bytes(gc, spare));
	/* The limit may have fallen. */
	shmgc_commit_make_room(gc, 0);
	shmgc_commit_minimum(gc);

	shmgc_gate_enter_nofail(gc);
	shmgc_space_restart_idle_count(gc);
	again = (shmgc_pace_expects_garbage(gc) && !shmgc_trace_is_active(gc)) ||
		(space->least_free && shmgc_space_committed(gc) > space->min);
	if (shmgc_pace_tick(gc))
		tidy(gc);
	/* A straggler that the tracer was waiting for may have ended. */
	shmgc_trace_kick(gc);
	shmgc_gate_leave(gc);
	mutex_unlock(&gc->grow_lock);
	return again;
}
