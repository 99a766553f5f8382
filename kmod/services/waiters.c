// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/time_namespace.h>

#include "services/waiters.h"

void shmgc_waiters_init(struct shmgc_waiters *waiters, __poll_t events)
{
	init_waitqueue_head(&waiters->wait);
	waiters->events = events;
}

void shmgc_waiters_wake_locked(struct shmgc_waiters *waiters)
{
	WRITE_ONCE(waiters->changes, waiters->changes + 1);
	wake_up_interruptible_poll(&waiters->wait, waiters->events);
}

/* Deadlines are on the clock of the caller's time namespace. */
static ktime_t time_until(u64 deadline)
{
	struct timespec64 now;

	if (deadline >= KTIME_MAX)
		return KTIME_MAX;
	ktime_get_ts64(&now);
	timens_add_monotonic(&now);
	return ktime_sub(deadline, timespec64_to_ktime(now));
}

/*
 * Sleeps until the count of changes differs from @seen or the deadline comes, and returns 0 for the
 * caller to try again. Fails if the deadline had passed already, or for a signal.
 */
int shmgc_waiters_wait(struct shmgc_waiters *waiters, unsigned long seen, u64 deadline)
{
	ktime_t left = time_until(deadline);

	if (left <= 0)
		return -ETIMEDOUT;
	wait_event_interruptible_hrtimeout(waiters->wait, READ_ONCE(waiters->changes) != seen,
					   left);
	/* Even after a change: a task that is about to stop should take nothing from others. */
	return signal_pending(current) ? -ERESTARTNOHAND : 0;
}
