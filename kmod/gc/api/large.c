// SPDX-License-Identifier: GPL-2.0
#include "gc/api/commit.h"
#include "gc/api/large.h"
#include "gc/heap/layout.h"
#include "gc/heap/space.h"
#include "gc/mutator/safepoint.h"

/* Chooses the addresses. Needs the gate. */
static int claim_run(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u32 flags,
		     struct shmgc_run *run)
{
	int err = shmgc_reservation_admit(thread);

	if (err)
		return err;
	if (run->count > gc->space->max - gc->space->emergency)
		return -EFBIG;
	if (run->count > shmgc_reservation_room(gc, thread, flags))
		return -ENOSPC;
	if (!shmgc_space_claim_run(gc, run)) {
		shmgc_safepoint_request(gc, SHMGC_CYCLE_REMAP);
		return -EADDRNOTAVAIL;
	}
	shmgc_reservation_spend(thread, run->count, 0);
	return 0;
}

/* Commits the regions that the run lacks, and clears the others. */
static int back_run(struct shmgc_gc *gc, struct shmgc_run *run)
{
	struct shmgc_region *region;
	long i;
	int err;

	shmgc_commit_release(gc, &run->trimmed);
	/* Free regions elsewhere make way, so that the heap does not grow while it has some. */
	shmgc_commit_shrink(gc, shmgc_regions_to_bytes(gc, run->missing));
	err = run->missing ? shmgc_commit_make_room(gc, run->missing) : 0;
	if (err)
		return err;

	for (i = run->count - 1; i >= 0; i--) {
		region = shmgc_region_number(gc, run->first + i);
		if (!region) {
			region = shmgc_commit_region(gc, run->first + i);
			if (IS_ERR(region))
				return PTR_ERR(region);
			list_add(&region->link, &run->added);
		} else if (!region->fresh) {
			memset64(region->mem, 0, gc->region_words);
		}
		cond_resched();
	}
	return 0;
}

int shmgc_large_alloc(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 header,
		      u32 flags, u64 *object)
{
	struct shmgc_run run = {};
	struct shmgc_region *head;
	u64 bytes;
	int err;

	INIT_LIST_HEAD(&run.claimed);
	INIT_LIST_HEAD(&run.trimmed);
	INIT_LIST_HEAD(&run.added);
	if (mutex_lock_killable(&gc->grow_lock))
		return -EINTR;
	err = shmgc_gate_enter(gc);
	if (err)
		goto unlock;
	bytes = shmgc_object_words(gc, header) * SHMGC_WORD_SIZE;
	run.count = shmgc_bytes_to_regions(gc, bytes);
	err = claim_run(gc, thread, flags, &run);
	shmgc_gate_leave(gc);
	if (err)
		goto unlock;

	err = back_run(gc, &run);

	shmgc_gate_enter_nofail(gc);
	err = err ?: shmgc_reservation_admit(thread);
	if (err) {
		shmgc_space_cancel_run(gc, &run);
	} else {
		head = shmgc_space_open_run(gc, &run, bytes / SHMGC_WORD_SIZE);
		WRITE_ONCE(head->mem[0], header);
		*object = shmgc_address_of(head, 1);
		shmgc_reservation_spend(thread, 0, bytes);
		shmgc_pace_count_bytes(thread, bytes);
	}
	shmgc_gate_leave(gc);
	shmgc_commit_release(gc, &run.added);
unlock:
	mutex_unlock(&gc->grow_lock);
	return err;
}
