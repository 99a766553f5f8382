// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>
#include <linux/hashtable.h>
#include <linux/limits.h>
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "base/quota.h"
#include "host/ledger.h"

#ifdef CONFIG_MEMCG

#ifndef SHMGC_HAVE_MEMCG_KMEM_ONLINE
#define memcg_kmem_online memcg_kmem_enabled
#endif

/**
 * struct shmgc_ledger - one cgroup's; fixed but for @refs and @bytes
 * @link: in ledgers
 * @refs: accounts, allocations under way, and the ledgers of its children
 * @memcg: held
 * @parent: held; NULL for the root
 * @bytes: held for this cgroup and those below it
 * @path: the cgroup's, or NULL if that is too long
 */
struct shmgc_ledger {
	struct hlist_node link;
	refcount_t refs;
	struct mem_cgroup *memcg;
	struct shmgc_ledger *parent;
	atomic_long_t bytes;
	char *path;
};

static DEFINE_MUTEX(ledgers_lock); /* guards ledgers, and the last put of each */
static DEFINE_HASHTABLE(ledgers, 8);

/* Whether the kernel counts its own memory, and so the module's, towards cgroups' limits. */
bool shmgc_kernel_charges_cgroups(void)
{
	struct mem_cgroup *memcg;
	bool only_root;

	if (memcg_kmem_online())
		return true;

	/* It begins to when the first cgroup below the root is made. */
	memcg = get_mem_cgroup_from_mm(current->mm);
	only_root = memcg && !memcg->css.parent && list_empty(&memcg->css.children);
	mem_cgroup_put(memcg);
	return only_root;
}

struct shmgc_ledger *shmgc_ledger_get(struct shmgc_ledger *ledger)
{
	if (ledger)
		refcount_inc(&ledger->refs);
	return ledger;
}

/* May sleep. */
void shmgc_ledger_put(struct shmgc_ledger *ledger)
{
	while (ledger && refcount_dec_and_mutex_lock(&ledger->refs, &ledgers_lock)) {
		struct shmgc_ledger *parent = ledger->parent;

		hash_del(&ledger->link);
		mutex_unlock(&ledgers_lock);
		mem_cgroup_put(ledger->memcg);
		kfree(ledger->path);
		kfree(ledger);
		ledger = parent;
	}
}

static struct shmgc_ledger *find_locked(struct mem_cgroup *memcg)
{
	struct shmgc_ledger *ledger;

	hash_for_each_possible(ledgers, ledger, link, (unsigned long)memcg) {
		if (ledger->memcg == memcg)
			return shmgc_ledger_get(ledger);
	}
	return NULL;
}

/*
 * A ledger without a parent, that is not in the table. Like the cgroup itself it is shared, and
 * so is charged to nobody. @buffer has PATH_MAX bytes.
 */
static struct shmgc_ledger *create(struct mem_cgroup *memcg, char *buffer)
{
	struct shmgc_ledger *ledger = kzalloc(sizeof(*ledger), SHMGC_GFP & ~__GFP_ACCOUNT);
	int length = cgroup_path(memcg->css.cgroup, buffer, PATH_MAX);

	if (!ledger)
		return NULL;
	if (length > 0 && length < PATH_MAX) {
		ledger->path = kstrdup(buffer, SHMGC_GFP & ~__GFP_ACCOUNT);
		if (!ledger->path) {
			kfree(ledger);
			return NULL;
		}
	}
	refcount_set(&ledger->refs, 1);
	css_get(&memcg->css);
	ledger->memcg = memcg;
	return ledger;
}

/* Makes the ledgers from @memcg up to the first that exists. Adds all of them, or none. */
static struct shmgc_ledger *create_locked(struct mem_cgroup *memcg)
{
	char *buffer = kmalloc(PATH_MAX, SHMGC_GFP & ~__GFP_ACCOUNT);
	struct shmgc_ledger *first = NULL, **link = &first, *ledger;

	for (; buffer && memcg; memcg = parent_mem_cgroup(memcg), link = &(*link)->parent) {
		*link = find_locked(memcg);
		if (*link) {
			memcg = NULL;
			break;
		}
		*link = create(memcg, buffer);
		if (!*link)
			break;
	}
	kfree(buffer);

	for (ledger = first; !memcg && ledger && !hash_hashed(&ledger->link);
	     ledger = ledger->parent)
		hash_add(ledgers, &ledger->link, (unsigned long)ledger->memcg);
	return first;
}

/* The ledger of the caller's cgroup, with a reference, or an ERR_PTR(). */
struct shmgc_ledger *shmgc_ledger_open(void)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(current->mm);
	struct shmgc_ledger *ledger;
	bool complete;

	if (!memcg)
		return NULL;
	mutex_lock(&ledgers_lock);
	ledger = find_locked(memcg) ?: create_locked(memcg);
	complete = ledger && hash_hashed(&ledger->link);
	mutex_unlock(&ledgers_lock);
	mem_cgroup_put(memcg);

	if (complete)
		return ledger;
	shmgc_ledger_put(ledger);
	return ERR_PTR(-ENOMEM);
}

struct mem_cgroup *shmgc_ledger_memcg(const struct shmgc_ledger *ledger)
{
	return ledger ? ledger->memcg : NULL;
}

bool shmgc_ledger_is_removed(const struct shmgc_ledger *ledger)
{
	return ledger && css_is_dying(&ledger->memcg->css);
}

bool shmgc_ledger_has_same_path(const struct shmgc_ledger *a, const struct shmgc_ledger *b)
{
	return a && b && a->path && b->path && !strcmp(a->path, b->path);
}

void shmgc_ledger_add(struct shmgc_ledger *ledger, long bytes)
{
	for (; ledger; ledger = ledger->parent)
		atomic_long_add(bytes, &ledger->bytes);
}

static bool is_over_limit(const struct shmgc_ledger *ledger, unsigned long pages)
{
	return pages > READ_ONCE(ledger->memcg->memory.max) && !shmgc_ledger_is_removed(ledger);
}

/* Whether the cgroup and those above it have @bytes left, by the module's count. */
bool shmgc_ledger_has_room(const struct shmgc_ledger *ledger, size_t bytes)
{
	for (; ledger; ledger = ledger->parent) {
		if (is_over_limit(ledger, (atomic_long_read(&ledger->bytes) + bytes) >> PAGE_SHIFT))
			return false;
	}
	return true;
}

/* The same by the kernel's count, which includes memory that it could reclaim. */
bool shmgc_ledger_kernel_has_room(const struct shmgc_ledger *ledger, size_t bytes)
{
	for (; ledger; ledger = ledger->parent) {
		if (is_over_limit(ledger, page_counter_read(&ledger->memcg->memory) +
						  (bytes >> PAGE_SHIFT)))
			return false;
	}
	return true;
}

#endif /* CONFIG_MEMCG */
