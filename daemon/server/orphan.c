// SPDX-License-Identifier: GPL-2.0
#include <poll.h>

#include <linux/mutex.h>
#include <linux/sched/task.h>
#include <linux/wait.h>

#include "server/orphan.h"

/*
 * How long others wait for an orphan. One that takes longer is held up by a pause or an eviction.
 * An eviction may be waiting for those others, so this is well below the grace that it gives them.
 */
#define PATIENCE_NS (100 * NSEC_PER_MSEC)

static DEFINE_MUTEX(running_lock);
static LIST_HEAD(running);
static wait_queue_head_t left;

void orphan_guard_init(struct orphan_guard *guard, int socket)
{
	*guard = (struct orphan_guard){ .socket = socket };
	INIT_LIST_HEAD(&guard->link);
}

/* An exec shows only in the socket. A death may not, since a child can still have that. */
static bool is_orphan(const struct orphan_guard *guard)
{
	struct pollfd signs[] = { { guard->socket }, { guard->pidfd, POLLIN } };

	return poll(signs, ARRAY_SIZE(signs), 0) > 0;
}

/*
 * Counts the call as running until orphan_guard_leave(), and returns whether its caller is still
 * there. In that order, a death either shows in the check, or comes while the call is listed.
 */
bool orphan_guard_enter(struct orphan_guard *guard)
{
	guard->pidfd = current->mm->pidfd;
	mutex_lock(&running_lock);
	list_add(&guard->link, &running);
	mutex_unlock(&running_lock);
	return !is_orphan(guard);
}

/* Returns whether the call counted as running. */
bool orphan_guard_leave(struct orphan_guard *guard)
{
	bool was_running;

	mutex_lock(&running_lock);
	was_running = !list_empty(&guard->link);
	list_del_init(&guard->link);
	mutex_unlock(&running_lock);
	if (was_running)
		wake_up_all(&left);
	return was_running;
}

/* Until when to wait for the orphans that are running, or 0 if there are none. */
static u64 find_deadline(struct shmgc_heap *heap)
{
	struct orphan_guard *guard;
	u64 latest = 0;

	mutex_lock(&running_lock);
	list_for_each_entry(guard, &running, link) {
		if (heap && guard->heap != heap)
			continue;
		if (!guard->deadline && is_orphan(guard))
			guard->deadline = ktime_get_ns() + PATIENCE_NS;
		latest = max(latest, guard->deadline);
	}
	mutex_unlock(&running_lock);
	return latest;
}

/* Waits for the orphans that run on @heap, or for all if that is NULL. Not for a running call. */
void orphans_await(struct shmgc_heap *heap)
{
	for (;;) {
		u32 wakes = host_wakes(&left);
		u64 deadline = find_deadline(heap);

		if (!deadline || deadline <= ktime_get_ns())
			return;
		host_sleep_soundly(&left, wakes, deadline);
	}
}
