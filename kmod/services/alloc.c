// SPDX-License-Identifier: GPL-2.0
#include "services/alloc.h"
#include "services/thread.h"

/*
 * If the owner has opted in, evicts the client that holds up the full heap. Returns
 * true if another cycle is worth waiting for.
 */
static bool evict_culprit(struct shmgc_heap *heap)
{
	u64 id;
	bool stands = shmgc_gc_culprit(heap->gc, &id);

	if (id)
		shmgc_client_evict(heap, id);
	return id || !stands;
}

int shmgc_ioctl_alloc(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_alloc *arg = data;
	struct shmgc_mutator_thread *thread = shmgc_thread_current(client, arg->slot);
	struct shmgc_heap *heap = client->heap;
	int err;

	if (!thread || (arg->flags & ~SHMGC_ALLOC_RESERVE))
		return -EINVAL;
	err = shmgc_gc_alloc(thread, arg->header, arg->flags, &arg->object);
	if (err == -EBUSY && evict_culprit(heap))
		err = shmgc_gc_alloc(thread, arg->header, arg->flags, &arg->object);
	return err;
}

int shmgc_ioctl_sync(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_sync *arg = data;
	struct shmgc_mutator_thread *thread = shmgc_thread_current(client, arg->slot);

	if (!thread || (arg->flags & ~SHMGC_SYNC_NOWAIT))
		return -EINVAL;
	return shmgc_gc_sync(thread, !(arg->flags & SHMGC_SYNC_NOWAIT));
}

int shmgc_ioctl_reserve(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_reserve *arg = data;
	struct shmgc_mutator_thread *thread = shmgc_thread_current(client, arg->slot);
	int err;

	if (!thread || arg->reserved)
		return -EINVAL;
	/* Each round waits for an attempt, which a signal interrupts. */
	do {
		err = shmgc_gc_reserve(thread, arg->bytes);
	} while (err == -EBUSY && evict_culprit(client->heap));
	return err;
}
