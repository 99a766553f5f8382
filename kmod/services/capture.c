// SPDX-License-Identifier: GPL-2.0
/*
 * Nothing that the writers wait for depends on the caller, who may be stopped, throttled or
 * paged out. So a capture takes three steps:
 *
 * 1. The caller opens windows on its buffers, which gives them memory.
 * 2. A worker brings the heap to a standstill, fills the windows, and lets the heap go on.
 * 3. The caller closes them.
 *
 * If a writer stays in its section, step 2 gives up, and is repeated with more grace.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "host/window.h"
#include "services/capture.h"
#include "services/channel.h"
#include "services/registry.h"
#include "services/root.h"

#define FIRST_GRACE_NS (8 * NSEC_PER_MSEC)
#define ANY_MOMENT_GRACE_NS (32 * NSEC_PER_MSEC)
#define SLEEPER_LOOK_NS (10 * NSEC_PER_MSEC)
#define HELD_BATCH 160

/**
 * struct capture - one call
 * @heap: the heap
 * @arg: the caller's request. The worker sets its @standstill_ns and @straggler.
 * @info: the heap's sizes and settings
 * @account: the caller's
 * @is_owners: the caller owns the heap
 * @memory: room for @capacity regions
 * @descriptions: and for their descriptions
 * @capacity: see @memory
 * @count: how many have been filled or, after -ENOBUFS, are needed
 * @description: that of the region which is being copied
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
	struct shmgc_account account;
	bool is_owners;
	struct shmgc_window *memory;
	struct shmgc_window *descriptions;
	size_t capacity;
	size_t count;
	struct shmgc_captured_region description;
	struct shmgc_entries entries;
	struct shmgc_held held[HELD_BATCH];
	u64 grace;
	struct work_struct work;
	wait_queue_head_t wait;
	int result;
	bool is_cancelled;
};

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

static void add_region(void *context, const void *memory)
{
	struct capture *capture = context;
	struct shmgc_captured_region *description = &capture->description;

	shmgc_window_write(capture->memory, capture->count * capture->info.region_size, memory,
			   description->size);
	shmgc_window_write(capture->descriptions, capture->count * sizeof(*description),
			   description, sizeof(*description));
}

static int copy_heap(struct capture *capture)
{
	struct shmgc_gc *gc = capture->heap->gc;
	size_t cursor = 0;
	int err = 0;

	capture->entries.size = 0;
	shmgc_root_capture(capture->heap, &capture->entries);
	shmgc_channel_capture(capture->heap, &capture->entries);
	if (capture->arg->flags & SHMGC_CAPTURE_HELD)
		err = shmgc_gc_list_held(gc, capture->held, HELD_BATCH, add_held, capture);
	capture->count = shmgc_gc_regions_in_use(gc);
	if (err || capture->count > capture->capacity ||
	    capture->entries.size > capture->entries.capacity)
		return err ?: -ENOBUFS;

	for (capture->count = 0; capture->count < capture->capacity; capture->count++) {
		if (READ_ONCE(capture->is_cancelled))
			return -EINTR;
		if (!shmgc_gc_copy_next(gc, &cursor, &capture->description, add_region, capture))
			break;
	}
	return 0;
}

static bool takes_any_moment(const struct capture *capture)
{
	return capture->arg->flags & SHMGC_CAPTURE_ANY_MOMENT;
}

/* A standstill has begun, and this ends it. */
static int use_standstill(struct capture *capture)
{
	struct shmgc_ioc_capture *arg = capture->arg;
	struct shmgc_gc *gc = capture->heap->gc;
	bool copies;
	int err;

	copies = shmgc_standstill_wait(gc, capture->grace, &capture->is_cancelled,
				       &arg->straggler) ||
		 (takes_any_moment(capture) && capture->grace >= ANY_MOMENT_GRACE_NS);
	err = copies ? copy_heap(capture) : -EBUSY;
	if (!err && !takes_any_moment(capture) && shmgc_standstill_is_broken(gc))
		err = -EBUSY;
	arg->standstill_ns = shmgc_standstill_end(gc, copies);
	/* The worker's PID namespace need not be the caller's. */
	arg->straggler.pid = 0;
	arg->straggler.tid = 0;
	return err;
}

static void attempt(struct work_struct *work)
{
	struct capture *capture = container_of(work, struct capture, work);
	struct shmgc_heap *heap = capture->heap;
	u64 resets = atomic64_read(&heap->resets);
	int err = shmgc_standstill_begin(heap->gc, capture->is_owners) ?: use_standstill(capture);

	/* The count is odd during a reset, which does not wait for a standstill. */
	if (!err && (resets % 2 || resets != (u64)atomic64_read(&heap->resets)))
		err = -ESTALE;
	WRITE_ONCE(capture->result, err);
	wake_up_all(&capture->wait);
}

/* Returns false if the caller has been killed. */
static bool sleep_for(struct capture *capture, u64 delay)
{
	return wait_event_killable_timeout(capture->wait, false, nsecs_to_jiffies(delay) + 1) >= 0;
}

static int run_attempt(struct capture *capture)
{
	u64 delay = shmgc_standstill_delay(capture->heap->gc, capture->is_owners);

	if (delay && !sleep_for(capture, delay))
		return -EINTR;
	capture->result = -EINPROGRESS;
	queue_work(shmgc_workqueue, &capture->work);
	if (wait_event_killable(capture->wait, READ_ONCE(capture->result) != -EINPROGRESS))
		WRITE_ONCE(capture->is_cancelled, true);
	cancel_work_sync(&capture->work);
	return capture->is_cancelled ? -EINTR : capture->result;
}

/*
 * The grace periods add up to about the heap's patience. For as long again, the caller waits for
 * a writer that is stopped or asleep by itself, and the other writers go on.
 */
static int persist(struct capture *capture)
{
	u64 patience = (u64)capture->info.config.patience_ms * NSEC_PER_MSEC;
	u64 deadline = takes_any_moment(capture) ? 0 : ktime_get_ns() + patience;
	int err;

	capture->grace = FIRST_GRACE_NS;
	for (;;) {
		while (ktime_get_ns() < deadline && shmgc_standstill_is_futile(capture->heap->gc)) {
			if (!sleep_for(capture, SLEEPER_LOOK_NS))
				return -EINTR;
		}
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

static int open_buffers(struct capture *capture)
{
	capture->entries.bytes = kvzalloc(capture->entries.capacity + 1, SHMGC_GFP);
	if (!capture->entries.bytes)
		return -ENOMEM;
	capture->descriptions = shmgc_window_open(&capture->account, capture->arg->regions,
						  capture->capacity * sizeof(capture->description));
	if (IS_ERR(capture->descriptions))
		return PTR_ERR(capture->descriptions);
	capture->memory = shmgc_window_open(&capture->account, capture->arg->memory,
					    capture->capacity * capture->info.region_size);
	return PTR_ERR_OR_ZERO(capture->memory);
}

/* The caller gets what is in them unless there has been an error, @err. */
static int close_buffers(struct capture *capture, int err)
{
	size_t count = err ? 0 : capture->count;

	if (shmgc_window_close(capture->memory, count * capture->info.region_size))
		err = -EFAULT;
	if (shmgc_window_close(capture->descriptions, count * sizeof(capture->description)))
		err = -EFAULT;
	if (!err && copy_to_user(u64_to_user_ptr(capture->arg->entries), capture->entries.bytes,
				 capture->entries.size))
		err = -EFAULT;
	kvfree(capture->entries.bytes);
	return err;
}

static int fill_buffers(struct capture *capture)
{
	u64 bytes = capture->capacity * (capture->info.region_size + sizeof(capture->description)) +
		    capture->entries.capacity;
	int err = shmgc_quota_take_copy(&capture->account.quota, bytes);

	if (err)
		return err;
	err = close_buffers(capture, open_buffers(capture) ?: persist(capture));
	shmgc_quota_give_copy(&capture->account.quota, bytes);
	return err;
}

static int run(struct capture *capture)
{
	struct shmgc_ioc_capture *arg = capture->arg;
	int err;

	shmgc_gc_describe(capture->heap->gc, &capture->info);
	capture->capacity = min(arg->region_count, capture->info.span / capture->info.region_size);
	capture->entries.capacity = arg->entries_size;
	capture->count = shmgc_gc_regions_in_use(capture->heap->gc);
	err = capture->count <= capture->capacity ? fill_buffers(capture) : -ENOBUFS;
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
	capture->is_owners = shmgc_registry_is_owner(heap);
	INIT_WORK(&capture->work, attempt);
	init_waitqueue_head(&capture->wait);

	err = shmgc_account_open(&capture->account);
	if (!err) {
		err = run(capture);
		shmgc_account_close(&capture->account);
	}
	kvfree(capture);
	return err;
}
