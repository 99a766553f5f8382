// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/vmstat.h>

#include "host/account.h"
#include "host/ledger.h"

/* What a cgroup must have left, for the page tables and stacks of those who use the pages. */
#define HEADROOM SZ_1M

/* The kernel's estimate of the available memory is believed down to this. */
#define SYSTEM_HEADROOM SZ_256M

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

/* The bytes that accounts can draw on. Their pages cannot move, which rules out some memory. */
unsigned long shmgc_account_memory(void)
{
	unsigned long pages = 0;
	int node, type;

	for_each_online_node(node) {
		for (type = 0; type <= gfp_zone(SHMGC_GFP); type++) {
			struct zone *zone = &NODE_DATA(node)->node_zones[type];

			pages += zone_managed_pages(zone) - zone_cma_pages(zone);
		}
	}
	return pages << PAGE_SHIFT;
}

int shmgc_account_open(struct shmgc_account *account)
{
	struct shmgc_ledger *ledger = shmgc_ledger_open();
	int err;

	if (IS_ERR(ledger))
		return PTR_ERR(ledger);
	err = shmgc_quota_open(&account->quota, paying_user(),
			       ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE));
	if (err) {
		shmgc_ledger_put(ledger);
		return err;
	}

	spin_lock_init(&account->lock);
	account->home = ledger;
	account->payer = shmgc_ledger_get(ledger);
	INIT_LIST_HEAD(&account->members);
	return 0;
}

void shmgc_account_close(struct shmgc_account *account)
{
	shmgc_ledger_put(account->payer);
	shmgc_ledger_put(account->home);
	shmgc_quota_close(&account->quota);
}

/* Applies the rules in account.h. A member has no members, so its own cgroups are fixed. */
static struct shmgc_ledger *choose_payer_locked(struct shmgc_account *account)
{
	struct shmgc_ledger *stand_in = NULL;
	struct shmgc_account *member;

	list_for_each_entry(member, &account->members, link) {
		if (shmgc_ledger_is_removed(member->home))
			continue;
		if (shmgc_ledger_has_same_path(member->home, account->home))
			return member->home;
		if (!stand_in && member->may_inherit)
			stand_in = member->home;
	}
	if (stand_in)
		return stand_in;
	return shmgc_ledger_is_removed(account->payer) ? account->home : account->payer;
}

/* A module is not told when a cgroup is removed, so this looks each time that it matters. */
static void settle(struct shmgc_account *account)
{
	struct shmgc_ledger *old_home = NULL, *old_payer = NULL;

	spin_lock(&account->lock);
	if (shmgc_ledger_is_removed(account->home) &&
	    (account->unsettled ||
	     (account->payer != account->home && shmgc_ledger_is_removed(account->payer)))) {
		old_payer = account->payer;
		account->payer = shmgc_ledger_get(choose_payer_locked(account));
		shmgc_ledger_add(old_payer, -account->billed);
		shmgc_ledger_add(account->payer, account->billed);
		account->unsettled = false;

		if (account->payer != account->home &&
		    shmgc_ledger_has_same_path(account->payer, account->home)) {
			old_home = account->home;
			account->home = shmgc_ledger_get(account->payer);
			/* The members will have to be looked at when this one goes too. */
			account->unsettled = true;
		}
	}
	spin_unlock(&account->lock);
	shmgc_ledger_put(old_payer);
	shmgc_ledger_put(old_home);
}

void shmgc_account_join(struct shmgc_account *heap, struct shmgc_account *member)
{
	spin_lock(&heap->lock);
	list_add_tail(&member->link, &heap->members);
	heap->unsettled = true;
	spin_unlock(&heap->lock);
	settle(heap);
}

void shmgc_account_leave(struct shmgc_account *heap, struct shmgc_account *member)
{
	spin_lock(&heap->lock);
	list_del(&member->link);
	heap->unsettled = true;
	spin_unlock(&heap->lock);
	settle(heap);
}

/* The member has given up write access. */
void shmgc_account_disinherit(struct shmgc_account *heap, struct shmgc_account *member)
{
	spin_lock(&heap->lock);
	WRITE_ONCE(member->may_inherit, false);
	heap->unsettled = true;
	spin_unlock(&heap->lock);
	settle(heap);
}

static void uncharge(struct shmgc_account *account, size_t bytes)
{
	spin_lock(&account->lock);
	account->billed -= bytes;
	shmgc_ledger_add(account->payer, -(long)bytes);
	spin_unlock(&account->lock);
	shmgc_quota_uncharge(&account->quota, bytes);
}

/* Enforces what the kernel does not. The ledger has the new charge already. */
static bool is_within_limit(const struct shmgc_account *account, const struct shmgc_ledger *payer)
{
	if (!shmgc_kernel_charges_cgroups())
		return shmgc_ledger_has_room(payer, account->is_heap ? HEADROOM : 0);
	/* A cgroup that has inherited more than its limit must be able to attach and drop some. */
	return !account->is_heap || shmgc_ledger_has_room(payer, 0);
}

/* Returns the payer with a reference, or an ERR_PTR(). */
static struct shmgc_ledger *charge(struct shmgc_account *account, size_t bytes)
{
	struct shmgc_ledger *payer;
	int err;

	/* A dying task's charges are forced past its cgroup's limit. */
	if (fatal_signal_pending(current))
		return ERR_PTR(-EINTR);
	err = shmgc_quota_charge(&account->quota, bytes);
	if (err)
		return ERR_PTR(err);

	settle(account);
	spin_lock(&account->lock);
	payer = shmgc_ledger_get(account->payer);
	account->billed += bytes;
	shmgc_ledger_add(payer, bytes);
	spin_unlock(&account->lock);

	if (is_within_limit(account, payer))
		return payer;
	uncharge(account, bytes);
	shmgc_ledger_put(payer);
	return ERR_PTR(-ENOMEM);
}

/* Zeroed memory, or an ERR_PTR(). */
void *shmgc_account_alloc(struct shmgc_account *account, size_t size)
{
	struct shmgc_ledger *payer = charge(account, size);
	struct mem_cgroup *before;
	void *memory;

	if (IS_ERR(payer))
		return payer;

	before = set_active_memcg(shmgc_ledger_memcg(payer));
	memory = kvzalloc(size, SHMGC_GFP);
	set_active_memcg(before);
	shmgc_ledger_put(payer);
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

/* Near a limit, only trying tells whether enough can be reclaimed. */
static bool can_allocate(size_t bytes)
{
	struct page *page, *next;
	LIST_HEAD(ballast);
	size_t got;

	for (got = 0; got < bytes && (page = alloc_page(SHMGC_GFP)); got += PAGE_SIZE)
		list_add(&page->lru, &ballast);
	list_for_each_entry_safe(page, next, &ballast, lru) {
		list_del(&page->lru);
		__free_page(page);
	}
	return got >= bytes;
}

static bool has_headroom(struct shmgc_ledger *payer)
{
	return shmgc_ledger_kernel_has_room(payer, HEADROOM) || can_allocate(HEADROOM);
}

/* Whether the caller, who has opened @account, can fault in a few more @bytes of its own. */
bool shmgc_account_has_room(struct shmgc_account *account, size_t bytes)
{
	bytes += HEADROOM;
	if (shmgc_ledger_kernel_has_room(account->home, bytes) &&
	    si_mem_available() > (long)((bytes + SYSTEM_HEADROOM) >> PAGE_SHIFT))
		return true;
	return can_allocate(bytes);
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

/* No other line of /proc/meminfo has these pages, and nothing can reclaim them. */
static void count_unevictable(struct page *page, long change)
{
	mod_node_page_state(page_pgdat(page), NR_UNEVICTABLE, change);
}

/* Fills @pages with 2^@order zeroed pages, each with a reference of its own. */
int shmgc_account_get_pages(struct shmgc_account *account, struct page **pages, unsigned int order)
{
	struct shmgc_ledger *payer = charge(account, PAGE_SIZE << order);
	struct mem_cgroup *before;
	unsigned int count;
	bool enough;

	if (IS_ERR(payer))
		return PTR_ERR(payer);

	before = set_active_memcg(shmgc_ledger_memcg(payer));
	count = alloc_some(pages, order);
	enough = count == 1U << order && has_headroom(payer);
	set_active_memcg(before);
	shmgc_ledger_put(payer);

	if (!enough) {
		while (count)
			put_page(pages[--count]);
		uncharge(account, PAGE_SIZE << order);
		return -ENOMEM;
	}
	while (count)
		count_unevictable(pages[--count], 1);
	return 0;
}

/* The page may live on, in a pipe or under I/O, which is why none is ever reused. */
void shmgc_account_put_page(struct shmgc_account *account, struct page *page)
{
	count_unevictable(page, -1);
	put_page(page);
	uncharge(account, PAGE_SIZE);
}
