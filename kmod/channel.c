// SPDX-License-Identifier: GPL-2.0
/* The names of channels, and their lives. */
#include "channel.h"

static size_t channel_bytes(const char *name)
{
	return sizeof(struct shmgc_channel) + strlen(name) + 1;
}

static struct shmgc_channel *find_locked(struct shmgc_heap *heap, const char *name)
{
	struct shmgc_channel *channel;
	unsigned long index;

	xa_for_each(&heap->channels, index, channel) {
		if (channel->linked && !strcmp(channel->name, name))
			return channel;
	}
	return NULL;
}

/* Needs gc.lock. */
void shmgc_channel_wake(struct shmgc_waiters *waiters)
{
	WRITE_ONCE(waiters->changes, waiters->changes + 1);
	wake_up_interruptible_poll(&waiters->wait, waiters->events);
}

/* Nobody can send to the channel or receive from it. */
static void empty(struct shmgc_gc *gc, struct shmgc_channel *channel)
{
	struct shmgc_letter *letter, *next;
	LIST_HEAD(messages);

	mutex_lock(&gc->lock);
	list_splice_init(&channel->messages, &messages);
	channel->by_tag = RB_ROOT;
	WRITE_ONCE(channel->count, 0);
	shmgc_channel_wake(&channel->senders);
	mutex_unlock(&gc->lock);

	list_for_each_entry_safe(letter, next, &messages, link)
		shmgc_hold_drop(gc, &letter->hold);
}

static void destroy(struct shmgc_heap *heap, struct shmgc_channel *channel)
{
	empty(&heap->gc, channel);
	xa_erase(&heap->channels, channel->index);
	shmgc_account_free(&heap->account, channel, channel_bytes(channel->name));
}

static void put_locked(struct shmgc_heap *heap, struct shmgc_channel *channel)
{
	if (!--channel->users)
		destroy(heap, channel);
}

void shmgc_channel_get(struct shmgc_heap *heap, struct shmgc_channel *channel)
{
	mutex_lock(&heap->lock);
	channel->users++;
	mutex_unlock(&heap->lock);
}

void shmgc_channel_put(struct shmgc_heap *heap, struct shmgc_channel *channel)
{
	mutex_lock(&heap->lock);
	put_locked(heap, channel);
	mutex_unlock(&heap->lock);
}

static struct shmgc_channel *create_locked(struct shmgc_heap *heap, const char *name, u32 capacity)
{
	struct shmgc_channel *channel = shmgc_account_alloc(&heap->account, channel_bytes(name));
	int err;

	if (IS_ERR(channel))
		return channel;
	err = xa_alloc(&heap->channels, &channel->index, channel,
		       XA_LIMIT(0, SHMGC_CHANNELS_MAX - 1), SHMGC_GFP);
	if (err) {
		shmgc_account_free(&heap->account, channel, channel_bytes(name));
		return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
	}

	channel->capacity = capacity ?: SHMGC_CHANNEL_CAPACITY_DEFAULT;
	channel->users = 1;
	channel->linked = true;
	INIT_LIST_HEAD(&channel->messages);
	init_waitqueue_head(&channel->senders.wait);
	init_waitqueue_head(&channel->receivers.wait);
	channel->senders.events = EPOLLOUT | EPOLLWRNORM;
	channel->receivers.events = EPOLLIN | EPOLLRDNORM;
	memcpy(channel->name, name, strlen(name));
	return channel;
}

static struct shmgc_channel *open_locked(struct shmgc_client *client,
					 const struct shmgc_channel_info *arg)
{
	struct shmgc_channel *channel = find_locked(client->heap, arg->name);

	if (channel)
		return arg->flags & SHMGC_OPEN_EXCLUSIVE ? ERR_PTR(-EEXIST) : channel;
	if (!(arg->flags & SHMGC_OPEN_CREATE))
		return ERR_PTR(-ENOENT);
	if (READ_ONCE(client->mutator.read_only))
		return ERR_PTR(-EROFS);
	return create_locked(client->heap, arg->name, arg->capacity);
}

int shmgc_ioctl_channel_open(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_channel_info *arg = call->arg;
	struct shmgc_heap *heap = client->heap;
	int err = shmgc_check_name(arg->name);
	struct shmgc_channel *channel;

	if (err)
		return err;
	if ((arg->flags & ~(SHMGC_OPEN_CREATE | SHMGC_OPEN_EXCLUSIVE)) ||
	    arg->flags == SHMGC_OPEN_EXCLUSIVE || arg->capacity > SHMGC_CHANNEL_CAPACITY_MAX)
		return -EINVAL;

	mutex_lock(&heap->lock);
	channel = open_locked(client, arg);
	if (!IS_ERR(channel))
		channel->users++;
	mutex_unlock(&heap->lock);
	if (IS_ERR(channel))
		return PTR_ERR(channel);
	return shmgc_call_return(call, shmgc_endpoint_file(heap, channel, SHMGC_ANY_TAG));
}

int shmgc_ioctl_channel_unlink(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_channel_info *arg = call->arg;
	int err = arg->flags ? -EINVAL : shmgc_check_name(arg->name);
	struct shmgc_channel *channel;

	if (err)
		return err;

	mutex_lock(&heap->lock);
	channel = find_locked(heap, arg->name);
	if (channel) {
		channel->linked = false;
		put_locked(heap, channel);
	}
	mutex_unlock(&heap->lock);
	return channel ? 0 : -ENOENT;
}

int shmgc_ioctl_channel_next(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_channel_info *arg = call->arg;
	struct shmgc_channel *channel;
	unsigned long index;

	if (arg->flags)
		return -EINVAL;

	mutex_lock(&heap->lock);
	xa_for_each_start(&heap->channels, index, channel, arg->index) {
		if (!channel->linked)
			continue;
		arg->index = index;
		arg->capacity = channel->capacity;
		arg->messages = READ_ONCE(channel->count);
		strscpy_pad(arg->name, channel->name, sizeof(arg->name));
		break;
	}
	mutex_unlock(&heap->lock);
	return channel ? 0 : -ENOENT;
}

/* A client has left, and its threads must not wait any longer. */
void shmgc_channel_wake_all(struct shmgc_heap *heap)
{
	struct shmgc_channel *channel;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&heap->channels, index, channel) {
		mutex_lock(&heap->gc.lock);
		shmgc_channel_wake(&channel->senders);
		shmgc_channel_wake(&channel->receivers);
		mutex_unlock(&heap->gc.lock);
	}
	mutex_unlock(&heap->lock);
}

/* For a reset, when no client is left. The names stay. */
void shmgc_channel_empty_all(struct shmgc_heap *heap)
{
	struct shmgc_channel *channel;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&heap->channels, index, channel)
		empty(&heap->gc, channel);
	mutex_unlock(&heap->lock);
}

void shmgc_channel_destroy_all(struct shmgc_heap *heap)
{
	struct shmgc_channel *channel;
	unsigned long index;

	xa_for_each(&heap->channels, index, channel)
		destroy(heap, channel);
	xa_destroy(&heap->channels);
}
