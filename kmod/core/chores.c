// SPDX-License-Identifier: GPL-2.0
#include "base/workqueue.h"
#include "core/chores.h"

static struct shmgc_chore *take_next(struct shmgc_chores *chores)
{
	struct shmgc_chore *chore;

	spin_lock(&chores->lock);
	chore = list_first_entry_or_null(&chores->queue, struct shmgc_chore, link);
	if (chore)
		list_del(&chore->link);
	spin_unlock(&chores->lock);
	return chore;
}

static void work(struct work_struct *work)
{
	struct shmgc_chores *chores = container_of(work, struct shmgc_chores, work);
	struct shmgc_chore *chore;

	while ((chore = take_next(chores))) {
		chore->run(chore);
		chores->after(chores);
		/* Pairs with the acquire in are_done(). */
		smp_store_release(&chores->done, chores->done + 1);
		wake_up_all(&chores->wait);
		cond_resched();
	}
}

void shmgc_chores_init(struct shmgc_chores *chores, struct shmgc_gc *gc,
		       void (*after)(struct shmgc_chores *chores))
{
	chores->gc = gc;
	chores->after = after;
	spin_lock_init(&chores->lock);
	INIT_LIST_HEAD(&chores->queue);
	init_waitqueue_head(&chores->wait);
	INIT_WORK(&chores->work, work);
}

/* All chores have run, but the worker may not have returned yet. */
void shmgc_chores_destroy(struct shmgc_chores *chores)
{
	cancel_work_sync(&chores->work);
}

void shmgc_chores_add(struct shmgc_chores *chores, struct shmgc_chore *chore)
{
	spin_lock(&chores->lock);
	list_add_tail(&chore->link, &chores->queue);
	WRITE_ONCE(chores->added, chores->added + 1);
	spin_unlock(&chores->lock);
	queue_work(shmgc_workqueue, &chores->work);
}

static bool are_done(struct shmgc_chores *chores, u64 count)
{
	/* Pairs with the release in work(), so that the caller sees what the chores did. */
	return smp_load_acquire(&chores->done) >= count;
}

/* Waits for the chores so far, but returns early if a cycle runs or the caller is killed. */
void shmgc_chores_wait_unless_paused(struct shmgc_chores *chores)
{
	u64 count = READ_ONCE(chores->added);

	/* The start of a pause wakes nobody, so this looks again at each tick. */
	while (!are_done(chores, count) && !shmgc_gate_is_closed(chores->gc)) {
		if (wait_event_killable_timeout(chores->wait, are_done(chores, count), 1))
			break;
	}
}

/* Waits for the chores so far, or returns -ERESTARTSYS. */
int shmgc_chores_wait(struct shmgc_chores *chores)
{
	u64 count = READ_ONCE(chores->added);

	return wait_event_interruptible(chores->wait, are_done(chores, count));
}
