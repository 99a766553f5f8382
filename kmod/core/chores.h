/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Clean-up that needs a heap's gate, on behalf of a task that must not wait for a pause.
 *
 * A task that closes a descriptor or a mapping cannot give up, and may hold mmap_lock. So a
 * worker does its chores, in the order in which they came. The task waits for that only while
 * no cycle is running. A call whose result depends on earlier chores waits for them itself.
 */
#ifndef _SHMGC_CHORES_H
#define _SHMGC_CHORES_H

#include <linux/list.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "gc/gc.h"

/**
 * struct shmgc_chore - a part of what has to be cleaned up
 * @link: in the heap's queue
 * @run: is called with no lock held. It may free the chore, and put the heap.
 */
struct shmgc_chore {
	struct list_head link;
	void (*run)(struct shmgc_chore *chore);
};

/**
 * struct shmgc_chores - one heap's
 * @gc: whose pauses hold them up
 * @after: is called after each, before it counts as done
 * @lock: guards @queue and @added
 * @queue: the chores that have not begun
 * @added: how many there have been
 * @done: how many of them have ended; only the worker writes it
 * @wait: woken when @done rises
 * @work: the worker. There is one, so that a pause of this heap does not use up the workqueue.
 */
struct shmgc_chores {
	struct shmgc_gc *gc;
	void (*after)(struct shmgc_chores *chores);
	spinlock_t lock; /* guards queue and added */
	struct list_head queue;
	u64 added;
	u64 done;
	wait_queue_head_t wait;
	struct work_struct work;
};

void shmgc_chores_init(struct shmgc_chores *chores, struct shmgc_gc *gc,
		       void (*after)(struct shmgc_chores *chores));
void shmgc_chores_destroy(struct shmgc_chores *chores);
void shmgc_chores_add(struct shmgc_chores *chores, struct shmgc_chore *chore);
void shmgc_chores_wait_unless_paused(struct shmgc_chores *chores);
int shmgc_chores_wait(struct shmgc_chores *chores);

#endif /* _SHMGC_CHORES_H */
