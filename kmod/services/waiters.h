/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for a change until a deadline, in an ioctl or in poll(). */
#ifndef _SHMGC_WAITERS_H
#define _SHMGC_WAITERS_H

#include <linux/poll.h>

/**
 * struct shmgc_waiters - those who wait for one kind of change
 * @wait: where they sleep
 * @events: what they poll for; fixed
 * @changes: rises at each wake-up, under the lock of whatever changes
 */
struct shmgc_waiters {
	wait_queue_head_t wait;
	__poll_t events;
	unsigned long changes;
};

void shmgc_waiters_init(struct shmgc_waiters *waiters, __poll_t events);
void shmgc_waiters_wake_locked(struct shmgc_waiters *waiters);
int shmgc_waiters_wait(struct shmgc_waiters *waiters, unsigned long seen, u64 deadline);

#endif /* _SHMGC_WAITERS_H */
