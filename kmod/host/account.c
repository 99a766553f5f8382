// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "host/account.h"

/* What a cgroup must have left, for the page tables and stacks of those who use the pages. */
#define HEADROOM_PAGES (SZ_1M >> PAGE_SHIFT)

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

/* The memory that accounts can draw on, in bytes. */
unsigned long shmgc_account_memory(void)
{
	return totalram_pages() * PAGE_SIZE;
}

int shmgc_account_open(struct shmgc_account *account)
{
	int err = shmgc_quota_open(&account->quota, paying_user(),
				   ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE));

	if (!err)
		account->memcg = get_mem_cgroup_from_mm(current->mm);
	return err;
}

void shmgc_account_close(struct shmgc_account *account)
{
	mem_cgroup_put(account->memcg);
	shmgc_quota_close(&account->quota);
}

static int charge(struct shmgc_account *account, size_t bytes)
{
	/* A dying task's charges are forced past its cgroup's limit. */
	if (fatal_signal_pending(current))
		return -EINTR;
	return shmgc_quota_charge(&account->quota, bytes);
}

static void uncharge(struct shmgc_account *account, size_t bytes)
{
	shmgc_quota_uncharge(&account->quota, bytes);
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
