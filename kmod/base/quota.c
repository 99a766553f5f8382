// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "base/arena.h"
#include "base/placement.h"
#include "base/quota.h"

static unsigned long user_bytes;
module_param(user_bytes, ulong, 0644);
MODULE_PARM_DESC(user_bytes,
		 "Memory that one user may be charged (default: half of unmovable RAM)");

static unsigned long user_span;
module_param(user_span, ulong, 0644);
MODULE_PARM_DESC(user_span, "Bytes of the arena that one user may take (default: 1/4 to 1/2)");

struct shmgc_user {
	struct hlist_node link;
	kuid_t uid;
	unsigned long accounts; /* guarded by users_lock */
	atomic_long_t bytes;
	atomic_long_t span;
	atomic_long_t copies;
};

static DEFINE_MUTEX(users_lock); /* guards users */
static DEFINE_HASHTABLE(users, 6);
static atomic_long_t total;

/* @memory is how many bytes all users together could take. */
void __init shmgc_quota_init(unsigned long memory)
{
	user_bytes = user_bytes ?: round_down(memory / 2, PAGE_SIZE);
	user_span = user_span ?: shmgc_default_user_span(shmgc_arena_size);
}

long shmgc_quota_total(void)
{
	return atomic_long_read(&total);
}

static struct shmgc_user *look_up_user(kuid_t uid)
{
	struct shmgc_user *user;

	hash_for_each_possible(users, user, link, __kuid_val(uid)) {
		if (uid_eq(user->uid, uid))
			return user;
	}

	user = kzalloc(sizeof(*user), SHMGC_GFP);
	if (user) {
		user->uid = uid;
		hash_add(users, &user->link, __kuid_val(uid));
	}
	return user;
}

int shmgc_quota_open(struct shmgc_quota *quota, kuid_t uid, bool exempt)
{
	mutex_lock(&users_lock);
	quota->user = look_up_user(uid);
	if (quota->user)
		quota->user->accounts++;
	mutex_unlock(&users_lock);
	if (!quota->user)
		return -ENOMEM;

	quota->exempt = exempt;
	atomic_long_set(&quota->bytes, 0);
	return 0;
}

void shmgc_quota_close(struct shmgc_quota *quota)
{
	WARN_ON_ONCE(atomic_long_read(&quota->bytes));

	mutex_lock(&users_lock);
	if (!--quota->user->accounts) {
		hash_del(&quota->user->link);
		kfree(quota->user);
	}
	mutex_unlock(&users_lock);
}

static int draw(const struct shmgc_quota *quota, atomic_long_t *counter, unsigned long amount,
		unsigned long limit)
{
	if ((unsigned long)atomic_long_add_return(amount, counter) <= limit || quota->exempt)
		return 0;
	atomic_long_sub(amount, counter);
	return -EDQUOT;
}

int shmgc_quota_take_span(struct shmgc_quota *quota, u64 bytes)
{
	return draw(quota, &quota->user->span, bytes, READ_ONCE(user_span));
}

void shmgc_quota_give_span(struct shmgc_quota *quota, u64 bytes)
{
	atomic_long_sub(bytes, &quota->user->span);
}

/* Copies of heaps have a limit of their own, so that a user at the quota can still save. */
int shmgc_quota_take_copy(struct shmgc_quota *quota, u64 bytes)
{
	unsigned long limit = READ_ONCE(user_bytes);

	return draw(quota, &quota->user->copies, bytes, max(limit, limit + limit / 2));
}

void shmgc_quota_give_copy(struct shmgc_quota *quota, u64 bytes)
{
	atomic_long_sub(bytes, &quota->user->copies);
}

static void count(struct shmgc_quota *quota, long bytes)
{
	atomic_long_add(bytes, &quota->bytes);
	atomic_long_add(bytes, &total);
	if (quota->sum)
		atomic_long_add(bytes, quota->sum);
}

int shmgc_quota_charge(struct shmgc_quota *quota, size_t bytes)
{
	int err = draw(quota, &quota->user->bytes, bytes, READ_ONCE(user_bytes));

	if (!err)
		count(quota, bytes);
	return err;
}

void shmgc_quota_uncharge(struct shmgc_quota *quota, size_t bytes)
{
	atomic_long_sub(bytes, &quota->user->bytes);
	count(quota, -(long)bytes);
}
