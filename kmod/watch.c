// SPDX-License-Identifier: GPL-2.0
/* A descriptor that becomes readable when a root changes. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "root.h"

/* Holds the heap and the root. @seen is the version that was last read. */
struct shmgc_watch {
	struct shmgc_heap *heap;
	struct shmgc_root *root;
	atomic64_t seen;
};

static u64 version_of(const struct shmgc_watch *watch)
{
	/* Pairs with the publisher's increment, so that the reader finds the new reference. */
	return smp_load_acquire(&watch->root->entry->version);
}

static __poll_t watch_poll(struct file *file, poll_table *table)
{
	struct shmgc_watch *watch = file->private_data;

	poll_wait(file, &watch->root->wait, table);
	return version_of(watch) != (u64)atomic64_read(&watch->seen) ? EPOLLIN | EPOLLRDNORM : 0;
}

static ssize_t watch_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct shmgc_watch *watch = file->private_data;
	u64 version = version_of(watch);

	if (size < sizeof(version))
		return -EINVAL;
	if (version == (u64)atomic64_read(&watch->seen))
		return -EAGAIN;
	if (copy_to_user(buffer, &version, sizeof(version)))
		return -EFAULT;
	atomic64_set(&watch->seen, version);
	return sizeof(version);
}

static void destroy(struct shmgc_watch *watch)
{
	struct shmgc_heap *heap = watch->heap;

	mutex_lock(&heap->lock);
	WRITE_ONCE(watch->root->entry->watchers, --watch->root->watchers);
	shmgc_root_put_locked(heap, watch->root);
	mutex_unlock(&heap->lock);
	shmgc_heap_put(heap);
	kfree(watch);
}

static int watch_release(struct inode *inode, struct file *file)
{
	destroy(file->private_data);
	return 0;
}

static const struct file_operations watch_fops = {
	.owner = THIS_MODULE,
	.poll = watch_poll,
	.read = watch_read,
	.release = watch_release,
};

int shmgc_ioctl_root_watch(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_index *arg = call->arg;
	struct shmgc_heap *heap = client->heap;
	struct shmgc_watch *watch;
	struct shmgc_root *root;
	struct file *file;

	watch = kzalloc(sizeof(*watch), SHMGC_GFP);
	if (!watch)
		return -ENOMEM;

	mutex_lock(&heap->lock);
	root = arg->reserved ? NULL : shmgc_root_find_locked(client, arg->index);
	if (root) {
		root->users++;
		/* Pairs with the publisher: it sees the watcher, or its version is seen here. */
		smp_store_mb(root->entry->watchers, ++root->watchers);
	}
	mutex_unlock(&heap->lock);
	if (!root) {
		kfree(watch);
		return -EINVAL;
	}

	watch->heap = shmgc_heap_get(heap);
	watch->root = root;
	atomic64_set(&watch->seen, version_of(watch));
	file = anon_inode_getfile("[shmgc-watch]", &watch_fops, watch, O_RDONLY | O_NONBLOCK);
	if (IS_ERR(file))
		destroy(watch);
	return shmgc_call_return(call, file);
}
