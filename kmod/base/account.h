/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory that somebody pays for. An account is opened by the task that creates a
 * heap or a client, and charges that task's cgroup and user, whoever allocates.
 * Running out is an error, EDQUOT or ENOMEM, and never calls the OOM killer.
 */
#ifndef _SHMGC_ACCOUNT_H
#define _SHMGC_ACCOUNT_H

#include <linux/atomic.h>
#include <linux/gfp.h>

#define SHMGC_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/**
 * struct shmgc_account - who pays; fixed but for @bytes
 * @user: whose quota
 * @memcg: which cgroup
 * @exempt: the quota is counted but not enforced
 * @bytes: charged at present
 * @sum: a total that @bytes counts towards, or NULL
 */
struct shmgc_account {
	struct shmgc_user *user;
	struct mem_cgroup *memcg;
	bool exempt;
	atomic_long_t bytes;
	atomic_long_t *sum;
};

void shmgc_account_init(void);
long shmgc_account_total(void);

int shmgc_account_open(struct shmgc_account *account);
void shmgc_account_close(struct shmgc_account *account);
int shmgc_account_take_span(struct shmgc_account *account, u64 bytes);
void shmgc_account_give_span(struct shmgc_account *account, u64 bytes);

void *shmgc_account_alloc(struct shmgc_account *account, size_t size);
void shmgc_account_free(struct shmgc_account *account, const void *memory, size_t size);
int shmgc_account_get_pages(struct shmgc_account *account, struct page **pages, unsigned int order);
void shmgc_account_put_page(struct shmgc_account *account, struct page *page);

#endif /* _SHMGC_ACCOUNT_H */
