// SPDX-License-Identifier: GPL-2.0
#include "host/backing.h"

void shmgc_backing_init(struct shmgc_backing *backing, struct shmgc_pages *tables)
{
	backing->tables = tables;
}

/* Zeroed memory for a region, or an ERR_PTR(). */
void *shmgc_backing_commit(struct shmgc_backing *backing, u64 address, size_t size)
{
	int err = shmgc_pages_commit(backing->tables, address, size);

	return err ? ERR_PTR(err) : shmgc_memory_at(&backing->tables->memory, address);
}

/* Frees all but the extent's first @keep bytes. */
void shmgc_backing_decommit(struct shmgc_backing *backing, const struct shmgc_extent *extent,
			    size_t keep)
{
	if (keep == extent->size)
		return;
	shmgc_memory_decommit(&backing->tables->memory, extent->address + keep,
			      extent->size - keep);
	shmgc_quota_uncharge(&backing->tables->account->quota, extent->size - keep);
}

/* Moves what @longer has beyond @common bytes to the same place behind @address. */
static void move_end(struct shmgc_memory *memory, const struct shmgc_extent *longer, size_t common,
		     u64 address)
{
	size_t size = longer->size - common;

	/* If this is refused, the copy takes the pages all the same. As many are freed at once. */
	shmgc_memory_commit(memory, address + common, size);
	memcpy(shmgc_memory_at(memory, address + common), longer->memory + common, size);
	shmgc_memory_decommit(memory, longer->address + common, size);
}

void shmgc_backing_exchange(struct shmgc_backing *backing, struct shmgc_extent *a,
			    struct shmgc_extent *b)
{
	struct shmgc_memory *memory = &backing->tables->memory;
	size_t common = min(a->size, b->size);
	u64 *first = a->memory, *second = b->memory;

	for (size_t i = 0; i < common / sizeof(u64); i++)
		swap(first[i], second[i]);
	if (a->size > common)
		move_end(memory, a, common, b->address);
	if (b->size > common)
		move_end(memory, b, common, a->address);
	swap(a->address, b->address);
	a->memory = shmgc_memory_at(memory, a->address);
	b->memory = shmgc_memory_at(memory, b->address);
}
