// SPDX-License-Identifier: GPL-2.0
/*
 * Listing the references that are held outside the heap. There can be many
 * millions, and a collector that waits for this heap's GC lock serves no other heap,
 * so the list is made in short batches, each behind the gate.
 */
#include "gc/mutator/mutator.h"
#include "gc/mutator/roots.h"

/* Handles and anchors that one batch looks at. */
#define BATCH_LOOKS 4096

/**
 * struct listing - how far a listing has come
 * @client: the lowest id of a client that is not done
 * @handle: the next of that client's handles
 * @bookmark: in the heap's anchors, before the next one; holds nothing
 * @looks: at handles and anchors in this batch
 * @count: entries in this batch
 * @capacity: the most that it can have
 * @entries: the batch
 */
struct listing {
	u64 client;
	u32 handle;
	struct shmgc_anchor bookmark;
	u32 looks;
	u32 count;
	u32 capacity;
	struct shmgc_held *entries;
};

/* Returns false if the batch is full, and does not have the reference. */
static bool add(struct listing *listing, u64 ref, u64 client, u32 kind)
{
	if (listing->count == listing->capacity || listing->looks++ == BATCH_LOOKS)
		return false;
	if (ref)
		listing->entries[listing->count++] =
			(struct shmgc_held){ .ref = ref, .client = client, .kind = kind };
	return true;
}

/* This and add_anchors() need the gate, and return true when they have added the last. */
static bool add_handles(struct shmgc_gc *gc, struct listing *listing)
{
	struct shmgc_mutator *mutator;

	if (listing->client == U64_MAX)
		return true;
	list_for_each_entry(mutator, &gc->mutators->list, link) {
		u64 id = mutator->id;

		if (id < listing->client)
			continue;
		if (id > listing->client)
			listing->handle = 0;
		listing->client = id;
		for (; listing->handle < mutator->handles.table.count; listing->handle++) {
			if (!add(listing,
				 READ_ONCE(mutator->handles.table.entries[listing->handle]), id,
				 SHMGC_HELD_HANDLE))
				return false;
		}
	}
	listing->client = U64_MAX;
	return true;
}

/* Old anchors come first, since a cycle appends the new ones to them. */
static bool add_anchors(struct shmgc_gc *gc, struct listing *listing)
{
	struct list_head *at = listing->bookmark.link.next;

	for (; at != &gc->roots->anchors[SHMGC_ANCHORS_NEW]; at = at->next) {
		struct shmgc_anchor *anchor = list_entry(at, struct shmgc_anchor, link);

		if (at == &gc->roots->anchors[SHMGC_ANCHORS_OLD]) {
			list_move(&listing->bookmark.link, &gc->roots->anchors[SHMGC_ANCHORS_NEW]);
			at = &listing->bookmark.link;
		} else if (!add(listing, anchor->ref, anchor->client, anchor->kind)) {
			list_move_tail(&listing->bookmark.link, at);
			return false;
		}
	}
	return true;
}

/*
 * Fills @batch again and again, and each time calls @emit with the number of entries
 * and without a lock. An error from @emit ends the listing.
 */
int shmgc_gc_list_held(struct shmgc_gc *gc, struct shmgc_held *batch, u32 capacity,
		       int (*emit)(void *context, u32 count), void *context)
{
	struct listing listing = { .entries = batch, .capacity = capacity };
	int err = shmgc_gate_enter(gc);
	bool done = false;

	if (err)
		return err;
	list_add(&listing.bookmark.link, &gc->roots->anchors[SHMGC_ANCHORS_OLD]);
	while (!done && !err) {
		listing.looks = 0;
		listing.count = 0;
		done = add_handles(gc, &listing) && add_anchors(gc, &listing);
		shmgc_gate_leave(gc);
		err = emit(context, listing.count);
		cond_resched();
		shmgc_gate_enter_nofail(gc);
	}
	list_del(&listing.bookmark.link);
	shmgc_gate_leave(gc);
	return err;
}
