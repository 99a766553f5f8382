// SPDX-License-Identifier: GPL-2.0
/* Accounts count against their user's quota. The cgroup that pays is always the daemon's. */
#include <unistd.h>

#include <linux/cred.h>
#include <linux/slab.h>

#include "host/account.h"

unsigned long shmgc_account_memory(void)
{
	return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int shmgc_account_open(struct shmgc_account *account)
{
	return shmgc_quota_open(&account->quota, current_euid(), capable(CAP_SYS_RESOURCE));
}

void shmgc_account_close(struct shmgc_account *account)
{
	shmgc_quota_close(&account->quota);
}

/* Zeroed memory, or an ERR_PTR(). */
void *shmgc_account_alloc(struct shmgc_account *account, size_t size)
{
	int err = shmgc_quota_charge(&account->quota, size);
	void *memory;

	if (err)
		return ERR_PTR(err);
	memory = kvzalloc(size, SHMGC_GFP);
	if (memory)
		return memory;
	shmgc_quota_uncharge(&account->quota, size);
	return ERR_PTR(-ENOMEM);
}

/* Does nothing for NULL or an ERR_PTR(). */
void shmgc_account_free(struct shmgc_account *account, const void *memory, size_t size)
{
	if (IS_ERR_OR_NULL(memory))
		return;
	kvfree((void *)memory);
	shmgc_quota_uncharge(&account->quota, size);
}

/* These pass a heap from one cgroup to another, so there is nothing to do. */

void shmgc_account_join(struct shmgc_account *heap, struct shmgc_account *member)
{
}

void shmgc_account_leave(struct shmgc_account *heap, struct shmgc_account *member)
{
}

void shmgc_account_disinherit(struct shmgc_account *heap, struct shmgc_account *member)
{
}
