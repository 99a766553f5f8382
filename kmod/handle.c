// SPDX-License-Identifier: GPL-2.0
/* The memory of a client's handle table. */
#include "client.h"

/* Handles that are looked at without a break, so that nobody waits long for the gate. */
#define BATCH 4096

static size_t chunks_of(const struct shmgc_handles *handles)
{
	return handles->count / SHMGC_HANDLE_CHUNK;
}

static void release(struct shmgc_client *client, struct shmgc_handles *handles)
{
	shmgc_pages_unmap(handles->shared);
	shmgc_pages_unmap(handles->dirty);
	shmgc_account_free(&client->account, handles->copy, handles->count * sizeof(u64));
	shmgc_account_free(&client->account, handles->chunks, chunks_of(handles) * sizeof(u32));
}

/* The shared pages stay; only the kernel's views are replaced. */
int shmgc_handle_grow(struct shmgc_client *client, u32 count)
{
	const struct shmgc_client_layout *layout = &client->heap->layout;
	struct shmgc_handles *handles = &client->mutator.handles, new = {};
	struct shmgc_gc *gc = &client->heap->gc;
	int err;

	if (count <= READ_ONCE(handles->count))
		return 0;
	if (count > SHMGC_HANDLES_MAX)
		return -ENOSPC;

	new.count = max_t(u32, roundup_pow_of_two(count), PAGE_SIZE / sizeof(u64));
	new.shared = shmgc_pages_map(&client->pages, layout->handles, new.count * sizeof(u64));
	new.dirty = shmgc_pages_map(&client->pages, layout->dirty, chunks_of(&new));
	new.copy = shmgc_account_alloc(&client->account, new.count * sizeof(u64));
	new.chunks = shmgc_account_alloc(&client->account, chunks_of(&new) * sizeof(u32));
	err = PTR_ERR_OR_ZERO(new.shared) ?: PTR_ERR_OR_ZERO(new.dirty);
	err = err ?: PTR_ERR_OR_ZERO(new.copy) ?: PTR_ERR_OR_ZERO(new.chunks);

	/* The new copy may start empty: it only spares checking a handle again. */
	mutex_lock(&client->lock);
	err = err ?: shmgc_gate_enter(gc);
	if (!err) {
		if (new.count > handles->count)
			swap(*handles, new);
		shmgc_gate_leave(gc);
	}
	mutex_unlock(&client->lock);
	release(client, &new);
	return err;
}

/* The clone has joined the heap, so cycles between the batches keep both tables up to date. */
int shmgc_handle_clone_all(struct shmgc_client *clone, struct shmgc_client *parent)
{
	struct shmgc_handles *to = &clone->mutator.handles, *from = &parent->mutator.handles;
	int err = shmgc_handle_grow(clone, READ_ONCE(from->count));
	struct shmgc_gc *gc = &parent->heap->gc;
	u32 i = 0, end;

	while (!err && i < to->count) {
		err = shmgc_gate_enter(gc);
		if (err)
			break;
		if (parent->mutator.gone)
			err = -ENOTCONN;
		/* Another thread may be filling a handle, so no clean chunk can be trusted. */
		for (end = min(i + BATCH, to->count); !err && i < end; i++) {
			to->dirty[i / SHMGC_HANDLE_CHUNK] = 1;
			to->shared[i] = READ_ONCE(from->shared[i]);
		}
		shmgc_gate_leave(gc);
		cond_resched();
	}
	return err;
}

/* The handles that are in use. Needs the client's lock. */
u32 shmgc_handle_count(struct shmgc_client *client)
{
	struct shmgc_handles *handles = &client->mutator.handles;
	u32 count = 0, i;

	for (i = 0; i < handles->count; i++) {
		count += !!READ_ONCE(handles->shared[i]);
		if (i % BATCH == 0)
			cond_resched();
	}
	return count;
}

void shmgc_handle_free_all(struct shmgc_client *client)
{
	release(client, &client->mutator.handles);
}
