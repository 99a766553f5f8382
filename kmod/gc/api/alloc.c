// SPDX-License-Identifier: GPL-2.0
/* The slow path of allocation, which lends a thread its next allocation buffer. */
#include "gc/api/commit.h"
#include "gc/api/large.h"
#include "gc/heap/layout.h"
#include "gc/heap/space.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/reservation.h"

#define FIRST_BUFFER_WORDS (SZ_16K / SHMGC_WORD_SIZE)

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

/* Buffers double while a thread keeps asking, but all threads together stay inside the nursery. */
static u32 buffer_words(struct shmgc_gc *gc, const struct request *request)
{
	struct shmgc_alloc_state *alloc = &request->thread->alloc;
	u32 threads = max3(gc->pace->allocators, gc->pace->were_allocators, 1U);
	u64 share = gc->pace->trigger / SHMGC_WORD_SIZE / (2 * threads);

	if (request->flags & SHMGC_ALLOC_RESERVE)
		return 0;
	if (alloc->requested)
		return gc->region_words;

	alloc->buffer_words = clamp_t(u32, 2 * alloc->buffer_words, FIRST_BUFFER_WORDS,
				      gc->region_words);
	return min_t(u64, alloc->buffer_words, share);
}

static bool has_room(const struct shmgc_gc *gc, const struct shmgc_region *region, u32 words)
{
	return region && gc->region_words - region->top >= words;
}

/* -ENOENT: there is room, but no free region has memory, and none has been denied yet. */
static int choose_region(struct shmgc_gc *gc, struct request *request)
{
	struct shmgc_space *space = gc->space;
	long room = shmgc_reservation_room(gc, request->thread, request->flags);
	/* A denial is slow, so the room that is found after one has to last a while. */
	u32 least = max(request->words, shmgc_granule(gc));

	request->own = request->thread->alloc.requested && request->thread->alloc.reserved;
	/* Reservations are of whole regions, so they do not keep anyone out of the current one. */
	if (shmgc_space_room(gc, request->flags) < 0)
		return -ENOSPC;

	request->region = space->current_region;
	if (!request->own && has_room(gc, request->region, request->words))
		return 0;

	if (room > 0) {
		request->region = shmgc_space_take(gc);
		if (request->region)
			shmgc_reservation_spend(gc, request->thread, 1, 0);
		else if (request->denied)
			request->region = shmgc_space_recycle(gc, least);
	} else {
		request->region = shmgc_space_recycle(gc, request->words);
	}
	if (!request->region)
		return room > 0 ? request->denied ?: -ENOENT : -ENOSPC;
	return 0;
}

static int cut_buffer(struct shmgc_gc *gc, struct request *request)
{
	struct shmgc_region *region;
	int err;

	err = shmgc_reservation_admit(gc, request->thread) ?: choose_region(gc, request);
	if (err)
		return err;

	region = request->region;
	request->start = shmgc_space_cut(gc, region, max(request->words, buffer_words(gc, request)),
					 !request->own);
	request->end = region->top;

	/* A walk stops here until the rest has been cleared. */
	WRITE_ONCE(region->mem[request->start], 0);
	WRITE_ONCE(gc->mutators->clearing, gc->mutators->clearing + 1);
	shmgc_reservation_spend(gc, request->thread, 0,
				(request->end - request->start) * SHMGC_WORD_SIZE);
	return 0;
}

/* Clears the buffer on the CPU that will use it, without the lock. No cycle starts meanwhile. */
static u64 lend_buffer(struct shmgc_gc *gc, const struct request *request, u64 header)
{
	struct shmgc_slot *slot = request->thread->slot;
	struct shmgc_region *region = request->region;

	if (!region->fresh)
		memset64(region->mem + request->start + 1, 0, request->end - request->start - 1);

	mutex_lock(&gc->lock);
	WRITE_ONCE(region->mem[request->start], header);
	if (!READ_ONCE(request->thread->mutator->gone)) {
		WRITE_ONCE(slot->cur, shmgc_address_of(region, request->start + request->words));
		WRITE_ONCE(slot->end, shmgc_address_of(region, request->end));
	}
	WRITE_ONCE(gc->mutators->clearing, gc->mutators->clearing - 1);
	if (!gc->mutators->clearing && READ_ONCE(request->thread->mutator->gone))
		wake_up_all(&gc->wait);
	mutex_unlock(&gc->lock);
	return shmgc_address_of(region, request->start + 1);
}

/* Makes sure that a region is free, in the place of one that a large object has left, if any. */
static int grow(struct shmgc_gc *gc)
{
	bool needed, trade;
	long limit;
	int err = 0;

	if (mutex_lock_killable(&gc->grow_lock))
		return -EINTR;

	mutex_lock(&gc->lock);
	needed = list_empty(&gc->space->free[0]);
	trade = !list_empty(&gc->space->free[1]);
	limit = shmgc_space_limit(gc);
	mutex_unlock(&gc->lock);

	if (needed) {
		shmgc_commit_trim(gc, min(gc->space->committed - trade, limit - 1));
		if (gc->space->committed < limit)
			err = shmgc_commit_small(gc);
	}
	mutex_unlock(&gc->grow_lock);
	return err;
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

	mutex_lock(&gc->lock);
	words = shmgc_object_words(gc, header);
	mutex_unlock(&gc->lock);
	if (!words ||
	    header != SHMGC_HEADER(header & SHMGC_TYPE_MASK, header >> SHMGC_LENGTH_SHIFT))
		return -EINVAL;

	if (words > gc->region_words / 2) {
		err = shmgc_large_alloc(gc, thread, header, flags, object);
	} else {
		request.words = words;
		err = alloc_small(gc, &request, header, object);
	}

	if (err == -ENOSPC || err == -ENOMEM || err == -EDQUOT) {
		mutex_lock(&gc->lock);
		err = shmgc_reservation_refuse(gc, thread, words * SHMGC_WORD_SIZE, err);
		mutex_unlock(&gc->lock);
	}
	return err;
}
