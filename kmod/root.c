// SPDX-License-Identifier: GPL-2.0
#include <linux/poll.h>

#include "root.h"

static size_t root_bytes(const char *name)
{
	return sizeof(struct shmgc_root) + strlen(name) + 1;
}

static struct shmgc_root *find_name_locked(struct shmgc_heap *heap, const char *name)
{
	struct shmgc_root *root;
	unsigned long index;

	xa_for_each(&heap->roots, index, root) {
		if (root->linked && !strcmp(root->name, name))
			return root;
	}
	return NULL;
}

/* The root at @index if the client has it open, or NULL. */
struct shmgc_root *shmgc_root_find_locked(struct shmgc_client *client, u32 index)
{
	lockdep_assert_held(&client->heap->lock);

	if (index >= SHMGC_ROOTS_MAX ||
	    !test_bit(array_index_nospec(index, SHMGC_ROOTS_MAX), client->open_roots))
		return NULL;
	return xa_load(&client->heap->roots, index);
}

/* Lets the collector see entry @index. */
static int extend_table_locked(struct shmgc_heap *heap, u32 index)
{
	size_t size = (index + 1) * sizeof(struct shmgc_root_entry);
	struct shmgc_gc *gc = &heap->gc;
	struct shmgc_root_entry *view;
	int err;

	if (index < gc->nr_roots)
		return 0;
	view = shmgc_pages_map(&heap->pages, heap->layout.roots, size);
	if (IS_ERR(view))
		return PTR_ERR(view);

	err = shmgc_gate_enter(gc);
	if (!err) {
		swap(gc->roots, view);
		gc->nr_roots = min_t(u32, PAGE_ALIGN(size) / sizeof(*view), SHMGC_ROOTS_MAX);
		shmgc_gate_leave(gc);
	}
	shmgc_pages_unmap(view);
	return err;
}

static struct shmgc_root *create_locked(struct shmgc_heap *heap, const char *name)
{
	struct shmgc_root *root = shmgc_account_alloc(&heap->account, root_bytes(name));
	int err;

	if (IS_ERR(root))
		return root;
	err = xa_alloc(&heap->roots, &root->index, root, XA_LIMIT(0, SHMGC_ROOTS_MAX - 1),
		       SHMGC_GFP);
	if (err)
		goto free;
	err = extend_table_locked(heap, root->index);
	if (err)
		goto erase;

	/* Unlike the collector's view, this address stays when the table grows. */
	root->entry = shmgc_pages_at(&heap->pages,
				     heap->layout.roots + root->index * sizeof(*root->entry));
	root->users = 1;
	root->linked = true;
	init_waitqueue_head(&root->wait);
	memcpy(root->name, name, strlen(name));
	WRITE_ONCE(heap->nr_roots, heap->nr_roots + 1);
	return root;

erase:
	xa_erase(&heap->roots, root->index);
free:
	shmgc_account_free(&heap->account, root, root_bytes(name));
	return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
}

void shmgc_root_put_locked(struct shmgc_heap *heap, struct shmgc_root *root)
{
	lockdep_assert_held(&heap->lock);

	/* A watch outlasts its client's eviction, so it must not keep the reference. */
	if (--root->users > root->watchers)
		return;
	shmgc_gate_enter_nofail(&heap->gc);
	WRITE_ONCE(root->entry->ref, 0);
	shmgc_pace_untidy(&heap->gc);
	shmgc_gate_leave(&heap->gc);
	if (root->users)
		return;

	WRITE_ONCE(root->entry->version, 0);
	xa_erase(&heap->roots, root->index);
	shmgc_account_free(&heap->account, root, root_bytes(root->name));
}

static struct shmgc_root *open_locked(struct shmgc_client *client, const struct shmgc_ioc_root *arg)
{
	struct shmgc_root *root = find_name_locked(client->heap, arg->name);

	/* Its roots are closed after this is set. */
	if (READ_ONCE(client->mutator.gone))
		return ERR_PTR(-ENOTCONN);
	if (root)
		return arg->flags & SHMGC_OPEN_EXCLUSIVE ? ERR_PTR(-EEXIST) : root;
	if (!(arg->flags & SHMGC_OPEN_CREATE))
		return ERR_PTR(-ENOENT);
	if (READ_ONCE(client->mutator.read_only))
		return ERR_PTR(-EROFS);
	return create_locked(client->heap, arg->name);
}

int shmgc_ioctl_root_open(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_root *arg = call->arg;
	int err = shmgc_check_name(arg->name);
	struct shmgc_root *root;

	if (err)
		return err;
	if ((arg->flags & ~(SHMGC_OPEN_CREATE | SHMGC_OPEN_EXCLUSIVE)) ||
	    arg->flags == SHMGC_OPEN_EXCLUSIVE)
		return -EINVAL;

	mutex_lock(&client->heap->lock);
	root = open_locked(client, arg);
	if (!IS_ERR(root)) {
		root->users += !__test_and_set_bit(root->index, client->open_roots);
		arg->index = root->index;
	}
	mutex_unlock(&client->heap->lock);
	return PTR_ERR_OR_ZERO(root);
}

static void close_locked(struct shmgc_client *client, struct shmgc_root *root)
{
	__clear_bit(root->index, client->open_roots);
	shmgc_root_put_locked(client->heap, root);
}

static void wake_locked(struct shmgc_client *client, struct shmgc_root *root)
{
	wake_up_interruptible_poll(&root->wait, EPOLLIN | EPOLLRDNORM);
}

static int with_open_root(struct shmgc_call *call,
			  void (*act)(struct shmgc_client *client, struct shmgc_root *root))
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_index *arg = call->arg;
	struct shmgc_root *root;

	mutex_lock(&client->heap->lock);
	root = arg->reserved ? NULL : shmgc_root_find_locked(client, arg->index);
	if (root)
		act(client, root);
	mutex_unlock(&client->heap->lock);
	return root ? 0 : -EINVAL;
}

int shmgc_ioctl_root_close(struct shmgc_call *call)
{
	return with_open_root(call, close_locked);
}

int shmgc_ioctl_root_wake(struct shmgc_call *call)
{
	return with_open_root(call, wake_locked);
}

int shmgc_ioctl_root_unlink(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_root *arg = call->arg;
	int err = arg->flags ? -EINVAL : shmgc_check_name(arg->name);
	struct shmgc_root *root;

	if (err)
		return err;

	mutex_lock(&heap->lock);
	root = find_name_locked(heap, arg->name);
	if (root) {
		root->linked = false;
		WRITE_ONCE(heap->nr_roots, heap->nr_roots - 1);
		shmgc_root_put_locked(heap, root);
	}
	mutex_unlock(&heap->lock);
	return root ? 0 : -ENOENT;
}

int shmgc_ioctl_root_next(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_root *arg = call->arg;
	struct shmgc_root *root;
	unsigned long index;

	if (arg->flags)
		return -EINVAL;

	mutex_lock(&heap->lock);
	xa_for_each_start(&heap->roots, index, root, arg->index) {
		if (root->linked) {
			arg->index = index;
			strscpy_pad(arg->name, root->name, sizeof(arg->name));
			break;
		}
	}
	mutex_unlock(&heap->lock);
	return root ? 0 : -ENOENT;
}

void shmgc_root_clone_all(struct shmgc_client *clone, struct shmgc_client *parent)
{
	unsigned int index;

	mutex_lock(&parent->heap->lock);
	bitmap_copy(clone->open_roots, parent->open_roots, SHMGC_ROOTS_MAX);
	for_each_set_bit(index, clone->open_roots, SHMGC_ROOTS_MAX)
		shmgc_root_find_locked(clone, index)->users++;
	mutex_unlock(&parent->heap->lock);
}

void shmgc_root_close_all(struct shmgc_client *client)
{
	unsigned int index;

	mutex_lock(&client->heap->lock);
	for_each_set_bit(index, client->open_roots, SHMGC_ROOTS_MAX)
		close_locked(client, shmgc_root_find_locked(client, index));
	mutex_unlock(&client->heap->lock);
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

	if (!publishing || READ_ONCE(client->mutator.read_only))
		return;

	mutex_lock(&client->heap->lock);
	root = shmgc_root_find_locked(client, publishing - 1);
	if (root)
		announce_locked(root);
	mutex_unlock(&client->heap->lock);
}

/* After a reset: every root has changed, and what clients wrote in the table may be damaged. */
void shmgc_root_announce_all(struct shmgc_heap *heap)
{
	struct shmgc_root *root;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&heap->roots, index, root) {
		WRITE_ONCE(root->entry->watchers, root->watchers);
		announce_locked(root);
	}
	mutex_unlock(&heap->lock);
}

void shmgc_root_destroy_all(struct shmgc_heap *heap)
{
	struct shmgc_root *root;
	unsigned long index;

	xa_for_each(&heap->roots, index, root)
		shmgc_account_free(&heap->account, root, root_bytes(root->name));
	xa_destroy(&heap->roots);
	shmgc_pages_unmap(heap->gc.roots);
}
