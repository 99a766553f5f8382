// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/weak.h"
#include "gc/phases/clear.h"

static bool is_unmarked(const struct shmgc_gc *gc, const struct shmgc_region *region, u32 word)
{
	/* A region that marking has not reached has no bound, and still has its old bits. */
	return !scratch_of(region)->frozen &&
	       (word >= scratch_of(region)->bound ||
		!(shmgc_block_of(region, word)->starts & shmgc_bit_of(word)));
}

/* It runs after damage too, to give weak references their slots back. */
bool shmgc_clear_weak(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_region *region;

	if (!cycle->entered) {
		shmgc_weak_hide(gc, false);
		cycle->cursor = cycle->set.next;
	}
	if (!gc->weak_type || !shmgc_cycle_full(cycle) || shmgc_cycle_failed(cycle) ||
	    cycle->cursor == &cycle->set)
		return true;

	region = list_entry(cycle->cursor, struct shmgc_region, link);
	cycle->cursor = cycle->cursor->next;
	if (region->live)
		shmgc_weak_clear(gc, region, region->top, is_unmarked);
	return false;
}
