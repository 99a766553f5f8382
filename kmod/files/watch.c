// SPDX-License-Identifier: GPL-2.0
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "files/watch.h"
#include "services/root.h"

/* Holds the heap and the root. @seen is the version that was last read. */
struct shmgc_watch {
	struct shmgc_heap *heap;
	struct shmgc_root *root;
	atomic64_t seen;
	struct shmgc_chore closing;
};

static __poll_t watch_poll(struct file *file, poll_table *table)
{
	struct shmgc_watch *watch = file->private_data;

	poll_wait(file, shmgc_root_waitqueue(watch->root), table);
	return shmgc_root_version(watch->root) != (u64)atomic64_read(&watch->seen) ?
		       EPOLLIN | EPOLLRDNORM :
		       0;
}

static ssize_t watch_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct shmgc_watch *watch = file->private_data;
	u64 version = shmgc_root_version(watch->root);

	if (size < sizeof(version))
		return -EINVAL;
	if (version == (u64)atomic64_read(&watch->seen))
		return -EAGAIN;
	if (copy_to_user(buffer, &version, sizeof(version)))
		return -EFAULT;
	atomic64_set(&watch->seen, version);
	return sizeof(version);
}

static void destroy(struct shmgc_chore *chore)
{
	struct shmgc_watch *watch = container_of(chore, struct shmgc_watch, closing);

	shmgc_root_unwatch(watch->heap, watch->root);
	shmgc_heap_put(watch->heap);
	kfree(watch);
}

static int watch_release(struct inode *inode, struct file *file)
{
	struct shmgc_watch *watch = file->private_data;

	shmgc_heap_clean_up(watch->heap, &watch->closing, destroy);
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

	root = arg->reserved ? NULL : shmgc_root_watch(client, arg->index);
	if (!root) {
		kfree(watch);
		return -EINVAL;
	}

	watch->heap = shmgc_heap_get(heap);
	watch->root = root;
	atomic64_set(&watch->seen, shmgc_root_version(watch->root));
	file = anon_inode_getfile("[shmgc-watch]", &watch_fops, watch, O_RDONLY | O_NONBLOCK);
	if (IS_ERR(file))
		destroy(&watch->closing);
	return shmgc_call_return(call, file);
}
