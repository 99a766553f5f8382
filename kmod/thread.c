// SPDX-License-Identifier: GPL-2.0
/* Thread slots, and what the scheduler can say of their tasks. */
#include <linux/sched/task.h>

#include "root.h"

#define INERT xa_mk_value(0)

/*
 * After exit or exec, the task has another address space or none. One that dumps core
 * may run for long, but never returns to user space, and the dump leaves the heap out.
 */
static bool is_gone(struct shmgc_client *client, struct task_struct *task)
{
	return READ_ONCE(task->mm) != client->mm || (READ_ONCE(task->flags) & PF_DUMPCORE);
}

static u64 switches_of(struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/*
 * The scheduler counts a switch before it clears on_cpu. So a task that is off
 * its CPU between two readings of one count has done nothing that the count
 * does not show, and it cannot run and stop again without raising it.
 */
enum shmgc_task_state shmgc_thread_observe(struct shmgc_mutator_thread *thread, u64 *switches)
{
	struct task_struct *task = shmgc_task_of(thread);
	bool running = task == current;

	/* Orders this after a revocation; pairs with the barrier in __schedule(). */
	smp_mb();
	if (is_gone(shmgc_client_of(thread->mutator), task))
		return SHMGC_TASK_GONE;

	*switches = switches_of(task);
#ifdef CONFIG_SMP
	smp_rmb(); /* The count comes first. */
	/* Pairs with the release in finish_task(), so that the task's stores are seen. */
	running = smp_load_acquire(&task->on_cpu);
#endif
	if (running || *switches != switches_of(task))
		return SHMGC_TASK_RUNNING;
	return task_is_running(task) ? SHMGC_TASK_READY : SHMGC_TASK_ASLEEP;
}

/* The calling thread's slot @index, or NULL. Nobody else removes it while the task lives. */
struct shmgc_mutator_thread *shmgc_thread_current(struct shmgc_client *client, u32 index)
{
	struct shmgc_client_thread *thread;

	xa_lock(&client->threads);
	thread = xa_load(&client->threads, index);
	if (!thread || thread == INERT || thread->task != current)
		thread = NULL;
	xa_unlock(&client->threads);
	return thread ? &thread->thread : NULL;
}

/* Whether the calling thread says that it is in a section. */
bool shmgc_thread_in_section(struct shmgc_client *client)
{
	struct shmgc_mutator_thread *thread;
	bool open = false;

	mutex_lock(&client->heap->gc.lock);
	list_for_each_entry(thread, &client->mutator.threads, link) {
		if (shmgc_task_of(thread) == current)
			open |= !!(READ_ONCE(thread->slot->state) & SHMGC_DEPTH_MASK);
	}
	mutex_unlock(&client->heap->gc.lock);
	return open;
}

static struct shmgc_slot *init_slot(struct shmgc_client *client, u32 index)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_slot *slot;

	slot = shmgc_pages_at(&client->pages, heap->layout.slots + index * sizeof(*slot));
	if (!IS_ERR(slot))
		*slot = (struct shmgc_slot){
			.cards = shmgc_table_bias(heap->cards, heap->gc.base, SHMGC_CARD_SHIFT, 1),
			.summary = shmgc_table_bias(heap->summary, heap->gc.base, SHMGC_GROUP_SHIFT,
						    1),
			.index = index,
		};
	return slot;
}

static void free_thread(struct shmgc_client *client, struct shmgc_client_thread *thread)
{
	put_task_struct(thread->task);
	shmgc_account_free(&client->account, thread, sizeof(*thread));
}

static void remove_locked(struct shmgc_client *client, u32 index)
{
	struct shmgc_client_thread *thread = xa_erase(&client->threads, index);
	struct shmgc_gc *gc = &client->heap->gc;

	shmgc_root_finish(client, thread->thread.slot);
	shmgc_gate_enter_nofail(gc);
	shmgc_mutator_remove_thread(gc, &thread->thread);
	shmgc_gate_leave(gc);
	free_thread(client, thread);
}

/* Frees the slots of threads that ended without giving them back. */
static void reap_locked(struct shmgc_client *client)
{
	struct shmgc_client_thread *thread;
	unsigned long index;

	xa_for_each(&client->threads, index, thread) {
		if (thread != INERT && is_gone(client, thread->task))
			remove_locked(client, index);
	}
}

static int add_locked(struct shmgc_client *client, struct shmgc_client_thread *thread, u32 *index)
{
	struct shmgc_gc *gc = &client->heap->gc;
	struct shmgc_slot *slot;
	int err;

	err = xa_alloc(&client->threads, index, thread, XA_LIMIT(0, SHMGC_SLOTS_MAX - 1),
		       SHMGC_GFP);
	if (err)
		return err == -EBUSY ? -ENOSPC : err;

	slot = init_slot(client, *index);
	err = PTR_ERR_OR_ZERO(slot) ?: shmgc_gate_enter(gc);
	if (!err) {
		if (gc->stats.threads < SHMGC_THREADS_MAX)
			shmgc_mutator_add_thread(gc, &client->mutator, &thread->thread, slot);
		else
			err = -ENOSPC;
		shmgc_gate_leave(gc);
	}
	if (err)
		xa_erase(&client->threads, *index);
	return err;
}

int shmgc_ioctl_thread_add(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_index *arg = call->arg;
	struct shmgc_client_thread *thread;
	int err;

	thread = shmgc_account_alloc(&client->account, sizeof(*thread));
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	thread->task = get_task_struct(current);

	mutex_lock(&client->lock);
	reap_locked(client);
	err = add_locked(client, thread, &arg->index);
	mutex_unlock(&client->lock);
	if (err)
		free_thread(client, thread);
	return err;
}

int shmgc_ioctl_thread_remove(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_index *arg = call->arg;

	if (arg->reserved || !shmgc_thread_current(client, arg->index))
		return -EINVAL;
	mutex_lock(&client->lock);
	remove_locked(client, arg->index);
	mutex_unlock(&client->lock);
	return 0;
}

/* The child of a fork may still use the caller's slot, and those that the caller inherited. */
int shmgc_thread_clone_inert(struct shmgc_client *clone, struct shmgc_client *parent)
{
	struct shmgc_client_thread *thread;
	unsigned long index;
	int err;

	xa_for_each(&parent->threads, index, thread) {
		if (thread != INERT && thread->task != current)
			continue;
		err = PTR_ERR_OR_ZERO(init_slot(clone, index)) ?:
			      xa_insert(&clone->threads, index, INERT, SHMGC_GFP);
		if (err)
			return err;
	}
	return 0;
}

/* Finishes what the threads of a client that has left were publishing. */
void shmgc_thread_finish_all(struct shmgc_client *client)
{
	struct shmgc_client_thread *thread;
	unsigned long index;

	mutex_lock(&client->lock);
	xa_for_each(&client->threads, index, thread) {
		if (thread != INERT)
			shmgc_root_finish(client, thread->thread.slot);
	}
	mutex_unlock(&client->lock);
}

void shmgc_thread_free_all(struct shmgc_client *client)
{
	struct shmgc_client_thread *thread;
	unsigned long index;

	xa_for_each(&client->threads, index, thread) {
		if (thread != INERT)
			free_thread(client, thread);
	}
	xa_destroy(&client->threads);
}
