// SPDX-License-Identifier: GPL-2.0
/*
 * Where a call costs as much as filling a buffer, a thread that allocates fast gets spare regions
 * with its buffer, and moves on to them by itself. To the collector each is a buffer like any
 * other, which ends at the first zero header. The module lends none, since its calls are cheap.
 */
#include "gc/api/spare.h"
#include "gc/heap/space.h"

/* Spares take at most one part in this many of the heap's room. */
#define ROOM_DIVISOR 4

static long count_wanted(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	if (thread->reservation.state != SHMGC_RESERVATION_NONE || thread->mutator->gone ||
	    thread->mutator->read_only || thread->mutator->checking)
		return 0;
	return min3((long)READ_ONCE(gc->host.tunables->spare_regions),
		    shmgc_pace_spare_regions(thread),
		    shmgc_reservation_room(gc, thread, 0) / ROOM_DIVISOR);
}

/* The thread has just been given a buffer. Any spares that it still has are forgotten. */
void shmgc_spares_lend(struct shmgc_mutator_thread *thread)
{
	struct shmgc_gc *gc = thread->mutator->gc;
	struct shmgc_region *region;
	u64 first = 0;
	long wanted;

	if (!READ_ONCE(gc->host.tunables->spare_regions) || shmgc_gate_enter(gc))
		return;
	for (wanted = count_wanted(gc, thread); wanted > 0; wanted--) {
		region = shmgc_space_take(gc);
		if (!region)
			break;
		shmgc_space_cut(gc, region, gc->region_words, false);
		WRITE_ONCE(region->mem[0], 0);
		WRITE_ONCE(region->mem[1], first);
		first = region->address;
		shmgc_pace_count_bytes(thread, shmgc_region_size(gc));
	}
	WRITE_ONCE(thread->slot->spare_size, shmgc_region_size(gc));
	WRITE_ONCE(thread->slot->spare, first);
	shmgc_gate_leave(gc);
}
