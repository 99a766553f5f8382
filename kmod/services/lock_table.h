/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A heap's locks by name, and what each has to tell its next holders. A lock is in the table only
 * while it has claims or is abandoned: nobody uses it, but a holder's death has not been reported.
 * The caller serializes all access to a table.
 */
#ifndef _SHMGC_LOCK_TABLE_H
#define _SHMGC_LOCK_TABLE_H

#include <linux/rbtree.h>

#include "services/hold.h"

/**
 * struct shmgc_lock - a lock, or a semaphore
 * @node: in the table
 * @link: in one of the table's lists while it is abandoned
 * @payer: of the client whose claim made it; held
 * @claims: how many it has, in any state
 * @permits: how many of them can hold it at once
 * @given: permits that are held or on offer
 * @queue: the claims that wait, by id. It is empty unless all permits are given.
 * @dead_writers: deaths of holders that are still to be reported
 * @dead_readers: the same for read-only holders
 * @name: its name
 */
struct shmgc_lock {
	struct rb_node node;
	struct list_head link;
	struct shmgc_payer *payer;
	unsigned long claims;
	u32 permits;
	u32 given;
	struct rb_root queue;
	u32 dead_writers;
	u32 dead_readers;
	char name[];
};

/**
 * struct shmgc_lock_table - zeroed, and then set up by shmgc_lock_table_init()
 * @by_name: struct shmgc_lock
 * @left_by_writers: the abandoned ones that have a writer's death to report, oldest first
 * @left_by_readers: the other abandoned ones, likewise
 * @nr_abandoned: how many are in both lists
 */
struct shmgc_lock_table {
	struct rb_root by_name;
	struct list_head left_by_writers;
	struct list_head left_by_readers;
	u32 nr_abandoned;
};

struct shmgc_lock *shmgc_lock_alloc(struct shmgc_client *client, const char *name, u32 permits);
void shmgc_lock_free(struct shmgc_lock *lock);
void shmgc_lock_note_death(struct shmgc_lock *lock, bool read_only);
bool shmgc_lock_report_death(struct shmgc_lock *lock, bool read_only);

void shmgc_lock_table_init(struct shmgc_lock_table *table);
void shmgc_lock_table_destroy(struct shmgc_lock_table *table);
struct shmgc_lock *shmgc_lock_table_get(struct shmgc_lock_table *table, struct shmgc_lock *spare);
void shmgc_lock_table_put(struct shmgc_lock_table *table, struct shmgc_lock *lock);

#endif /* _SHMGC_LOCK_TABLE_H */
