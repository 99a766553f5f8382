// SPDX-License-Identifier: GPL-2.0
#include <linux/nospec.h>
#include <linux/poll.h>

#include "core/names.h"
#include "services/root.h"

/**
 * struct shmgc_root - guarded by heap->lock
 * @name: its users are the link, the clients that have it open, and the watches
 * @entry: its place in the shared table; hostile
 * @watchers: watches
 * @wait: woken when its version has changed
 */
struct shmgc_root {
	struct shmgc_name name;
	struct shmgc_root_entry *entry;
	u32 watchers;
	wait_queue_head_t wait;
};

/* @view is the collector's view of the first @capacity entries of the shared table. */
struct root_table {
	struct shmgc_names names;
	struct shmgc_root_entry *view;
	u32 capacity;
};

static struct root_table *table_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_root_service);
}

/* A bitmap of the roots that the client has open. */
static unsigned long *open_roots(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_root_service);
}

/* The roots that have a name. Takes no lock. */
u32 shmgc_root_count(struct shmgc_heap *heap)
{
	return READ_ONCE(table_of(heap)->names.linked);
}

/* The root at @index if the client has it open, or NULL. */
static struct shmgc_root *find_locked(struct shmgc_client *client, u32 index)
{
	lockdep_assert_held(&client->heap->lock);

	if (index >= SHMGC_ROOTS_MAX ||
	    !test_bit(array_index_nospec(index, SHMGC_ROOTS_MAX), open_roots(client)))
		return NULL;
	return xa_load(&table_of(client->heap)->names.entries, index);
}

/* Lets the collector see entry @index. */
static int extend_table_locked(struct shmgc_heap *heap, u32 index)
{
	size_t size = (index + 1) * sizeof(struct shmgc_root_entry);
	struct root_table *table = table_of(heap);
	struct shmgc_root_entry *view;
	int err;

	if (index < table->capacity)
		return 0;
	view = shmgc_pages_map(&heap->pages, heap->layout.roots, size);
	if (IS_ERR(view))
		return PTR_ERR(view);

	err = shmgc_gate_enter(heap->gc);
	if (!err) {
		swap(table->view, view);
		table->capacity = min_t(u32, PAGE_ALIGN(size) / sizeof(*view), SHMGC_ROOTS_MAX);
		shmgc_gc_set_roots(heap->gc, table->view, table->capacity);
		shmgc_gate_leave(heap->gc);
	}
	shmgc_pages_unmap(view);
	return err;
}

static struct shmgc_root *create_locked(struct shmgc_heap *heap, const char *name)
{
	struct shmgc_root *root = shmgc_names_add(&table_of(heap)->names, name, sizeof(*root));
	int err;

	if (IS_ERR(root))
		return root;
	err = extend_table_locked(heap, root->name.index);
	if (err) {
		shmgc_names_remove(&table_of(heap)->names, &root->name);
		return ERR_PTR(err);
	}

	/* Unlike the collector's view, this address stays when the table grows. */
	root->entry = shmgc_pages_at(&heap->pages,
				     heap->layout.roots + root->name.index * sizeof(*root->entry));
	init_waitqueue_head(&root->wait);
	return root;
}

static void put_locked(struct shmgc_heap *heap, struct shmgc_root *root)
{
	lockdep_assert_held(&heap->lock);

	/* A watch outlasts its client's eviction, so it must not keep the reference. */
	if (--root->name.users > root->watchers)
		return;
	shmgc_gate_enter_nofail(heap->gc);
	WRITE_ONCE(root->entry->ref, 0);
	shmgc_gc_note_garbage(heap->gc);
	shmgc_gate_leave(heap->gc);
	if (root->name.users)
		return;

	WRITE_ONCE(root->entry->version, 0);
	shmgc_names_remove(&table_of(heap)->names, &root->name);
}

static struct shmgc_root *open_locked(struct shmgc_client *client, const struct shmgc_ioc_root *arg)
{
	struct shmgc_root *root;

	/* leave() closes the client's roots after it is gone, and would miss this one. */
	if (shmgc_mutator_is_gone(client->mutator))
		return ERR_PTR(-ENOTCONN);
	root = shmgc_names_open(&table_of(client->heap)->names, arg->name, arg->flags,
				!shmgc_mutator_is_read_only(client->mutator));
	return root ?: create_locked(client->heap, arg->name);
}

int shmgc_ioctl_root_open(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_root *arg = data;
	int err = shmgc_name_check_open(arg->name, arg->flags);
	struct shmgc_root *root;

	if (err)
		return err;

	mutex_lock(&client->heap->lock);
	root = open_locked(client, arg);
	if (!IS_ERR(root)) {
		root->name.users += !__test_and_set_bit(root->name.index, open_roots(client));
		arg->index = root->name.index;
	}
	mutex_unlock(&client->heap->lock);
	return PTR_ERR_OR_ZERO(root);
}

static void close_locked(struct shmgc_client *client, struct shmgc_root *root)
{
	__clear_bit(root->name.index, open_roots(client));
	put_locked(client->heap, root);
}

static void wake_locked(struct shmgc_client *client, struct shmgc_root *root)
{
	wake_up_interruptible_poll(&root->wait, EPOLLIN | EPOLLRDNORM);
}

static int with_open_root(struct shmgc_client *client, const struct shmgc_ioc_index *arg,
			  void (*act)(struct shmgc_client *client, struct shmgc_root *root))
{
	struct shmgc_root *root;

	mutex_lock(&client->heap->lock);
	root = arg->reserved ? NULL : find_locked(client, arg->index);
	if (root)
		act(client, root);
	mutex_unlock(&client->heap->lock);
	return root ? 0 : -EINVAL;
}

int shmgc_ioctl_root_close(struct shmgc_client *client, void *data)
{
	return with_open_root(client, data, close_locked);
}

int shmgc_ioctl_root_wake(struct shmgc_client *client, void *data)
{
	return with_open_root(client, data, wake_locked);
}

int shmgc_ioctl_root_unlink(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_root *arg = data;
	int err = arg->flags ? -EINVAL : shmgc_name_check(arg->name);
	struct shmgc_root *root;

	if (err)
		return err;

	mutex_lock(&heap->lock);
	root = shmgc_names_unlink(&table_of(heap)->names, arg->name);
	if (root)
		put_locked(heap, root);
	mutex_unlock(&heap->lock);
	return root ? 0 : -ENOENT;
}

int shmgc_ioctl_root_next(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_root *arg = data;
	struct shmgc_root *root;

	if (arg->flags)
		return -EINVAL;

	mutex_lock(&heap->lock);
	root = shmgc_names_next(&table_of(heap)->names, &arg->index, arg->name);
	mutex_unlock(&heap->lock);
	return root ? 0 : -ENOENT;
}

/* Lists the roots that have a name. The heap is at a standstill. */
void shmgc_root_capture(struct shmgc_heap *heap, struct shmgc_entries *entries)
{
	struct shmgc_root *root;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&table_of(heap)->names.entries, index, root) {
		struct shmgc_capture_entry entry = {
			.kind = SHMGC_ENTRY_ROOT,
			.ref = READ_ONCE(root->entry->ref),
			.number = shmgc_root_version(root),
		};

		if (root->name.linked)
			shmgc_entries_add(entries, entry, root->name.text);
	}
	mutex_unlock(&heap->lock);
}

/* Adds a watch to a root that the client has open, or returns NULL. The caller holds the heap. */
struct shmgc_root *shmgc_root_watch(struct shmgc_client *client, u32 index)
{
	struct shmgc_root *root;

	mutex_lock(&client->heap->lock);
	root = find_locked(client, index);
	if (root) {
		root->name.users++;
		/* Pairs with the publisher: it sees the watcher, or the watch sees its version. */
		smp_store_mb(root->entry->watchers, ++root->watchers);
	}
	mutex_unlock(&client->heap->lock);
	return root;
}

void shmgc_root_unwatch(struct shmgc_heap *heap, struct shmgc_root *root)
{
	mutex_lock(&heap->lock);
	WRITE_ONCE(root->entry->watchers, --root->watchers);
	put_locked(heap, root);
	mutex_unlock(&heap->lock);
}

u64 shmgc_root_version(const struct shmgc_root *root)
{
	/* Pairs with the publisher's increment, so that the reader finds the new reference. */
	return smp_load_acquire(&root->entry->version);
}

wait_queue_head_t *shmgc_root_waitqueue(struct shmgc_root *root)
{
	return &root->wait;
}

static void announce_locked(struct shmgc_root *root)
{
	atomic64_inc((atomic64_t *)&root->entry->version);
	wake_locked(NULL, root);
}

/* The slot's thread will not run again. If it was changing a root, it may have got halfway. */
void shmgc_root_finish(struct shmgc_client *client, struct shmgc_slot *slot)
{
	u32 publishing = READ_ONCE(slot->publishing);
	struct shmgc_root *root;

	if (!publishing || shmgc_mutator_is_read_only(client->mutator))
		return;

	mutex_lock(&client->heap->lock);
	root = find_locked(client, publishing - 1);
	if (root)
		announce_locked(root);
	mutex_unlock(&client->heap->lock);
}

static int init_heap(struct shmgc_heap *heap)
{
	shmgc_names_init(&table_of(heap)->names, &heap->account, SHMGC_ROOTS_MAX);
	return 0;
}

/* Every root has changed, and what clients wrote in the table may be damaged. */
static void announce_all(struct shmgc_heap *heap)
{
	struct shmgc_root *root;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&table_of(heap)->names.entries, index, root) {
		WRITE_ONCE(root->entry->watchers, root->watchers);
		announce_locked(root);
	}
	mutex_unlock(&heap->lock);
}

static void destroy_heap(struct shmgc_heap *heap)
{
	/* A cycle may still be using the view. */
	shmgc_gate_enter_nofail(heap->gc);
	shmgc_gc_set_roots(heap->gc, NULL, 0);
	shmgc_gate_leave(heap->gc);
	shmgc_pages_unmap(table_of(heap)->view);
	shmgc_names_destroy(&table_of(heap)->names);
}

static int clone_client(struct shmgc_client *clone, struct shmgc_client *parent)
{
	unsigned int index;

	mutex_lock(&parent->heap->lock);
	if (!shmgc_mutator_is_gone(clone->mutator)) {
		bitmap_copy(open_roots(clone), open_roots(parent), SHMGC_ROOTS_MAX);
		for_each_set_bit(index, open_roots(clone), SHMGC_ROOTS_MAX)
			find_locked(clone, index)->name.users++;
	}
	mutex_unlock(&parent->heap->lock);
	return 0;
}

static void leave(struct shmgc_client *client, bool evicted)
{
	unsigned int index;

	mutex_lock(&client->heap->lock);
	for_each_set_bit(index, open_roots(client), SHMGC_ROOTS_MAX)
		close_locked(client, find_locked(client, index));
	mutex_unlock(&client->heap->lock);
}

struct shmgc_service shmgc_root_service = {
	.heap_size = sizeof(struct root_table),
	.client_size = SHMGC_ROOTS_MAX / BITS_PER_BYTE,
	.init_heap = init_heap,
	.after_reset = announce_all,
	.destroy_heap = destroy_heap,
	.clone = clone_client,
	.leave = leave,
};
