// SPDX-License-Identifier: MIT
/* The process's attachment to a heap: its threads and its handles. */
#include "rig.h"

#define SLOTS_SIZE (RIG_SLOTS * sizeof(struct shmgc_slot))
#define CHUNKS (RIG_HANDLES / SHMGC_HANDLE_CHUNK)
#define HANDLES_SIZE (RIG_HANDLES * sizeof(u64))
#define CONTROL_SIZE (SLOTS_SIZE + CHUNKS + HANDLES_SIZE)

/* The control pages, and behind them the collector's own tables for the handles. */
static void lay_out(struct rig_client *client)
{
	struct shmgc_handles *handles = &client->mutator.handles;
	struct shmgc_gc *gc = &client->heap->gc;
	u64 control = (u64)client->range.start;
	static u64 last_id;

	handles->dirty = (u8 *)(control + SLOTS_SIZE);
	handles->shared = (u64 *)(handles->dirty + CHUNKS);
	handles->copy = handles->shared + RIG_HANDLES;
	handles->chunks = (u32 *)(handles->copy + RIG_HANDLES);
	client->layout = (struct shmgc_client_layout){
		.id = ++last_id,
		.data = gc->base,
		.data_size = (u64)client->heap->summary + gc->summary.count - gc->base,
		.control = control,
		.control_size = CONTROL_SIZE,
		.roots = (u64)gc->roots,
		.slots = control,
		.dirty = (u64)handles->dirty,
		.handles = (u64)handles->shared,
		.max_slots = RIG_SLOTS,
		.max_handles = RIG_HANDLES,
	};
}

struct rig_client *rig_client_create(struct rig_heap *heap, bool read_only)
{
	struct rig_client *client = calloc(1, sizeof(*client));

	if (!client ||
	    rig_range_reserve(&client->range, CONTROL_SIZE + HANDLES_SIZE + CHUNKS * sizeof(u32))) {
		free(client);
		return ERR_PTR(-ENOMEM);
	}
	client->heap = heap;
	client->mutator.read_only = read_only;
	shmgc_mutator_init(&client->mutator);
	lay_out(client);

	shmgc_gate_enter_nofail(&heap->gc);
	shmgc_mutator_add(&heap->gc, &client->mutator);
	shmgc_gate_leave(&heap->gc);
	return client;
}

void rig_client_destroy(struct rig_client *client)
{
	struct shmgc_gc *gc = &client->heap->gc;

	shmgc_gate_enter_nofail(gc);
	shmgc_mutator_remove(gc, &client->mutator);
	shmgc_gate_leave(gc);

	rig_roots_close_all(client->heap);
	for (int i = 0; i < RIG_SLOTS; i++)
		free(client->threads[i]);
	rig_range_release(&client->range);
	free(client);
}

static int add_thread(struct rig_client *client, struct shmgc_ioc_index *request)
{
	struct shmgc_slot *slots = client->range.start;
	struct rig_heap *heap = client->heap;
	u32 index = 0;

	while (index < RIG_SLOTS && client->threads[index])
		index++;
	if (index == RIG_SLOTS)
		return -ENOSPC;
	client->threads[index] = calloc(1, sizeof(struct shmgc_mutator_thread));
	if (!client->threads[index])
		return -ENOMEM;

	slots[index] = (struct shmgc_slot){
		.cards = shmgc_table_bias((u64)heap->cards, heap->gc.base, SHMGC_CARD_SHIFT, 1),
		.summary = heap->gc.summary.biased,
		.index = index,
	};
	shmgc_mutator_add_thread(&heap->gc, &client->mutator, client->threads[index],
				 &slots[index]);
	request->index = index;
	return 0;
}

static void remove_thread(struct rig_client *client, const struct shmgc_ioc_index *request)
{
	shmgc_mutator_remove_thread(&client->heap->gc, client->threads[request->index]);
	free(client->threads[request->index]);
	client->threads[request->index] = NULL;
}

static int grow_handles(struct shmgc_handles *handles, struct shmgc_ioc_handles *request)
{
	if (request->count > RIG_HANDLES)
		return -ENOSPC;
	handles->count = max(handles->count, round_up(request->count, SHMGC_HANDLE_CHUNK));
	request->count = handles->count;
	return 0;
}

static int change_tables(struct rig_client *client, unsigned long request, void *argument)
{
	int err = 0;

	shmgc_gate_enter_nofail(&client->heap->gc);
	if (request == SHMGC_IOC_THREAD_ADD)
		err = add_thread(client, argument);
	else if (request == SHMGC_IOC_THREAD_REMOVE)
		remove_thread(client, argument);
	else
		err = grow_handles(&client->mutator.handles, argument);
	shmgc_gate_leave(&client->heap->gc);
	return err;
}

int rig_client_ioctl(struct rig_client *client, unsigned long request, void *argument)
{
	struct shmgc_gc *gc = &client->heap->gc;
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
		return shmgc_gc_alloc(gc, client->threads[alloc->slot], alloc->header, alloc->flags,
				      &alloc->object);
	case SHMGC_IOC_SYNC:
		return shmgc_gc_sync(gc, client->threads[sync->slot],
				     !(sync->flags & SHMGC_SYNC_NOWAIT));
	case SHMGC_IOC_RESERVE:
		return shmgc_gc_reserve(gc, client->threads[reserve->slot], reserve->bytes);
	default:
		return rig_names_ioctl(client->heap, !client->mutator.read_only, request, argument);
	}
}
