// SPDX-License-Identifier: GPL-2.0
/* The slow path of allocation, which lends a thread its next allocation buffer. */
#include "gc/api/commit.h"
#include "gc/api/large.h"
#include "gc/api/spare.h"
#include "gc/heap/gate.h"
#include "gc/heap/layout.h"
#include "gc/heap/space.h"
#include "gc/mutator/mutator.h"

struct request {
	struct shmgc_mutator_thread *thread;
	u32 flags;
	u32 words;
	bool own; /* the region is part of the thread's reservation, and is not shared */
	int denied; /* the error with which a cgroup or a quota refused another region */
	struct shmgc_region *region;
	u32 start;
	u32 end;
};

static u32 buffer_words(struct shmgc_gc *gc, const struct request *request)
{
	if (request->flags & SHMGC_ALLOC_RESERVE)
		return 0;
	if (shmgc_reservation_is_spending(&request->thread->reservation))
		return gc->region_words;
	return shmgc_pace_buffer_words(request->thread);
}

/* -ENOENT: there is room, but no free region has memory, and none has been denied yet. */
static int choose_region(struct shmgc_gc *gc, struct request *request)
{
	const struct shmgc_reservation *reservation = &request->thread->reservation;
	long room = shmgc_reservation_room(gc, request->thread, request->flags);
	struct shmgc_region *region = gc->space->current_region;
	/* A denial is slow, so the room that is found after one has to last a while. */
	u32 least = max(request->words, shmgc_granule(gc));

	request->own = shmgc_reservation_is_spending(reservation) && reservation->regions;
	/* Reservations are of whole regions, so they do not keep anyone out of the current one. */
	if (shmgc_space_room(gc, request->flags) < 0)
		return -ENOSPC;

	if (!request->own && region && region->capacity - region->top >= request->words) {
		request->region = region;
	} else if (room > 0) {
		request->region = shmgc_space_take(gc);
		if (request->region)
			shmgc_reservation_spend(request->thread, 1, 0);
		else if (request->denied)
			request->region = shmgc_space_recycle(gc, least, room);
		else if (shmgc_space_committed(gc) >= shmgc_space_limit(gc))
			/* Trimming such regions would multiply the metadata. */
			request->region = shmgc_space_recycle(gc, gc->region_words / 2, room);
	} else {
		request->region = shmgc_space_recycle(gc, request->words, 0);
	}
	if (request->region)
		return 0;
	return room > 0 ? request->denied ?: -ENOENT : -ENOSPC;
}

static int cut_buffer(struct shmgc_gc *gc, struct request *request)
{
	struct shmgc_region *region;
	u64 bytes;
	int err;

	err = shmgc_reservation_admit(request->thread) ?: choose_region(gc, request);
	if (err)
		return err;

	region = request->region;
	request->start = shmgc_space_cut(gc, region, max(request->words, buffer_words(gc, request)),
					 !request->own);
	request->end = region->top;

	/* A walk stops here until the rest has been cleared. */
	WRITE_ONCE(region->mem[request->start], 0);
	WRITE_ONCE(gc->mutators->clearing, gc->mutators->clearing + 1);
	bytes = (request->end - request->start) * SHMGC_WORD_SIZE;
	shmgc_reservation_spend(request->thread, 0, bytes);
	shmgc_pace_count_bytes(request->thread, bytes);
	return 0;
}

/* Clears the buffer on the CPU that will use it, without the lock. No cycle starts meanwhile. */
static u64 lend_buffer(struct shmgc_gc *gc, const struct request *request, u64 header)
{
	struct shmgc_slot *slot = request->thread->slot;
	struct shmgc_region *region = request->region;

	if (!region->fresh)
		memset64(region->mem + request->start + 1, 0, request->end - request->start - 1);

	shmgc_gc_lock(gc);
	WRITE_ONCE(region->mem[request->start], header);
	if (!READ_ONCE(request->thread->mutator->gone)) {
		WRITE_ONCE(slot->cur, shmgc_address_of(region, request->start + request->words));
		WRITE_ONCE(slot->end, shmgc_address_of(region, request->end));
	}
	WRITE_ONCE(gc->mutators->clearing, gc->mutators->clearing - 1);
	if (!gc->mutators->clearing && READ_ONCE(request->thread->mutator->gone))
		wake_up_all(&gc->wait);
	shmgc_gc_unlock(gc);
	return shmgc_address_of(region, request->start + 1);
}

/* Makes sure that a region is free, in the place of one that is no use here, if there is one. */
static int grow(struct shmgc_gc *gc)
{
	bool needed;
	int err = 0;

	if (mutex_lock_killable(&gc->grow_lock))
		return -EINTR;

	shmgc_gc_lock(gc);
	needed = list_empty(&gc->space->free[SHMGC_FREE_SMALL]);
	shmgc_gc_unlock(gc);

	if (needed) {
		shmgc_commit_shrink(gc, shmgc_region_size(gc));
		err = shmgc_commit_make_room(gc, 1) ?: shmgc_commit_small(gc);
	}
	mutex_unlock(&gc->grow_lock);
	/* Others have taken the room, which the next look at the heap will show. */
	return err == -ENOSPC ? 0 : err;
}

static int alloc_small(struct shmgc_gc *gc, struct request *request, u64 header, u64 *object)
{
	int err;

	/* It goes round again after the first denial, or if another thread took the new region. */
	do {
		err = shmgc_gate_enter(gc);
		if (err)
			return err;
		err = cut_buffer(gc, request);
		shmgc_gate_leave(gc);
		if (!err) {
			*object = lend_buffer(gc, request, header);
			if (!(request->flags & SHMGC_ALLOC_RESERVE))
				shmgc_spares_lend(request->thread);
			return 0;
		}
		if (err != -ENOENT)
			return err;
		err = grow(gc);
		if (err == -ENOMEM || err == -EDQUOT) {
			request->denied = err;
			err = 0;
		}
	} while (!err);
	return err;
}

/* Makes an object for the calling thread. Objects of over half a region get whole regions. */
int shmgc_gc_alloc(struct shmgc_mutator_thread *thread, u64 header, u32 flags, u64 *object)
{
	struct request request = { .thread = thread, .flags = flags };
	struct shmgc_gc *gc = thread->mutator->gc;
	u64 words;
	int err;

	shmgc_gc_lock(gc);
	words = shmgc_object_words(gc, header);
	shmgc_gc_unlock(gc);
	if (!words ||
	    header != SHMGC_HEADER(header & SHMGC_TYPE_MASK, header >> SHMGC_LENGTH_SHIFT))
		return -EINVAL;

	if (words > gc->region_words / 2) {
		err = shmgc_large_alloc(gc, thread, header, flags, object);
	} else {
		request.words = words;
		err = alloc_small(gc, &request, header, object);
	}

	if (err != -ENOSPC && err != -EADDRNOTAVAIL && err != -ENOMEM && err != -EDQUOT)
		return err;
	if (shmgc_gate_enter(gc))
		return -EINTR;
	err = shmgc_reservation_refuse(thread, words * SHMGC_WORD_SIZE, flags, err);
	shmgc_gate_leave(gc);
	return err;
}
