/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pages of the tables that the kernel shares with clients, by their user
 * addresses. They are made on demand and last until the set is destroyed, so
 * looking one up needs no lock.
 */
#ifndef _SHMGC_PAGES_H
#define _SHMGC_PAGES_H

#include <linux/xarray.h>

#include "host/account.h"

struct shmgc_pages {
	struct xarray pages;
	struct shmgc_account *account;
};

int shmgc_pages_init(struct shmgc_pages *set, struct shmgc_account *account, u64 address, u64 size);
void shmgc_pages_destroy(struct shmgc_pages *set);
void *shmgc_pages_at(struct shmgc_pages *set, u64 address);
void *shmgc_pages_map(struct shmgc_pages *set, u64 address, size_t size);
void shmgc_pages_unmap(const void *mapping);

static inline struct page *shmgc_pages_find(struct shmgc_pages *set, u64 address)
{
	return xa_load(&set->pages, address >> PAGE_SHIFT);
}

#endif /* _SHMGC_PAGES_H */
