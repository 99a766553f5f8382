// SPDX-License-Identifier: GPL-2.0
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "files/claim_file.h"
#include "services/lock.h"

static __poll_t claim_poll(struct file *file, poll_table *table)
{
	poll_wait(file, shmgc_claim_waitqueue(file->private_data), table);
	return shmgc_claim_id_if_ready(file->private_data) ? EPOLLIN | EPOLLRDNORM : 0;
}

static ssize_t claim_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	u64 id = shmgc_claim_id_if_ready(file->private_data);

	if (size < sizeof(id))
		return -EINVAL;
	if (!id)
		return -EAGAIN;
	return copy_to_user(buffer, &id, sizeof(id)) ? -EFAULT : sizeof(id);
}

static int claim_release(struct inode *inode, struct file *file)
{
	shmgc_claim_put(file->private_data);
	return 0;
}

static const struct file_operations claim_fops = {
	.owner = THIS_MODULE,
	.poll = claim_poll,
	.read = claim_read,
	.release = claim_release,
};

int shmgc_ioctl_claim_watch(struct shmgc_call *call)
{
	struct shmgc_ioc_id *arg = call->arg;
	struct shmgc_claim *claim = shmgc_claim_get(call->file->private_data, arg->id);
	struct file *file;

	if (IS_ERR(claim))
		return PTR_ERR(claim);
	file = anon_inode_getfile("[shmgc-claim]", &claim_fops, claim, O_RDONLY | O_NONBLOCK);
	if (IS_ERR(file))
		shmgc_claim_put(claim);
	return shmgc_call_return(call, file);
}
