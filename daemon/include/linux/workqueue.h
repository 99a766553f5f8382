/* SPDX-License-Identifier: GPL-2.0 */
/* Work that a pool of threads does later. All queues share the pool. */
#ifndef HOST_LINUX_WORKQUEUE_H
#define HOST_LINUX_WORKQUEUE_H

#include <linux/ktime.h>
#include <linux/list.h>

#define WQ_UNBOUND 0

struct workqueue_struct;

/* It is pending while @due, a time in nanoseconds, is not 0. */
struct work_struct {
	void (*run)(struct work_struct *work);
	struct list_head link;
	u64 due;
};

struct delayed_work {
	struct work_struct work;
};

#define DECLARE_WORK(name, function) struct work_struct name = { .run = function }
#define INIT_WORK(work, function) (*(work) = (struct work_struct){ .run = function })
#define DECLARE_DELAYED_WORK(name, function) struct delayed_work name = { .work.run = function }
#define INIT_DELAYED_WORK(delayed, function) \
	(*(delayed) = (struct delayed_work){ .work.run = function })
#define to_delayed_work(pointer) container_of(pointer, struct delayed_work, work)

struct workqueue_struct *alloc_workqueue(const char *name, unsigned int flags, int max_active);
#define destroy_workqueue(queue) ((void)(queue))

bool delayed_work_pending(struct delayed_work *delayed);
bool queue_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
			unsigned long jiffies);
bool mod_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
		      unsigned long jiffies);
bool queue_work(struct workqueue_struct *queue, struct work_struct *work);
void cancel_work_sync(struct work_struct *work);
#define cancel_delayed_work_sync(delayed) cancel_work_sync(&(delayed)->work)

#endif /* HOST_LINUX_WORKQUEUE_H */
