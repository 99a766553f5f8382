/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory that somebody pays for. An account is opened by the task that creates a
 * heap or a client, and charges that task's cgroup and user, whoever allocates.
 * Running out is an error, EDQUOT or ENOMEM, and never calls the OOM killer.
 *
 * A heap can outlast its creator's cgroup. Its whole account then passes to the cgroup of one of
 * its clients, which are its members:
 *
 * 1. A cgroup with the path of the removed one is that service after a restart. It takes the
 *    creator's place for good.
 * 2. Until there is one, the longest attached member that may inherit stands in. The last one
 *    goes on paying after it has left.
 * 3. Until there is one of those, the removed cgroup's ancestors pay.
 */
#ifndef _SHMGC_ACCOUNT_H
#define _SHMGC_ACCOUNT_H

#include <linux/list.h>
#include <linux/spinlock.h>

#include "base/quota.h"

struct page;

/**
 * struct shmgc_account - who pays
 * @quota: which user, and how much has been charged
 * @is_heap: set by its opener for a heap's account, before anything is charged
 * @may_inherit: this member may stand in for the creator of its heap
 * @lock: guards what follows. A member's @link is guarded by the lock of its heap's account.
 * @home: the cgroup that opened it, or the one that has taken that cgroup's place
 * @payer: the cgroup that pays at present
 * @billed: the bytes that are in @payer's ledger
 * @members: the accounts of a heap's clients, oldest first
 * @link: in that list
 * @unsettled: the members have changed since @payer was chosen
 */
struct shmgc_account {
	struct shmgc_quota quota;
	bool is_heap;
	bool may_inherit;

	spinlock_t lock; /* guards the rest */
	struct shmgc_ledger *home;
	struct shmgc_ledger *payer;
	long billed;
	struct list_head members;
	struct list_head link;
	bool unsettled;
};

unsigned long shmgc_account_memory(void);

int shmgc_account_open(struct shmgc_account *account);
void shmgc_account_close(struct shmgc_account *account);
void shmgc_account_join(struct shmgc_account *heap, struct shmgc_account *member);
void shmgc_account_leave(struct shmgc_account *heap, struct shmgc_account *member);
void shmgc_account_disinherit(struct shmgc_account *heap, struct shmgc_account *member);

bool shmgc_account_has_room(struct shmgc_account *account, size_t bytes);
void *shmgc_account_alloc(struct shmgc_account *account, size_t size);
void shmgc_account_free(struct shmgc_account *account, const void *memory, size_t size);
int shmgc_account_get_pages(struct shmgc_account *account, struct page **pages, unsigned int order);
void shmgc_account_put_page(struct shmgc_account *account, struct page *page);

#endif /* _SHMGC_ACCOUNT_H */
