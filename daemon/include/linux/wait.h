/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_WAIT_H
#define HOST_LINUX_WAIT_H

#include <linux/ktime.h>
#include <linux/sched.h>

typedef struct {
	u32 wakes;
	u32 sleepers;
	struct host_listener *listeners;
} wait_queue_head_t;

/* Is told of each wake-up of a queue. @wake must not block, or use any queue. */
struct host_listener {
	struct host_listener *next;
	wait_queue_head_t *queue;
	void (*wake)(struct host_listener *listener);
};

void host_listen(struct host_listener *listener, wait_queue_head_t *queue);
void host_stop_listening(struct host_listener *listener);
/* What host_sleep() does when nothing can interrupt it. */
int host_sleep_soundly(wait_queue_head_t *queue, u32 wakes, u64 deadline);

enum host_sleep_kind {
	HOST_SLEEP_UNINTERRUPTIBLE,
	HOST_SLEEP_KILLABLE,
	HOST_SLEEP_INTERRUPTIBLE,
};

/*
 * Sleeps unless the queue's count has passed @wakes. Returns 1, or 0 once @deadline has passed, or
 * a negative errno if @kind allows it and the program so chooses.
 */
int host_sleep(wait_queue_head_t *queue, u32 wakes, u64 deadline, enum host_sleep_kind kind);
void wake_up_all(wait_queue_head_t *queue);

static inline void init_waitqueue_head(wait_queue_head_t *queue)
{
	*queue = (wait_queue_head_t){};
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

/* Gives 1 if the condition came true, and otherwise what the last sleep did. */
#define host_wait(queue, condition, deadline, kind)                                    \
	({                                                                             \
		u32 wakes = host_wakes(&(queue));                                      \
		u64 until = (deadline);                                                \
		long slept = 1;                                                        \
		while (slept > 0 && !(condition)) {                                    \
			slept = host_sleep(&(queue), wakes, until, HOST_SLEEP_##kind); \
			wakes = host_wakes(&(queue));                                  \
		}                                                                      \
		slept;                                                                 \
	})
#define wait_event(queue, condition) ((void)host_wait(queue, condition, U64_MAX, UNINTERRUPTIBLE))
#define wait_event_killable(queue, condition) \
	(host_wait(queue, condition, U64_MAX, KILLABLE) < 0 ? -ERESTARTSYS : 0)
#define wait_event_killable_timeout(queue, condition, timeout) \
	host_wait(queue, condition, host_deadline(timeout), KILLABLE)
#define wait_event_interruptible_timeout(queue, condition, timeout) \
	host_wait(queue, condition, host_deadline(timeout), INTERRUPTIBLE)

#define wait_event_interruptible(queue, condition) \
	(host_wait(queue, condition, U64_MAX, INTERRUPTIBLE) < 0 ? -ERESTARTSYS : 0)
/* Unlike the kernel's, it gives no result. */
#define wait_event_interruptible_hrtimeout(queue, condition, ns)                                \
	((void)host_wait(queue, condition, (ns) == KTIME_MAX ? U64_MAX : ktime_get_ns() + (ns), \
			 INTERRUPTIBLE))
#define wake_up_interruptible_poll(queue, events) wake_up_all(queue)

#endif /* HOST_LINUX_WAIT_H */
