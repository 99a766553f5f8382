// SPDX-License-Identifier: GPL-2.0
#include "services/channel.h"

static struct shmgc_names *names_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_channel_service);
}

static void wake_locked(struct shmgc_waiters *waiters)
{
	WRITE_ONCE(waiters->changes, waiters->changes + 1);
	wake_up_interruptible_poll(&waiters->wait, waiters->events);
}

void shmgc_channel_wake_all_locked(struct shmgc_channel *channel)
{
	wake_locked(&channel->senders);
	wake_locked(&channel->receivers);
}

static s32 tag_of(const struct rb_node *node)
{
	return rb_entry(node, struct shmgc_channel_message, node)->status.tag;
}

/* Tags in the tree are not negative. */
static int compare_tag(const void *tag, const struct rb_node *node)
{
	return *(const s32 *)tag - tag_of(node);
}

/* A new message goes after those that have the same tag. */
static bool has_lower_tag(struct rb_node *node, const struct rb_node *other)
{
	return tag_of(node) < tag_of(other);
}

/* The oldest message with @tag, which may be SHMGC_ANY_TAG, or NULL. */
struct shmgc_channel_message *shmgc_channel_oldest_locked(struct shmgc_channel *channel, s32 tag)
{
	if (tag == SHMGC_ANY_TAG)
		return list_first_entry_or_null(&channel->messages, struct shmgc_channel_message,
						link);
	return rb_entry_safe(rb_find_first(&tag, &channel->by_tag, compare_tag),
			     struct shmgc_channel_message, node);
}

/* The channel has room. */
void shmgc_channel_push_locked(struct shmgc_channel *channel, struct shmgc_channel_message *message)
{
	list_add_tail(&message->link, &channel->messages);
	rb_add(&message->node, &channel->by_tag, has_lower_tag);
	WRITE_ONCE(channel->count, channel->count + 1);
	wake_locked(&channel->receivers);
}

void shmgc_channel_take_locked(struct shmgc_channel *channel, struct shmgc_channel_message *message)
{
	list_del(&message->link);
	rb_erase(&message->node, &channel->by_tag);
	WRITE_ONCE(channel->count, channel->count - 1);
	wake_locked(&channel->senders);
}

/* Drops all messages. Nobody can send to the channel or receive from it. */
static void empty(struct shmgc_gc *gc, struct shmgc_channel *channel)
{
	struct shmgc_channel_message *message, *next;
	LIST_HEAD(messages);

	mutex_lock(&channel->lock);
	list_splice_init(&channel->messages, &messages);
	channel->by_tag = RB_ROOT;
	WRITE_ONCE(channel->count, 0);
	wake_locked(&channel->senders);
	mutex_unlock(&channel->lock);

	list_for_each_entry_safe(message, next, &messages, link)
		shmgc_hold_drop(gc, &message->hold);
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
	INIT_LIST_HEAD(&channel->messages);
	init_waitqueue_head(&channel->senders.wait);
	init_waitqueue_head(&channel->receivers.wait);
	channel->senders.events = EPOLLOUT | EPOLLWRNORM;
	channel->receivers.events = EPOLLIN | EPOLLRDNORM;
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
		arg->messages = READ_ONCE(channel->count);
	}
	mutex_unlock(&heap->lock);
	return channel ? 0 : -ENOENT;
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

/* The client's threads must not wait any longer. */
static void leave(struct shmgc_client *client, bool evicted)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_channel *channel;
	unsigned long index;

	mutex_lock(&heap->lock);
	xa_for_each(&names_of(heap)->entries, index, channel) {
		mutex_lock(&channel->lock);
		shmgc_channel_wake_all_locked(channel);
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
