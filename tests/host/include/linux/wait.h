/* SPDX-License-Identifier: MIT */
/* Waits are never interrupted. */
#ifndef HOST_LINUX_WAIT_H
#define HOST_LINUX_WAIT_H

#include <linux/ktime.h>
#include <linux/sched.h>

typedef struct {
	u32 wakes;
} wait_queue_head_t;

/* Sleeps unless the queue's count has passed @wakes. Returns false once @deadline has passed. */
bool host_sleep(wait_queue_head_t *queue, u32 wakes, u64 deadline);
void wake_up_all(wait_queue_head_t *queue);

static inline void init_waitqueue_head(wait_queue_head_t *queue)
{
	queue->wakes = 0;
}

static inline u32 host_wakes(wait_queue_head_t *queue)
{
	return __atomic_load_n(&queue->wakes, __ATOMIC_SEQ_CST);
}

static inline u64 host_deadline(long timeout)
{
	if (timeout == MAX_SCHEDULE_TIMEOUT)
		return U64_MAX;
	return ktime_get_ns() + timeout * (NSEC_PER_SEC / HZ);
}

/* Gives 1 if the condition came true, and 0 at the deadline. */
#define wait_event_interruptible_timeout(queue, condition, timeout)        \
	({                                                                 \
		u64 until = host_deadline(timeout);                        \
		u32 wakes = host_wakes(&(queue));                          \
		while (!(condition) && host_sleep(&(queue), wakes, until)) \
			wakes = host_wakes(&(queue));                      \
		(long)!!(condition);                                       \
	})
#define wait_event(queue, condition) \
	((void)wait_event_interruptible_timeout(queue, condition, MAX_SCHEDULE_TIMEOUT))
#define wait_event_killable(queue, condition) (wait_event(queue, condition), 0)

#endif /* HOST_LINUX_WAIT_H */
