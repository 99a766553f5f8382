// SPDX-License-Identifier: GPL-2.0
/*
 * Listing the references that are held outside the heap. There can be many
 * millions, and a collector that waits for this heap's lock serves no other heap,
 * so the list is made in short batches, each behind the gate.
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "client.h"

#define BATCH_ENTRIES 160
#define BATCH_LOOKS 4096

/**
 * struct census - how far a listing has come
 * @client: the lowest id of a client that is not done
 * @handle: the next of that client's handles
 * @bookmark: in the heap's anchors, before the next one; holds nothing
 * @looks: at handles and anchors in this batch
 * @count: entries in this batch
 * @entries: see there
 */
struct census {
	u64 client;
	u32 handle;
	struct shmgc_anchor bookmark;
	u32 looks;
	u32 count;
	struct shmgc_held entries[BATCH_ENTRIES];
};

/* Returns false if the batch is full, and does not have the reference. */
static bool add(struct census *census, u64 ref, u64 client, u32 kind)
{
	if (census->count == BATCH_ENTRIES || census->looks++ == BATCH_LOOKS)
		return false;
	if (ref)
		census->entries[census->count++] =
			(struct shmgc_held){ .ref = ref, .client = client, .kind = kind };
	return true;
}

/* This and add_anchors() need the gate, and return true when they have added the last. */
static bool add_handles(struct shmgc_gc *gc, struct census *census)
{
	struct shmgc_mutator *mutator;

	if (census->client == U64_MAX)
		return true;
	list_for_each_entry(mutator, &gc->mutators, link) {
		u64 id = shmgc_client_of(mutator)->id;

		if (id < census->client)
			continue;
		if (id > census->client)
			census->handle = 0;
		census->client = id;
		for (; census->handle < mutator->handles.count; census->handle++) {
			if (!add(census, READ_ONCE(mutator->handles.shared[census->handle]), id,
				 SHMGC_HELD_HANDLE))
				return false;
		}
	}
	census->client = U64_MAX;
	return true;
}

/* Old anchors come first, since a cycle appends the new ones to them. */
static bool add_anchors(struct shmgc_gc *gc, struct census *census)
{
	struct list_head *at = census->bookmark.link.next;

	for (; at != &gc->anchors[0]; at = at->next) {
		struct shmgc_anchor *anchor = list_entry(at, struct shmgc_anchor, link);

		if (at == &gc->anchors[1]) {
			list_move(&census->bookmark.link, &gc->anchors[0]);
			at = &census->bookmark.link;
		} else if (!add(census, anchor->ref, anchor->client, anchor->kind)) {
			list_move_tail(&census->bookmark.link, at);
			return false;
		}
	}
	return true;
}

static int list_all(struct shmgc_gc *gc, struct census *census, struct shmgc_ioc_held *arg)
{
	struct shmgc_held __user *entries = u64_to_user_ptr(arg->entries);
	bool done = false;
	int err;

	while (!done) {
		err = fatal_signal_pending(current) ? -EINTR : shmgc_gate_enter(gc);
		if (err)
			return err;
		census->looks = 0;
		census->count = 0;
		done = add_handles(gc, census) && add_anchors(gc, census);
		shmgc_gate_leave(gc);

		if (arg->count < arg->capacity &&
		    copy_to_user(entries + arg->count, census->entries,
				 min(census->count, arg->capacity - arg->count) * sizeof(*entries)))
			return -EFAULT;
		arg->count += min(census->count, U32_MAX - arg->count);
		cond_resched();
	}
	return 0;
}

int shmgc_ioctl_held(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct census *census = kzalloc(sizeof(*census), SHMGC_GFP);
	struct shmgc_ioc_held *arg = call->arg;
	struct shmgc_gc *gc = &heap->gc;
	int err;

	arg->count = 0;
	err = census ? shmgc_gate_enter(gc) : -ENOMEM;
	if (!err) {
		list_add(&census->bookmark.link, &gc->anchors[1]);
		shmgc_gate_leave(gc);

		err = list_all(gc, census, arg);

		shmgc_gate_enter_nofail(gc);
		list_del(&census->bookmark.link);
		shmgc_gate_leave(gc);
	}
	kfree(census);
	return err;
}
