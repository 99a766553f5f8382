// SPDX-License-Identifier: GPL-2.0
#include "services/channel.h"

static struct shmgc_names *names_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_channel_service);
}

/* Drops all messages. Nobody can send to the channel or receive from it. */
static void empty(struct shmgc_gc *gc, struct shmgc_channel *channel)
{
	struct shmgc_queued *message;

	do {
		mutex_lock(&channel->lock);
		message = shmgc_queue_pop_any(&channel->queue);
		mutex_unlock(&channel->lock);
		if (message)
			shmgc_hold_drop(gc, &message->hold);
	} while (message);
}

static void put_locked(struct shmgc_heap *heap, struct shmgc_channel *channel)
{
	if (--channel->name.users)
		return;
	empty(heap->gc, channel);
	shmgc_names_remove(names_of(heap), &channel->name);
}

void shmgc_channel_get(struct shmgc_heap *heap, struct shmgc_channel *channel)
{
	mutex_lock(&heap->lock);
	channel->name.users++;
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
	struct shmgc_channel *channel = shmgc_names_add(names_of(heap), name, sizeof(*channel));

	if (IS_ERR(channel))
		return channel;
	channel->capacity = capacity ?: SHMGC_CHANNEL_CAPACITY_DEFAULT;
	mutex_init(&channel->lock);
	shmgc_queue_init(&channel->queue);
	INIT_LIST_HEAD(&channel->openers);
	return channel;
}

/* A channel for shmgc_channel_put(), or an ERR_PTR(). */
struct shmgc_channel *shmgc_channel_open(struct shmgc_client *client,
					 const struct shmgc_channel_info *arg)
{
	int err = shmgc_name_check_open(arg->name, arg->flags);
	struct shmgc_heap *heap = client->heap;
	struct shmgc_channel *channel;

	if (err || arg->capacity > SHMGC_CHANNEL_CAPACITY_MAX)
		return ERR_PTR(err ?: -EINVAL);

	mutex_lock(&heap->lock);
	channel = shmgc_names_open(names_of(heap), arg->name, arg->flags,
				   !shmgc_mutator_is_read_only(client->mutator));
	channel = channel ?: create_locked(heap, arg->name, arg->capacity);
	if (!IS_ERR(channel))
		channel->name.users++;
	mutex_unlock(&heap->lock);
	return channel;
}

int shmgc_ioctl_channel_unlink(struct shmgc_heap *heap, void *data)
{
	struct shmgc_channel_info *arg = data;
	int err = arg->flags ? -EINVAL : shmgc_name_check(arg->name);
	struct shmgc_channel *channel;

	if (err)
		return err;

	mutex_lock(&heap->lock);
	channel = shmgc_names_unlink(names_of(heap), arg->name);
	if (channel)
		put_locked(heap, channel);
	mutex_unlock(&heap->lock);
	return channel ? 0 : -ENOENT;
}

int shmgc_ioctl_channel_next(struct shmgc_heap *heap, void *data)
{
	struct shmgc_channel_info *arg = data;
	struct shmgc_channel *channel;

	if (arg->flags)
		return -EINVAL;

	mutex_lock(&heap->lock);
	channel = shmgc_names_next(names_of(heap), &arg->index, arg->name);
	if (channel) {
		arg->capacity = channel->capacity;
		arg->messages = READ_ONCE(channel->queue.count);
	}
	mutex_unlock(&heap->lock);
	return channel ? 0 : -ENOENT;
}

/*
 * Lists the channels that have a name, and their messages. The gate keeps messages from being
 * sent or received meanwhile, so one that passes from channel to channel is not missed.
 */
void shmgc_channel_capture(struct shmgc_heap *heap, struct shmgc_entries *entries)
{
	struct shmgc_capture_entry entry = { .kind = SHMGC_ENTRY_CHANNEL };
	struct shmgc_channel *channel;
	unsigned long index;

	mutex_lock(&heap->lock);
	shmgc_gate_enter_nofail(heap->gc);
	xa_for_each(&names_of(heap)->entries, index, channel) {
		if (!channel->name.linked)
			continue;
		entry.number = channel->capacity;
		shmgc_entries_add(entries, entry, channel->name.text);
		mutex_lock(&channel->lock);
		shmgc_queue_capture(&channel->queue, entries);
		mutex_unlock(&channel->lock);
		cond_resched();
	}
	shmgc_gate_leave(heap->gc);
	mutex_unlock(&heap->lock);
}

static int init_heap(struct shmgc_heap *heap)
{
	shmgc_names_init(names_of(heap), &heap->account, SHMGC_CHANNELS_MAX);
	return 0;
}

/* The names stay. */
static void empty_all(struct shmgc_heap *heap)
{
	struct shmgc_channel *channel;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&names_of(heap)->entries, index, channel)
		empty(heap->gc, channel);
	mutex_unlock(&heap->lock);
}

static void destroy_heap(struct shmgc_heap *heap)
{
	empty_all(heap);
	shmgc_names_destroy(names_of(heap));
}

static void note_eviction_locked(struct shmgc_channel *channel, struct shmgc_client *client)
{
	struct shmgc_opener *opener;

	list_for_each_entry(opener, &channel->openers, link) {
		opener->evicted |= opener->client == client->id;
		cond_resched();
	}
}

/* The client's jobs go back, and its threads must not wait any longer. */
static void leave(struct shmgc_client *client, bool evicted)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_channel *channel;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&names_of(heap)->entries, index, channel) {
		mutex_lock(&channel->lock);
		shmgc_queue_return_jobs(&channel->queue, client);
		if (evicted)
			note_eviction_locked(channel, client);
		shmgc_queue_wake_all(&channel->queue);
		mutex_unlock(&channel->lock);
	}
	mutex_unlock(&heap->lock);
}

struct shmgc_service shmgc_channel_service = {
	.heap_size = sizeof(struct shmgc_names),
	.init_heap = init_heap,
	.before_reset = empty_all,
	.destroy_heap = destroy_heap,
	.leave = leave,
};
