// SPDX-License-Identifier: MIT
/* The process's attachment to a heap: its threads and its handles. */
#include "rig.h"

#define SLOTS_SIZE (RIG_SLOTS * sizeof(struct shmgc_slot))
#define CHUNKS (RIG_HANDLES >> SHMGC_HANDLE_SHIFT)
#define HANDLES_SIZE (RIG_HANDLES * sizeof(u64))
#define CONTROL_SIZE (SLOTS_SIZE + CHUNKS + HANDLES_SIZE)

static void *alloc_zeroed(void *client, size_t size)
{
	return calloc(1, size) ?: ERR_PTR(-ENOMEM);
}

static void free_sized(void *client, void *memory, size_t size)
{
	free(memory);
}

/* Nothing here can prove that a thread has not run, so every open section is waited for. */
static enum shmgc_task_state observe(void *client, void *task, u64 *switches)
{
	smp_mb(); /* as the operation promises */
	*switches = 0;
	return SHMGC_TASK_RUNNING;
}

static void leave_anonymous(void *task, struct shmgc_straggler *who)
{
}

static bool refuse_revoke(void *client)
{
	return false;
}

static const struct shmgc_mutator_ops ops = {
	.alloc = alloc_zeroed,
	.free = free_sized,
	.observe = observe,
	.identify = leave_anonymous,
	.revoke = refuse_revoke,
};

static void lay_out(struct rig_client *client)
{
	struct shmgc_gc_params *params = &client->heap->params;
	u64 control = (u64)client->range.start;
	static u64 last_id;

	client->layout = (struct shmgc_client_layout){
		.id = ++last_id,
		.data = params->base,
		.data_size = params->summary + (params->span >> SHMGC_GROUP_SHIFT) - params->base,
		.control = control,
		.control_size = CONTROL_SIZE,
		.roots = (u64)client->heap->entries,
		.slots = control,
		.dirty = control + SLOTS_SIZE,
		.handles = control + SLOTS_SIZE + CHUNKS,
		.max_slots = RIG_SLOTS,
		.max_handles = RIG_HANDLES,
	};
}

struct rig_client *rig_client_create(struct rig_heap *heap, bool read_only)
{
	struct rig_client *client = calloc(1, sizeof(*client));

	if (!client || rig_range_reserve(&client->range, CONTROL_SIZE)) {
		free(client);
		return ERR_PTR(-ENOMEM);
	}
	client->heap = heap;
	lay_out(client);
	client->mutator = shmgc_mutator_create(heap->gc, &ops, client);
	if (IS_ERR(client->mutator) || shmgc_mutator_attach(client->mutator, client->layout.id,
							    read_only ? SHMGC_ATTACH_READ_ONLY : 0))
		host_panic(__FILE__, __LINE__, "no memory for a client");
	return client;
}

void rig_client_destroy(struct rig_client *client)
{
	shmgc_mutator_detach(client->mutator, false);
	shmgc_handles_release(client->mutator);
	shmgc_mutator_destroy(client->mutator);
	rig_roots_close_all(client->heap);
	rig_range_release(&client->range);
	free(client);
}

static int add_thread(struct rig_client *client, struct shmgc_ioc_index *request)
{
	struct shmgc_slot *slots = client->range.start;
	struct shmgc_mutator_thread *thread;
	u32 index = 0;

	while (index < RIG_SLOTS && client->threads[index])
		index++;
	if (index == RIG_SLOTS)
		return -ENOSPC;
	shmgc_gc_init_slot(client->heap->gc, &slots[index], index);
	thread = shmgc_mutator_add_thread(client->mutator, &slots[index], NULL);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	client->threads[index] = thread;
	request->index = index;
	return 0;
}

static void remove_thread(struct rig_client *client, const struct shmgc_ioc_index *request)
{
	shmgc_mutator_remove_thread(client->threads[request->index]);
	client->threads[request->index] = NULL;
}

static int grow_handles(struct rig_client *client, struct shmgc_ioc_handles *request)
{
	struct shmgc_handle_table table = {
		.entries = (u64 *)client->layout.handles,
		.dirty = (u8 *)client->layout.dirty,
		.count = round_up(request->count, BIT(SHMGC_HANDLE_SHIFT)),
	};
	int err = 0;

	if (request->count > RIG_HANDLES)
		return -ENOSPC;
	if (table.count > shmgc_handles_capacity(client->mutator))
		err = shmgc_handles_grow(client->mutator, &table);
	request->count = shmgc_handles_capacity(client->mutator);
	return err;
}

static int change_tables(struct rig_client *client, unsigned long request, void *argument)
{
	int err = 0;

	mutex_lock(&client->heap->lock);
	if (request == SHMGC_IOC_THREAD_ADD)
		err = add_thread(client, argument);
	else if (request == SHMGC_IOC_THREAD_REMOVE)
		remove_thread(client, argument);
	else
		err = grow_handles(client, argument);
	mutex_unlock(&client->heap->lock);
	return err;
}

int rig_client_ioctl(struct rig_client *client, unsigned long request, void *argument)
{
	struct shmgc_ioc_reserve *reserve = argument;
	struct shmgc_ioc_alloc *alloc = argument;
	struct shmgc_ioc_sync *sync = argument;

	switch (request) {
	case SHMGC_IOC_LAYOUT:
		*(struct shmgc_client_layout *)argument = client->layout;
		return 0;
	case SHMGC_IOC_THREAD_ADD:
	case SHMGC_IOC_THREAD_REMOVE:
	case SHMGC_IOC_HANDLES:
		return change_tables(client, request, argument);
	case SHMGC_IOC_ALLOC:
		return shmgc_gc_alloc(client->threads[alloc->slot], alloc->header, alloc->flags,
				      &alloc->object);
	case SHMGC_IOC_SYNC:
		return shmgc_gc_sync(client->threads[sync->slot],
				     !(sync->flags & SHMGC_SYNC_NOWAIT));
	case SHMGC_IOC_RESERVE:
		return shmgc_gc_reserve(client->threads[reserve->slot], reserve->bytes);
	default:
		return rig_names_ioctl(client->heap, !shmgc_mutator_is_read_only(client->mutator),
				       request, argument);
	}
}
