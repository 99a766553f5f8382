// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "base/account.h"
#include "base/arena.h"

/* What a cgroup must have left, for the page tables and stacks of those who use the pages. */
#define HEADROOM_PAGES (SZ_1M >> PAGE_SHIFT)

static unsigned long user_bytes;
module_param(user_bytes, ulong, 0644);
MODULE_PARM_DESC(user_bytes, "Memory that one user may be charged (default: half of RAM)");

static unsigned long user_span;
module_param(user_span, ulong, 0644);
MODULE_PARM_DESC(user_span, "Bytes of the arena that one user may take (default: a quarter)");

struct shmgc_user {
	struct hlist_node link;
	kuid_t uid;
	unsigned long accounts; /* guarded by users_lock */
	atomic_long_t bytes;
	atomic_long_t span;
};

static DEFINE_MUTEX(users_lock); /* guards users */
static DEFINE_HASHTABLE(users, 6);
static atomic_long_t total;

void __init shmgc_account_init(void)
{
	user_bytes = user_bytes ?: totalram_pages() / 2 * PAGE_SIZE;
	user_span = user_span ?: shmgc_arena_size / 4;
}

long shmgc_account_total(void)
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

/* All the ids in a user's own namespaces share that user's quota. */
static kuid_t paying_user(void)
{
	struct user_namespace *ns = current_user_ns();
	kuid_t uid = current_euid();

	for (; ns->parent; ns = ns->parent) {
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	}
	return uid;
}

int shmgc_account_open(struct shmgc_account *account)
{
	mutex_lock(&users_lock);
	account->user = look_up_user(paying_user());
	if (account->user)
		account->user->accounts++;
	mutex_unlock(&users_lock);
	if (!account->user)
		return -ENOMEM;

	account->memcg = get_mem_cgroup_from_mm(current->mm);
	account->exempt = ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE);
	atomic_long_set(&account->bytes, 0);
	return 0;
}

void shmgc_account_close(struct shmgc_account *account)
{
	WARN_ON_ONCE(atomic_long_read(&account->bytes));
	mem_cgroup_put(account->memcg);

	mutex_lock(&users_lock);
	if (!--account->user->accounts) {
		hash_del(&account->user->link);
		kfree(account->user);
	}
	mutex_unlock(&users_lock);
}

static int draw(const struct shmgc_account *account, atomic_long_t *counter, unsigned long amount,
		unsigned long quota)
{
	if ((unsigned long)atomic_long_add_return(amount, counter) <= quota || account->exempt)
		return 0;
	atomic_long_sub(amount, counter);
	return -EDQUOT;
}

int shmgc_account_take_span(struct shmgc_account *account, u64 bytes)
{
	return draw(account, &account->user->span, bytes, READ_ONCE(user_span));
}

void shmgc_account_give_span(struct shmgc_account *account, u64 bytes)
{
	atomic_long_sub(bytes, &account->user->span);
}

static void count(struct shmgc_account *account, long bytes)
{
	atomic_long_add(bytes, &account->bytes);
	atomic_long_add(bytes, &total);
	if (account->sum)
		atomic_long_add(bytes, account->sum);
}

static int charge(struct shmgc_account *account, size_t bytes)
{
	int err;

	/* A dying task's charges are forced past its cgroup's limit. */
	if (fatal_signal_pending(current))
		return -EINTR;
	err = draw(account, &account->user->bytes, bytes, READ_ONCE(user_bytes));
	if (!err)
		count(account, bytes);
	return err;
}

static void uncharge(struct shmgc_account *account, size_t bytes)
{
	atomic_long_sub(bytes, &account->user->bytes);
	count(account, -(long)bytes);
}

/* Zeroed memory, or an ERR_PTR(). */
void *shmgc_account_alloc(struct shmgc_account *account, size_t size)
{
	struct mem_cgroup *before;
	int err = charge(account, size);
	void *memory;

	if (err)
		return ERR_PTR(err);

	before = set_active_memcg(account->memcg);
	memory = kvzalloc(size, SHMGC_GFP);
	set_active_memcg(before);
	if (memory)
		return memory;
	uncharge(account, size);
	return ERR_PTR(-ENOMEM);
}

/* Does nothing for NULL or an ERR_PTR(). */
void shmgc_account_free(struct shmgc_account *account, const void *memory, size_t size)
{
	if (IS_ERR_OR_NULL(memory))
		return;
	kvfree(memory);
	uncharge(account, size);
}

static bool near_limit(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		if (page_counter_read(&memcg->memory) + HEADROOM_PAGES >
		    READ_ONCE(memcg->memory.max))
			return true;
	}
#endif
	return false;
}

/* Near the limit, only trying tells whether the cgroup can reclaim enough. */
static bool has_headroom(struct mem_cgroup *memcg)
{
	struct page *page, *next;
	LIST_HEAD(ballast);
	unsigned int count;

	if (!near_limit(memcg))
		return true;

	for (count = 0; count < HEADROOM_PAGES && (page = alloc_page(SHMGC_GFP)); count++)
		list_add(&page->lru, &ballast);
	list_for_each_entry_safe(page, next, &ballast, lru) {
		list_del(&page->lru);
		__free_page(page);
	}
	return count == HEADROOM_PAGES;
}

/* Contiguous pages if they come without effort, and otherwise single ones. Returns how many. */
static unsigned int alloc_some(struct page **pages, unsigned int order)
{
	gfp_t easy = (GFP_KERNEL_ACCOUNT & ~__GFP_DIRECT_RECLAIM) | __GFP_NOWARN;
	struct page *block = order ? alloc_pages(easy | __GFP_ZERO, order) : NULL;
	unsigned int i;

	if (block)
		split_page(block, order);
	for (i = 0; i < 1U << order; i++) {
		pages[i] = block ? block + i : alloc_page(SHMGC_GFP | __GFP_ZERO);
		if (!pages[i])
			break;
	}
	return i;
}

/* Fills @pages with 2^@order zeroed pages, each with a reference of its own. */
int shmgc_account_get_pages(struct shmgc_account *account, struct page **pages, unsigned int order)
{
	int err = charge(account, PAGE_SIZE << order);
	struct mem_cgroup *before;
	unsigned int count;

	if (err)
		return err;

	before = set_active_memcg(account->memcg);
	count = alloc_some(pages, order);
	if (count < 1U << order || !has_headroom(account->memcg))
		err = -ENOMEM;
	set_active_memcg(before);

	if (err) {
		while (count)
			put_page(pages[--count]);
		uncharge(account, PAGE_SIZE << order);
	}
	return err;
}

/* The page may live on, in a pipe or under I/O, which is why none is ever reused. */
void shmgc_account_put_page(struct shmgc_account *account, struct page *page)
{
	put_page(page);
	uncharge(account, PAGE_SIZE);
}
