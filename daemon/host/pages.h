/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of the tables that are shared with clients. They last until the set is destroyed. */
#ifndef _SHMGC_PAGES_H
#define _SHMGC_PAGES_H

#include <linux/xarray.h>

#include "host/account.h"
#include "host/memory.h"

/**
 * struct shmgc_pages - the tables in one mapping
 * @memory: the whole mapping
 * @committed: has an entry for each page of tables that has been paid for
 * @account: pays
 */
struct shmgc_pages {
	struct shmgc_memory memory;
	struct xarray committed;
	struct shmgc_account *account;
};

int shmgc_pages_init(struct shmgc_pages *set, struct shmgc_account *account, u64 address, u64 size);
void shmgc_pages_destroy(struct shmgc_pages *set);
int shmgc_pages_commit(struct shmgc_pages *set, u64 address, size_t size);
void *shmgc_pages_at(struct shmgc_pages *set, u64 address);
void *shmgc_pages_map(struct shmgc_pages *set, u64 address, size_t size);

/* The whole set is mapped all the time. */
static inline void shmgc_pages_unmap(const void *mapping)
{
}

#endif /* _SHMGC_PAGES_H */
