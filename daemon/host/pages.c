// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "host/pages.h"

int shmgc_pages_init(struct shmgc_pages *set, struct shmgc_account *account, u64 address, u64 size)
{
	xa_init_flags(&set->committed, 0);
	set->account = account;
	return shmgc_memory_create(&set->memory, address, size);
}

void shmgc_pages_destroy(struct shmgc_pages *set)
{
	unsigned long index;
	void *entry;

	xa_for_each(&set->committed, index, entry)
		shmgc_quota_uncharge(&set->account->quota, PAGE_SIZE);
	xa_destroy(&set->committed);
	shmgc_memory_destroy(&set->memory);
}

/* Pays for a range of the mapping, and commits it. The caller remembers that. */
int shmgc_pages_commit(struct shmgc_pages *set, u64 address, size_t size)
{
	int err = shmgc_quota_charge(&set->account->quota, size);

	if (err)
		return err;
	err = shmgc_memory_commit(&set->memory, address, size);
	if (err)
		shmgc_quota_uncharge(&set->account->quota, size);
	return err;
}

static int populate_locked(struct shmgc_pages *set, u64 address)
{
	unsigned long index = address >> PAGE_SHIFT;
	int err = xa_insert(&set->committed, index, set, SHMGC_GFP);

	if (err)
		return err == -EBUSY ? 0 : err;
	err = shmgc_pages_commit(set, address & PAGE_MASK, PAGE_SIZE);
	if (err)
		xa_erase(&set->committed, index);
	return err;
}

/* The daemon's address for @size bytes from @address, or an ERR_PTR(). */
void *shmgc_pages_map(struct shmgc_pages *set, u64 address, size_t size)
{
	int err = 0;

	xa_lock(&set->committed);
	for (size_t done = 0; done < size && !err; done += PAGE_SIZE)
		err = populate_locked(set, address + done);
	xa_unlock(&set->committed);
	return err ? ERR_PTR(err) : shmgc_memory_at(&set->memory, address);
}

void *shmgc_pages_at(struct shmgc_pages *set, u64 address)
{
	return shmgc_pages_map(set, address, 1);
}
