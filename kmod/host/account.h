/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory that somebody pays for. An account is opened by the task that creates a
 * heap or a client, and charges that task's cgroup and user, whoever allocates.
 * Running out is an error, EDQUOT or ENOMEM, and never calls the OOM killer.
 */
#ifndef _SHMGC_ACCOUNT_H
#define _SHMGC_ACCOUNT_H

#include "base/quota.h"

struct page;

/**
 * struct shmgc_account - who pays
 * @quota: which user, and how much has been charged
 * @memcg: which cgroup
 */
struct shmgc_account {
	struct shmgc_quota quota;
	struct mem_cgroup *memcg;
};

unsigned long shmgc_account_memory(void);

int shmgc_account_open(struct shmgc_account *account);
void shmgc_account_close(struct shmgc_account *account);

void *shmgc_account_alloc(struct shmgc_account *account, size_t size);
void shmgc_account_free(struct shmgc_account *account, const void *memory, size_t size);
int shmgc_account_get_pages(struct shmgc_account *account, struct page **pages, unsigned int order);
void shmgc_account_put_page(struct shmgc_account *account, struct page *page);

#endif /* _SHMGC_ACCOUNT_H */
