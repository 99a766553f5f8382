// SPDX-License-Identifier: GPL-2.0
/* The slow path of allocation, which lends a thread its next allocation buffer. */
#include "gc/api/commit.h"
#include "gc/api/large.h"
#include "gc/api/spare.h"
#include "gc/heap/gaps.h"
#include "gc/heap/gate.h"
#include "gc/heap/layout.h"
#include "gc/heap/space.h"
#include "gc/mutator/mutator.h"

struct request {
	struct shmgc_mutator_thread *thread;
	u32 flags;
	u32 words;
	u32 wanted; /* of the buffer; 0 until that has been decided */
	bool own; /* the region is part of the thread's reservation, and is not shared */
	int denied; /* the error with which a cgroup or a quota refused another region */
	struct shmgc_buffer buffer;
};

static u32 buffer_words(struct shmgc_gc *gc, const struct request *request)
{
	if (request->flags & SHMGC_ALLOC_RESERVE)
		return 0;
	if (shmgc_reservation_is_spending(&request->thread->reservation))
		return gc->region_words;
	return shmgc_pace_buffer_words(request->thread);
}

/* NULL if there is no @room, or if no free region has memory and none can be recycled. */
static struct shmgc_region *choose_region(struct shmgc_gc *gc, struct request *request, long room)
{
	struct shmgc_region *region = gc->space->current_region;

	if (!request->own && region && region->capacity - region->top >= request->words)
		return region;
	if (room <= 0)
		return shmgc_space_recycle(gc, request->words, 0);

	region = shmgc_space_take(gc);
	if (region) {
		shmgc_reservation_spend(request->thread, 1, 0);
		return region;
	}
	/* A denial is slow, so the room that is found after one has to last a while. */
	if (request->denied)
		return shmgc_space_recycle(gc, max(request->words, shmgc_granule(gc)), room);
	/* Trimming such regions would multiply the metadata. */
	if (shmgc_space_committed(gc) >= shmgc_space_limit(gc))
		return shmgc_space_recycle(gc, gc->region_words / 2, room);
	return NULL;
}

/* -ENOENT: there is room, but no free region has memory, and none has been denied yet. */
static int find_buffer(struct shmgc_gc *gc, struct request *request)
{
	const struct shmgc_reservation *reservation = &request->thread->reservation;
	long room = shmgc_reservation_room(gc, request->thread, request->flags);
	struct shmgc_buffer *buffer = &request->buffer;

	request->own = shmgc_reservation_is_spending(reservation) && reservation->regions;
	/* Reservations are of whole regions, so they do not keep anyone out of the current one. */
	if (shmgc_space_room(gc, request->flags) < 0)
		return -ENOSPC;

	if (!request->own && (room <= 0 || request->denied || shmgc_pace_wants_holes(gc)) &&
	    shmgc_gaps_cut(gc, request->words, request->wanted, room, buffer))
		return 0;
	buffer->region = choose_region(gc, request, room);
	if (!buffer->region)
		return room > 0 ? request->denied ?: -ENOENT : -ENOSPC;
	buffer->start = shmgc_space_cut(gc, buffer->region, request->wanted, !request->own);
	buffer->end = buffer->region->top;
	return 0;
}

static int cut_buffer(struct shmgc_gc *gc, struct request *request)
{
	const struct shmgc_buffer *buffer = &request->buffer;
	int err = shmgc_reservation_admit(request->thread);
	u64 bytes;

	if (err)
		return err;
	request->wanted = request->wanted ?: max(request->words, buffer_words(gc, request));
	err = find_buffer(gc, request);
	if (err)
		return err;

	/* A walk stops here until the rest has been cleared. */
	WRITE_ONCE(buffer->region->mem[buffer->start], 0);
	WRITE_ONCE(gc->mutators->clearing, gc->mutators->clearing + 1);
	bytes = (buffer->end - buffer->start) * SHMGC_WORD_SIZE;
	shmgc_reservation_spend(request->thread, 0, bytes);
	shmgc_pace_count_bytes(request->thread, bytes);
	return 0;
}

/* Clears the buffer on the CPU that will use it, without the lock. No cycle starts meanwhile. */
static u64 lend_buffer(struct shmgc_gc *gc, const struct request *request, u64 header)
{
	struct shmgc_slot *slot = request->thread->slot;
	const struct shmgc_buffer *buffer = &request->buffer;
	struct shmgc_region *region = buffer->region;

	if (!region->fresh)
		memset64(region->mem + buffer->start + 1, 0, buffer->end - buffer->start - 1);

	shmgc_gc_lock(gc);
	WRITE_ONCE(region->mem[buffer->start], header);
	if (!READ_ONCE(request->thread->mutator->gone)) {
		WRITE_ONCE(slot->cur, shmgc_address_of(region, buffer->start + request->words));
		WRITE_ONCE(slot->end, shmgc_address_of(region, buffer->end));
	}
	WRITE_ONCE(gc->mutators->clearing, gc->mutators->clearing - 1);
	if (!gc->mutators->clearing && READ_ONCE(request->thread->mutator->gone))
		wake_up_all(&gc->wait);
	shmgc_gc_unlock(gc);
	return shmgc_address_of(region, buffer->start + 1);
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
