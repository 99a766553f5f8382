// SPDX-License-Identifier: GPL-2.0
#include "services/handle.h"

#define HANDLES_PER_PAGE (PAGE_SIZE / sizeof(u64))

static void unmap_table(struct shmgc_handle_table table)
{
	shmgc_pages_unmap(table.entries);
	shmgc_pages_unmap(table.dirty);
}

/* The shared pages stay; only the kernel's views are replaced. */
static int grow(struct shmgc_client *client, u32 count)
{
	const struct shmgc_client_layout *layout = &client->heap->layout;
	struct shmgc_handle_table table;
	int err;

	if (count <= shmgc_handles_capacity(client->mutator))
		return 0;
	if (count > layout->max_handles)
		return -ENOSPC;

	table.count = max_t(u32, roundup_pow_of_two(count), HANDLES_PER_PAGE);
	table.entries = shmgc_pages_map(&client->pages, layout->handles, table.count * sizeof(u64));
	table.dirty = shmgc_pages_map(&client->pages, layout->dirty,
				      table.count >> SHMGC_HANDLE_SHIFT);
	err = PTR_ERR_OR_ZERO(table.entries) ?: PTR_ERR_OR_ZERO(table.dirty);
	err = err ?: shmgc_handles_grow(client->mutator, &table);
	unmap_table(table);
	return err;
}

int shmgc_ioctl_handles(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_handles *arg = data;
	int err;

	if (arg->reserved)
		return -EINVAL;
	err = grow(client, arg->count);
	arg->count = shmgc_handles_capacity(client->mutator);
	return err;
}

/* The handles that are in use. It goes by the pages, which last as long as the client. */
u32 shmgc_handle_count(struct shmgc_client *client)
{
	u32 capacity = shmgc_handles_capacity(client->mutator), count = 0, first, i;
	const u64 *entries;

	for (first = 0; first < capacity; first += HANDLES_PER_PAGE) {
		entries = shmgc_pages_at(&client->pages,
					 client->heap->layout.handles + first * sizeof(u64));
		for (i = 0; !IS_ERR(entries) && i < HANDLES_PER_PAGE; i++)
			count += !!READ_ONCE(entries[i]);
		cond_resched();
	}
	return count;
}

static int clone_client(struct shmgc_client *clone, struct shmgc_client *parent)
{
	int err = grow(clone, shmgc_handles_capacity(parent->mutator));

	return err ?: shmgc_handles_clone(clone->mutator, parent->mutator);
}

static void destroy_client(struct shmgc_client *client)
{
	unmap_table(shmgc_handles_release(client->mutator));
}

struct shmgc_service shmgc_handle_service = {
	.clone = clone_client,
	.destroy_client = destroy_client,
};
