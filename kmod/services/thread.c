// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task.h>

#include "host/task.h"
#include "services/root.h"
#include "services/thread.h"

/* Stands for a slot that the child of a fork may still store through. It is never given out. */
#define INERT xa_mk_value(0)

struct client_thread {
	struct shmgc_mutator_thread *thread;
	struct shmgc_slot *slot;
	struct task_struct *task;
};

/**
 * struct thread_table - a client's threads
 * @lock: serializes changes. It is not the client's lock, whose holder may wait for a pause.
 * @slots: struct client_thread or INERT, by slot
 */
struct thread_table {
	struct mutex lock; /* heap.h has the lock order */
	struct xarray slots;
};

static struct thread_table *table_of(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_thread_service);
}

static struct xarray *threads_of(struct shmgc_client *client)
{
	return &table_of(client)->slots;
}

/* The calling thread's slot @index, or NULL. Nobody else removes it while the task lives. */
struct shmgc_mutator_thread *shmgc_thread_current(struct shmgc_client *client, u32 index)
{
	struct client_thread *thread;

	xa_lock(threads_of(client));
	thread = xa_load(threads_of(client), index);
	if (!thread || thread == INERT || thread->task != current)
		thread = NULL;
	xa_unlock(threads_of(client));
	return thread ? thread->thread : NULL;
}

/* Whether the calling thread says that it is in a section. */
bool shmgc_thread_claims_section(struct shmgc_client *client)
{
	struct client_thread *thread;
	unsigned long index;
	bool open = false;

	xa_lock(threads_of(client));
	xa_for_each(threads_of(client), index, thread) {
		if (thread != INERT && thread->task == current)
			open |= !!(READ_ONCE(thread->slot->state) & SHMGC_DEPTH_MASK);
	}
	xa_unlock(threads_of(client));
	return open;
}

static struct shmgc_slot *init_slot(struct shmgc_client *client, u32 index)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_slot *slot;

	slot = shmgc_pages_at(&client->pages, heap->layout.slots + index * sizeof(*slot));
	if (!IS_ERR(slot))
		shmgc_gc_init_slot(heap->gc, slot, index);
	return slot;
}

static void free_thread(struct shmgc_client *client, struct client_thread *thread)
{
	put_task_struct(thread->task);
	shmgc_account_free(&client->account, thread, sizeof(*thread));
}

static void remove_locked(struct shmgc_client *client, u32 index)
{
	struct client_thread *thread = xa_erase(threads_of(client), index);

	shmgc_root_finish(client, thread->slot);
	shmgc_mutator_remove_thread(thread->thread);
	free_thread(client, thread);
}

/* Frees the slots of threads that ended without giving them back. */
static void reap_locked(struct shmgc_client *client)
{
	struct client_thread *thread;
	unsigned long index;

	xa_for_each(threads_of(client), index, thread) {
		if (thread != INERT && shmgc_task_is_gone(thread->task, client->mm))
			remove_locked(client, index);
	}
}

static int add_locked(struct shmgc_client *client, struct client_thread *thread, u32 *index)
{
	int err = xa_alloc(threads_of(client), index, thread,
			   XA_LIMIT(0, client->heap->layout.max_slots - 1), SHMGC_GFP);

	if (err)
		return err == -EBUSY ? -ENOSPC : err;

	thread->slot = init_slot(client, *index);
	err = PTR_ERR_OR_ZERO(thread->slot);
	if (!err) {
		thread->thread = shmgc_mutator_add_thread(client->mutator, thread->slot, current);
		err = PTR_ERR_OR_ZERO(thread->thread);
	}
	if (err)
		xa_erase(threads_of(client), *index);
	return err;
}

int shmgc_ioctl_thread_add(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_index *arg = data;
	struct client_thread *thread;
	int err;

	thread = shmgc_account_alloc(&client->account, sizeof(*thread));
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	thread->task = get_task_struct(current);

	mutex_lock(&table_of(client)->lock);
	reap_locked(client);
	err = add_locked(client, thread, &arg->index);
	mutex_unlock(&table_of(client)->lock);
	if (err)
		free_thread(client, thread);
	return err;
}

int shmgc_ioctl_thread_remove(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_index *arg = data;

	if (arg->reserved || !shmgc_thread_current(client, arg->index))
		return -EINVAL;
	mutex_lock(&table_of(client)->lock);
	remove_locked(client, arg->index);
	mutex_unlock(&table_of(client)->lock);
	return 0;
}

static int init_client(struct shmgc_client *client)
{
	mutex_init(&table_of(client)->lock);
	xa_init_flags(threads_of(client), XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	return 0;
}

/* Keeps slot @index of a clone that has no descriptor yet from being given out. */
int shmgc_thread_make_inert(struct shmgc_client *clone, u32 index)
{
	int err = PTR_ERR_OR_ZERO(init_slot(clone, index));

	err = err ?: xa_insert(threads_of(clone), index, INERT, SHMGC_GFP);
	return err == -EBUSY ? 0 : err; /* it was inert already */
}

/* The child of a fork may still use the caller's slot, and those that the caller inherited. */
static int clone_client(struct shmgc_client *clone, struct shmgc_client *parent)
{
	struct client_thread *thread;
	unsigned long index;
	int err = 0;

	mutex_lock(&table_of(parent)->lock);
	xa_for_each(threads_of(parent), index, thread) {
		if (thread != INERT && thread->task != current)
			continue;
		err = shmgc_thread_make_inert(clone, index);
		if (err)
			break;
	}
	mutex_unlock(&table_of(parent)->lock);
	return err;
}

/* Finishes what the threads of a client that has left were publishing. */
static void leave(struct shmgc_client *client, bool evicted)
{
	struct client_thread *thread;
	unsigned long index;

	mutex_lock(&table_of(client)->lock);
	xa_for_each(threads_of(client), index, thread) {
		if (thread != INERT)
			shmgc_root_finish(client, thread->slot);
	}
	mutex_unlock(&table_of(client)->lock);
}

static void destroy_client(struct shmgc_client *client)
{
	struct client_thread *thread;
	unsigned long index;

	xa_for_each(threads_of(client), index, thread) {
		if (thread != INERT)
			free_thread(client, thread);
	}
	xa_destroy(threads_of(client));
}

struct shmgc_service shmgc_thread_service = {
	.client_size = sizeof(struct thread_table),
	.init_client = init_client,
	.clone = clone_client,
	.leave = leave,
	.destroy_client = destroy_client,
};
