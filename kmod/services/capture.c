// SPDX-License-Identifier: GPL-2.0
/*
 * Nothing that the writers wait for depends on the caller, who may be stopped, throttled or
 * paged out. So a capture takes three steps:
 *
 * 1. The caller allocates kernel memory for the copy.
 * 2. A worker brings the heap to a standstill, fills that memory, and lets the heap go on.
 * 3. The caller moves the copy to user space, and frees each region as it goes.
 *
 * If a writer stays in its section, step 2 gives up, and is repeated with more grace.
 */
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "services/capture.h"
#include "services/channel.h"
#include "services/root.h"

#define FIRST_GRACE_NS (8 * NSEC_PER_MSEC)
#define ANY_MOMENT_GRACE_NS (32 * NSEC_PER_MSEC)
#define HELD_BATCH 160

struct region_copy {
	struct shmgc_captured_region *description;
	void *memory;
};

/**
 * struct capture - one call
 * @heap: the heap
 * @arg: the caller's request. The worker sets its @standstill_ns and @straggler.
 * @info: the heap's sizes and settings
 * @quota: the caller's
 * @charged: bytes of it
 * @regions: room for @capacity
 * @capacity: see @regions
 * @count: how many have been filled or, after -ENOBUFS, are needed
 * @entries: the references from outside the heap
 * @held: a batch of those
 * @grace: for the next attempt
 * @work: makes an attempt
 * @wait: woken when that is over
 * @result: its outcome, or -EINPROGRESS
 * @is_cancelled: the caller has been killed
 */
struct capture {
	struct shmgc_heap *heap;
	struct shmgc_ioc_capture *arg;
	struct shmgc_heap_info info;
	struct shmgc_quota quota;
	u64 charged;
	struct region_copy *regions;
	size_t capacity;
	size_t count;
	struct shmgc_entries entries;
	struct shmgc_held held[HELD_BATCH];
	u64 grace;
	struct work_struct work;
	wait_queue_head_t wait;
	int result;
	bool is_cancelled;
};

static int allocate(struct capture *capture)
{
	size_t each = capture->info.region_size + sizeof(struct shmgc_captured_region);
	u64 bytes = capture->capacity * each + capture->entries.capacity;
	struct region_copy *copy;
	int err;

	err = shmgc_quota_take_copy(&capture->quota, bytes);
	if (err)
		return err;
	capture->charged = bytes;
	capture->entries.bytes = kvzalloc(capture->entries.capacity + 1, SHMGC_GFP);
	capture->regions = kvcalloc(capture->capacity + 1, sizeof(*copy), SHMGC_GFP);
	if (!capture->entries.bytes || !capture->regions)
		return -ENOMEM;

	for (copy = capture->regions; copy < capture->regions + capture->capacity; copy++) {
		copy->description = kvzalloc(sizeof(*copy->description), SHMGC_GFP);
		copy->memory = kvzalloc(capture->info.region_size, SHMGC_GFP);
		if (!copy->description || !copy->memory)
			return -ENOMEM;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static void free_region(struct region_copy *copy)
{
	kvfree(copy->description);
	kvfree(copy->memory);
	*copy = (struct region_copy){};
	cond_resched();
}

static void release(struct capture *capture)
{
	size_t i;

	for (i = 0; capture->regions && i < capture->capacity; i++)
		free_region(&capture->regions[i]);
	kvfree(capture->regions);
	kvfree(capture->entries.bytes);
	shmgc_quota_give_copy(&capture->quota, capture->charged);
}

static int add_held(void *context, u32 count)
{
	struct capture *capture = context;
	struct shmgc_held *held;

	for (held = capture->held; held < capture->held + count; held++) {
		struct shmgc_capture_entry entry = {
			.kind = held->kind,
			.ref = held->ref,
			.number = held->client,
		};

		shmgc_entries_add(&capture->entries, entry, NULL);
	}
	return 0;
}

static int copy_heap(struct capture *capture)
{
	struct shmgc_gc *gc = capture->heap->gc;
	struct region_copy *copy = capture->regions;
	size_t cursor = 0;
	int err = 0;

	shmgc_root_capture(capture->heap, &capture->entries);
	shmgc_channel_capture(capture->heap, &capture->entries);
	if (capture->arg->flags & SHMGC_CAPTURE_HELD)
		err = shmgc_gc_list_held(gc, capture->held, HELD_BATCH, add_held, capture);
	capture->count = shmgc_gc_regions_in_use(gc);
	if (err || capture->count > capture->capacity ||
	    capture->entries.size > capture->entries.capacity)
		return err ?: -ENOBUFS;

	for (capture->count = 0; capture->count < capture->capacity; capture->count++, copy++) {
		if (READ_ONCE(capture->is_cancelled))
			return -EINTR;
		if (!shmgc_gc_copy_next(gc, &cursor, copy->description, copy->memory))
			break;
	}
	return 0;
}

static bool takes_any_moment(const struct capture *capture)
{
	return (capture->arg->flags & SHMGC_CAPTURE_ANY_MOMENT) &&
	       capture->grace >= ANY_MOMENT_GRACE_NS;
}

static void attempt(struct work_struct *work)
{
	struct capture *capture = container_of(work, struct capture, work);
	struct shmgc_ioc_capture *arg = capture->arg;
	struct shmgc_heap *heap = capture->heap;
	u64 resets = atomic64_read(&heap->resets);
	int err = shmgc_standstill_begin(heap->gc);

	if (!err) {
		shmgc_standstill_wait(heap->gc, capture->grace, &capture->is_cancelled,
				      &arg->straggler);
		err = arg->straggler.client && !takes_any_moment(capture) ? -EBUSY :
									    copy_heap(capture);
		arg->standstill_ns = shmgc_standstill_end(heap->gc);
	}
	/* The count is odd during a reset, which does not wait for a standstill. */
	if (!err && (resets % 2 || resets != (u64)atomic64_read(&heap->resets)))
		err = -ESTALE;
	WRITE_ONCE(capture->result, err);
	wake_up_all(&capture->wait);
}

static int run_attempt(struct capture *capture)
{
	u64 delay = shmgc_standstill_delay(capture->heap->gc);

	if (delay &&
	    wait_event_killable_timeout(capture->wait, false, nsecs_to_jiffies(delay) + 1) < 0)
		return -EINTR;
	capture->result = -EINPROGRESS;
	queue_work(shmgc_workqueue, &capture->work);
	if (wait_event_killable(capture->wait, READ_ONCE(capture->result) != -EINPROGRESS))
		WRITE_ONCE(capture->is_cancelled, true);
	cancel_work_sync(&capture->work);
	return capture->is_cancelled ? -EINTR : capture->result;
}

/* The grace periods add up to about the heap's patience. */
static int persist(struct capture *capture)
{
	u64 patience = (u64)capture->info.config.patience_ms * NSEC_PER_MSEC;
	int err;

	capture->grace = FIRST_GRACE_NS;
	for (;;) {
		err = run_attempt(capture);
		if (err == -EAGAIN)
			continue;
		if (err != -EBUSY ||
		    capture->grace >= max_t(u64, patience / 2, ANY_MOMENT_GRACE_NS))
			return err;
		/* shmgcd learns of its caller's death only by asking for a signal. */
		if (signal_pending(current) && fatal_signal_pending(current))
			return -EINTR;
		capture->grace *= 2;
	}
}

static int hand_over(struct capture *capture)
{
	struct shmgc_captured_region __user *description = u64_to_user_ptr(capture->arg->regions);
	char __user *memory = u64_to_user_ptr(capture->arg->memory);
	struct region_copy *copy;

	for (copy = capture->regions; copy < capture->regions + capture->count; copy++) {
		if (copy_to_user(description++, copy->description, sizeof(*description)) ||
		    copy_to_user(memory, copy->memory, copy->description->size))
			return -EFAULT;
		memory += capture->info.region_size;
		free_region(copy);
	}
	if (copy_to_user(u64_to_user_ptr(capture->arg->entries), capture->entries.bytes,
			 capture->entries.size))
		return -EFAULT;
	return 0;
}

static int run(struct capture *capture)
{
	struct shmgc_ioc_capture *arg = capture->arg;
	int err = -ENOBUFS;

	shmgc_gc_describe(capture->heap->gc, &capture->info);
	capture->capacity = min(arg->region_count, capture->info.span / capture->info.region_size);
	capture->entries.capacity = arg->entries_size;
	capture->count = shmgc_gc_regions_in_use(capture->heap->gc);
	if (capture->count <= capture->capacity) {
		err = allocate(capture) ?: persist(capture);
		err = err ?: hand_over(capture);
		release(capture);
	}
	arg->region_count = capture->count;
	arg->entries_size = capture->entries.size;
	return err;
}

int shmgc_ioctl_capture(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_capture *arg = data;
	struct capture *capture;
	int err;

	if ((arg->flags & ~(SHMGC_CAPTURE_HELD | SHMGC_CAPTURE_ANY_MOMENT)) || arg->reserved ||
	    arg->entries_size > SHMGC_CAPTURE_ENTRIES_MAX)
		return -EINVAL;
	arg->standstill_ns = 0;
	arg->straggler = (struct shmgc_straggler){};

	/* Clients that have ended give their jobs back, and their handles up. */
	err = shmgc_chores_wait(&heap->chores);
	if (err)
		return err;
	capture = kvzalloc(sizeof(*capture), SHMGC_GFP);
	if (!capture)
		return -ENOMEM;
	capture->heap = heap;
	capture->arg = arg;
	INIT_WORK(&capture->work, attempt);
	init_waitqueue_head(&capture->wait);

	err = shmgc_quota_open(&capture->quota, current_euid(), capable(CAP_SYS_RESOURCE));
	if (!err) {
		err = run(capture);
		shmgc_quota_close(&capture->quota);
	}
	kvfree(capture);
	return err;
}
