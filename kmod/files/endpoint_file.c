// SPDX-License-Identifier: GPL-2.0
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>

#include "files/endpoint_file.h"
#include "services/endpoint.h"

static __poll_t endpoint_poll(struct file *file, poll_table *table)
{
	struct shmgc_endpoint *endpoint = file->private_data;

	poll_wait(file, &endpoint->channel->queue.receivers.wait, table);
	poll_wait(file, &endpoint->channel->queue.senders.wait, table);
	return shmgc_endpoint_events(endpoint);
}

static int endpoint_release(struct inode *inode, struct file *file)
{
	shmgc_endpoint_destroy(file->private_data);
	return 0;
}

static const struct file_operations endpoint_fops = {
	.owner = THIS_MODULE,
	.poll = endpoint_poll,
	.release = endpoint_release,
};

/* Takes over @endpoint, which may be an ERR_PTR(). */
static int return_endpoint(struct shmgc_call *call, struct shmgc_endpoint *endpoint)
{
	struct file *file;

	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);
	file = anon_inode_getfile("[shmgc-channel]", &endpoint_fops, endpoint, O_RDWR);
	if (IS_ERR(file))
		shmgc_endpoint_destroy(endpoint);
	return shmgc_call_return(call, file);
}

int shmgc_ioctl_channel_open(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_channel *channel = shmgc_channel_open(client, call->arg);

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	return return_endpoint(call, shmgc_endpoint_create(client, channel, SHMGC_ANY_TAG));
}

/* The file of an endpoint of the client's heap, for fput(), or NULL. */
static struct file *get_file_of(struct shmgc_client *client, int fd)
{
	struct file *file = fget(fd);

	if (!file)
		return NULL;
	if (file->f_op == &endpoint_fops &&
	    ((struct shmgc_endpoint *)file->private_data)->heap == client->heap)
		return file;
	fput(file);
	return NULL;
}

int shmgc_ioctl_endpoint(struct shmgc_call *call)
{
	struct shmgc_ioc_endpoint *arg = call->arg;
	struct file *file;
	int err = 0;

	if (arg->action < SHMGC_ENDPOINT_CANCEL || arg->action > SHMGC_ENDPOINT_COPY ||
	    arg->tag < SHMGC_ANY_TAG || arg->reserved)
		return -EINVAL;
	file = get_file_of(call->file->private_data, arg->endpoint);
	if (!file)
		return -EBADF;

	if (arg->action == SHMGC_ENDPOINT_COPY)
		err = return_endpoint(call, shmgc_endpoint_copy(file->private_data,
								call->file->private_data));
	else
		shmgc_endpoint_adjust(file->private_data, arg);
	fput(file);
	return err;
}

static int transfer(struct shmgc_call *call, enum shmgc_transfer_kind kind)
{
	bool sending = kind != SHMGC_TRANSFER_RECEIVE && kind != SHMGC_TRANSFER_TAKE;
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_message *arg = call->arg;
	struct file *file;
	int err;

	if (arg->tag < (sending ? 0 : SHMGC_ANY_TAG) || arg->reserved ||
	    (arg->receipt && kind != SHMGC_TRANSFER_TAKE) ||
	    (arg->sequence && kind == SHMGC_TRANSFER_SEND))
		return -EINVAL;
	file = get_file_of(client, arg->endpoint);
	if (!file)
		return -EBADF;

	if (sending)
		err = shmgc_endpoint_send(file->private_data, client, arg, kind);
	else
		err = shmgc_endpoint_receive(file->private_data, client, arg, kind);
	fput(file);
	return err;
}

int shmgc_ioctl_send(struct shmgc_call *call)
{
	return transfer(call, SHMGC_TRANSFER_SEND);
}

int shmgc_ioctl_unreceive(struct shmgc_call *call)
{
	return transfer(call, SHMGC_TRANSFER_UNRECEIVE);
}

int shmgc_ioctl_requeue(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;

	if (shmgc_mutator_is_read_only(client->mutator))
		return -EROFS;
	return transfer(call, SHMGC_TRANSFER_REQUEUE);
}

static int receive(struct shmgc_call *call, enum shmgc_transfer_kind kind)
{
	struct shmgc_ioc_message *arg = call->arg;
	int err = transfer(call, kind);

	if (err) {
		arg->status = (struct shmgc_status){
			.tag = SHMGC_ANY_TAG,
			.error = err == -ERESTARTNOHAND ? EINTR : -err,
			.cancelled = err == -ECANCELED,
		};
		arg->receipt = 0;
		arg->sequence = 0;
	}
	return err;
}

int shmgc_ioctl_receive(struct shmgc_call *call)
{
	return receive(call, SHMGC_TRANSFER_RECEIVE);
}

int shmgc_ioctl_take(struct shmgc_call *call)
{
	return receive(call, SHMGC_TRANSFER_TAKE);
}

int shmgc_ioctl_settle(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_settle *arg = call->arg;
	struct file *file;
	int err;

	if (arg->action < SHMGC_SETTLE_ACKNOWLEDGE || arg->action > SHMGC_SETTLE_UNDO)
		return -EINVAL;
	file = get_file_of(client, arg->endpoint);
	if (!file)
		return -EBADF;
	err = shmgc_endpoint_settle(file->private_data, client, arg);
	fput(file);
	return err;
}

int shmgc_ioctl_length(struct shmgc_call *call)
{
	struct shmgc_ioc_length *arg = call->arg;
	struct file *file;

	if (arg->reserved)
		return -EINVAL;
	file = get_file_of(call->file->private_data, arg->endpoint);
	if (!file)
		return -EBADF;
	shmgc_endpoint_measure(file->private_data, arg);
	fput(file);
	return 0;
}
