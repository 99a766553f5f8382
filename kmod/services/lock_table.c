// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "services/lock_table.h"

static size_t size_for(const char *name)
{
	return sizeof(struct shmgc_lock) + strlen(name) + 1;
}

/* A lock that is in no table, or an ERR_PTR(). */
struct shmgc_lock *shmgc_lock_alloc(struct shmgc_client *client, const char *name, u32 permits)
{
	struct shmgc_payer *payer;
	struct shmgc_lock *lock = shmgc_payer_alloc(client, size_for(name), &payer);

	if (IS_ERR(lock))
		return lock;
	lock->payer = payer;
	lock->permits = permits;
	memcpy(lock->name, name, strlen(name));
	return lock;
}

void shmgc_lock_free(struct shmgc_lock *lock)
{
	shmgc_payer_free(lock->payer, lock, size_for(lock->name));
}

void shmgc_lock_note_death(struct shmgc_lock *lock, bool read_only)
{
	u32 *deaths = read_only ? &lock->dead_readers : &lock->dead_writers;

	*deaths += *deaths < lock->permits;
}

/*
 * Whether a new holder is to be told of a death. Each death is reported once, except that a
 * read-only holder cannot mend what a writer left, and so leaves that report for the next writer.
 */
bool shmgc_lock_report_death(struct shmgc_lock *lock, bool read_only)
{
	if (lock->dead_writers && !read_only)
		lock->dead_writers--;
	else if (lock->dead_readers)
		lock->dead_readers--;
	else
		return lock->dead_writers;
	return true;
}

void shmgc_lock_table_init(struct shmgc_lock_table *table)
{
	INIT_LIST_HEAD(&table->left_by_writers);
	INIT_LIST_HEAD(&table->left_by_readers);
}

static void remove_lock(struct shmgc_lock_table *table, struct shmgc_lock *lock)
{
	rb_erase(&lock->node, &table->by_name);
	shmgc_lock_free(lock);
}

/* Readers' deaths go first, or a reader could hide that a writer left its work half done. */
static void forget_oldest(struct shmgc_lock_table *table)
{
	struct list_head *list = list_empty(&table->left_by_readers) ? &table->left_by_writers :
								       &table->left_by_readers;
	struct shmgc_lock *lock = list_first_entry(list, struct shmgc_lock, link);

	list_del(&lock->link);
	table->nr_abandoned--;
	remove_lock(table, lock);
}

/* No lock has claims. */
void shmgc_lock_table_destroy(struct shmgc_lock_table *table)
{
	while (table->nr_abandoned) {
		forget_oldest(table);
		cond_resched();
	}
}

static int compare_names(struct rb_node *node, const struct rb_node *other)
{
	return strcmp(rb_entry(node, struct shmgc_lock, node)->name,
		      rb_entry(other, struct shmgc_lock, node)->name);
}

/*
 * Counts a claim on the lock with the name of @spare, which is added if there is none and freed
 * otherwise. A lock that had no claims gets the permits of @spare.
 */
struct shmgc_lock *shmgc_lock_table_get(struct shmgc_lock_table *table, struct shmgc_lock *spare)
{
	struct rb_node *found = rb_find_add(&spare->node, &table->by_name, compare_names);
	struct shmgc_lock *lock = found ? rb_entry(found, struct shmgc_lock, node) : spare;

	if (found && !lock->claims) {
		list_del(&lock->link);
		table->nr_abandoned--;
		lock->permits = spare->permits;
	}
	if (found)
		shmgc_lock_free(spare);
	lock->claims++;
	return lock;
}

void shmgc_lock_table_put(struct shmgc_lock_table *table, struct shmgc_lock *lock)
{
	if (--lock->claims)
		return;
	if (!lock->dead_writers && !lock->dead_readers) {
		remove_lock(table, lock);
		return;
	}
	list_add_tail(&lock->link,
		      lock->dead_writers ? &table->left_by_writers : &table->left_by_readers);
	if (++table->nr_abandoned > SHMGC_ABANDONED_LOCKS_MAX)
		forget_oldest(table);
}
