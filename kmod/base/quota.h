/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory and how much of the arena each user may take, and has taken. */
#ifndef _SHMGC_QUOTA_H
#define _SHMGC_QUOTA_H

#include <linux/atomic.h>
#include <linux/gfp.h>
#include <linux/uidgid.h>

#define SHMGC_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/**
 * struct shmgc_quota - one account's share of its user's quota; fixed but for @bytes
 * @user: whose quota
 * @exempt: the quota is counted but not enforced
 * @bytes: charged at present
 * @sum: a total that @bytes counts towards, or NULL
 */
struct shmgc_quota {
	struct shmgc_user *user;
	bool exempt;
	atomic_long_t bytes;
	atomic_long_t *sum;
};

void shmgc_quota_init(unsigned long memory);
long shmgc_quota_total(void);

int shmgc_quota_open(struct shmgc_quota *quota, kuid_t uid, bool exempt);
void shmgc_quota_close(struct shmgc_quota *quota);
int shmgc_quota_take_span(struct shmgc_quota *quota, u64 bytes);
void shmgc_quota_give_span(struct shmgc_quota *quota, u64 bytes);
int shmgc_quota_take_copy(struct shmgc_quota *quota, u64 bytes);
void shmgc_quota_give_copy(struct shmgc_quota *quota, u64 bytes);
int shmgc_quota_charge(struct shmgc_quota *quota, size_t bytes);
void shmgc_quota_uncharge(struct shmgc_quota *quota, size_t bytes);

#endif /* _SHMGC_QUOTA_H */
