/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's own count of what it holds for each memory cgroup.
 *
 * The kernel's count can fall short in two ways. With cgroup.memory=nokmem it has none of the
 * module's memory. And a page stays charged to the cgroup that it was allocated for, even when
 * that has been removed and another one has taken over the heap. A ledger covers both, so the
 * module can hold what it has for a cgroup to that cgroup's memory.max.
 *
 * Without the memory controller there are no ledgers. Every function accepts NULL for one.
 */
#ifndef _SHMGC_LEDGER_H
#define _SHMGC_LEDGER_H

#include <linux/types.h>

struct mem_cgroup;
struct shmgc_ledger;

#ifdef CONFIG_MEMCG

bool shmgc_kernel_charges_cgroups(void);

struct shmgc_ledger *shmgc_ledger_open(void);
struct shmgc_ledger *shmgc_ledger_get(struct shmgc_ledger *ledger);
void shmgc_ledger_put(struct shmgc_ledger *ledger);

struct mem_cgroup *shmgc_ledger_memcg(const struct shmgc_ledger *ledger);
bool shmgc_ledger_is_removed(const struct shmgc_ledger *ledger);
bool shmgc_ledger_has_same_path(const struct shmgc_ledger *a, const struct shmgc_ledger *b);

void shmgc_ledger_add(struct shmgc_ledger *ledger, long bytes);
bool shmgc_ledger_has_room(const struct shmgc_ledger *ledger, size_t bytes);
bool shmgc_ledger_kernel_has_room(const struct shmgc_ledger *ledger, size_t bytes);

#else

static inline bool shmgc_kernel_charges_cgroups(void)
{
	return false;
}

static inline struct shmgc_ledger *shmgc_ledger_open(void)
{
	return NULL;
}

static inline struct shmgc_ledger *shmgc_ledger_get(struct shmgc_ledger *ledger)
{
	return NULL;
}

static inline void shmgc_ledger_put(struct shmgc_ledger *ledger)
{
}

static inline struct mem_cgroup *shmgc_ledger_memcg(const struct shmgc_ledger *ledger)
{
	return NULL;
}

static inline bool shmgc_ledger_is_removed(const struct shmgc_ledger *ledger)
{
	return false;
}

static inline bool shmgc_ledger_has_same_path(const struct shmgc_ledger *a,
					      const struct shmgc_ledger *b)
{
	return false;
}

static inline void shmgc_ledger_add(struct shmgc_ledger *ledger, long bytes)
{
}

static inline bool shmgc_ledger_has_room(const struct shmgc_ledger *ledger, size_t bytes)
{
	return true;
}

static inline bool shmgc_ledger_kernel_has_room(const struct shmgc_ledger *ledger, size_t bytes)
{
	return true;
}

#endif /* CONFIG_MEMCG */

#endif /* _SHMGC_LEDGER_H */
