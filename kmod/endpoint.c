// SPDX-License-Identifier: GPL-2.0
/* An open channel: sending, receiving, polling and cancelling. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/time_namespace.h>

#include "channel.h"

/**
 * struct shmgc_endpoint - an open channel; gc.lock guards what changes
 * @heap: held
 * @channel: held
 * @poll_tag: the messages that make it readable
 * @cancelled: calls fail
 * @cancels: how often that was set, for a waiter that wakes after it is cleared
 */
struct shmgc_endpoint {
	struct shmgc_heap *heap;
	struct shmgc_channel *channel;
	s32 poll_tag;
	bool cancelled;
	unsigned long cancels;
};

/* A send or a receive. @letter is the message while it is outside the queue. */
struct transfer {
	struct shmgc_client *client;
	struct shmgc_endpoint *endpoint;
	struct shmgc_ioc_message *arg;
	struct shmgc_letter *letter;
};

static s32 tag_of(const struct rb_node *node)
{
	return rb_entry(node, struct shmgc_letter, node)->status.tag;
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

/* Needs gc.lock. */
static struct shmgc_letter *oldest(struct shmgc_channel *channel, s32 tag)
{
	if (tag == SHMGC_ANY_TAG)
		return list_first_entry_or_null(&channel->messages, struct shmgc_letter, link);
	return rb_entry_safe(rb_find_first(&tag, &channel->by_tag, compare_tag),
			     struct shmgc_letter, node);
}

static __poll_t endpoint_poll(struct file *file, poll_table *table)
{
	struct shmgc_endpoint *endpoint = file->private_data;
	struct shmgc_channel *channel = endpoint->channel;
	__poll_t events = 0;

	poll_wait(file, &channel->receivers.wait, table);
	poll_wait(file, &channel->senders.wait, table);

	mutex_lock(&endpoint->heap->gc.lock);
	if (endpoint->cancelled || oldest(channel, endpoint->poll_tag))
		events |= channel->receivers.events;
	if (endpoint->cancelled || channel->count < channel->capacity)
		events |= channel->senders.events;
	mutex_unlock(&endpoint->heap->gc.lock);
	return events;
}

static int endpoint_release(struct inode *inode, struct file *file)
{
	struct shmgc_endpoint *endpoint = file->private_data;

	shmgc_channel_put(endpoint->heap, endpoint->channel);
	shmgc_heap_put(endpoint->heap);
	kfree(endpoint);
	return 0;
}

static const struct file_operations endpoint_fops = {
	.owner = THIS_MODULE,
	.poll = endpoint_poll,
	.release = endpoint_release,
};

/* Takes over a use of the channel, on failure too. */
struct file *shmgc_endpoint_file(struct shmgc_heap *heap, struct shmgc_channel *channel, s32 tag)
{
	struct shmgc_endpoint *endpoint = kzalloc(sizeof(*endpoint), SHMGC_GFP);
	struct file *file = ERR_PTR(-ENOMEM);

	if (endpoint)
		file = anon_inode_getfile("[shmgc-channel]", &endpoint_fops, endpoint, O_RDWR);
	if (IS_ERR(file)) {
		kfree(endpoint);
		shmgc_channel_put(heap, channel);
		return file;
	}
	endpoint->heap = shmgc_heap_get(heap);
	endpoint->channel = channel;
	endpoint->poll_tag = tag;
	return file;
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

static void adjust(struct shmgc_endpoint *endpoint, const struct shmgc_ioc_endpoint *arg)
{
	mutex_lock(&endpoint->heap->gc.lock);
	if (arg->action == SHMGC_ENDPOINT_POLL_TAG)
		WRITE_ONCE(endpoint->poll_tag, arg->tag);
	else
		endpoint->cancelled = arg->action == SHMGC_ENDPOINT_CANCEL;
	if (endpoint->cancelled)
		WRITE_ONCE(endpoint->cancels, endpoint->cancels + 1);
	shmgc_channel_wake(&endpoint->channel->senders);
	shmgc_channel_wake(&endpoint->channel->receivers);
	mutex_unlock(&endpoint->heap->gc.lock);
}

static struct file *copy(struct shmgc_endpoint *endpoint)
{
	shmgc_channel_get(endpoint->heap, endpoint->channel);
	return shmgc_endpoint_file(endpoint->heap, endpoint->channel,
				   READ_ONCE(endpoint->poll_tag));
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
		err = shmgc_call_return(call, copy(file->private_data));
	else
		adjust(file->private_data, arg);
	fput(file);
	return err;
}

/* Needs the gate. The header is hostile, but only a number is made of it. */
static u64 payload_bytes(struct shmgc_gc *gc, u64 ref)
{
	u64 header = shmgc_is_pointer(ref) ? shmgc_object_header(gc, ref) : 0;
	const struct shmgc_layout *layout = shmgc_layout_of(gc, header);

	return layout ? layout->size + (header >> SHMGC_LENGTH_SHIFT) * layout->element_size : 0;
}

/* Needs the gate, as does try_receive(). Both give -EWOULDBLOCK if they have to wait. */
static int try_send(struct transfer *transfer)
{
	struct shmgc_channel *channel = transfer->endpoint->channel;
	struct shmgc_letter *letter = transfer->letter;
	struct shmgc_client *client = transfer->client;
	struct shmgc_anchor *anchor = &letter->hold.anchor;
	struct shmgc_gc *gc = &client->heap->gc;
	int err;

	err = shmgc_mutator_read_handle(gc, &client->mutator, transfer->arg->handle, &anchor->ref);
	if (err)
		return err;
	if (channel->count == channel->capacity)
		return -EWOULDBLOCK;

	letter->status.source = client->id;
	letter->status.bytes = payload_bytes(gc, anchor->ref);
	letter->status.tag = transfer->arg->tag;
	shmgc_anchor_add(gc, anchor);
	list_add_tail(&letter->link, &channel->messages);
	rb_add(&letter->node, &channel->by_tag, has_lower_tag);
	WRITE_ONCE(channel->count, channel->count + 1);
	transfer->letter = NULL;
	shmgc_channel_wake(&channel->receivers);
	return 0;
}

static int try_receive(struct transfer *transfer)
{
	struct shmgc_channel *channel = transfer->endpoint->channel;
	struct shmgc_letter *letter = oldest(channel, transfer->arg->tag);
	struct shmgc_mutator *mutator = &transfer->client->mutator;
	struct shmgc_gc *gc = &transfer->client->heap->gc;
	int err;

	if (!letter)
		return transfer->arg->handle < mutator->handles.count ? -EWOULDBLOCK : -EINVAL;
	err = shmgc_mutator_fill_handle(gc, mutator, transfer->arg->handle,
					letter->hold.anchor.ref);
	if (err)
		return err;

	shmgc_anchor_remove(gc, &letter->hold.anchor);
	list_del(&letter->link);
	rb_erase(&letter->node, &channel->by_tag);
	WRITE_ONCE(channel->count, channel->count - 1);
	transfer->letter = letter;
	transfer->arg->status = letter->status;
	shmgc_channel_wake(&channel->senders);
	return 0;
}

/* Deadlines are on the clock of the caller's time namespace. */
static ktime_t time_until(u64 deadline)
{
	struct timespec64 now;

	if (deadline >= KTIME_MAX)
		return KTIME_MAX;
	ktime_get_ts64(&now);
	timens_add_monotonic(&now);
	return ktime_sub(deadline, timespec64_to_ktime(now));
}

static int wait_for_change(struct shmgc_waiters *waiters, unsigned long seen, u64 deadline)
{
	ktime_t left = time_until(deadline);

	if (left <= 0)
		return -ETIMEDOUT;
	wait_event_interruptible_hrtimeout(waiters->wait, READ_ONCE(waiters->changes) != seen,
					   left);
	/* Even after a change: a task that is about to stop should leave the message to others. */
	return signal_pending(current) ? -ERESTARTNOHAND : 0;
}

static int persist(struct transfer *transfer, int (*attempt)(struct transfer *transfer),
		   struct shmgc_waiters *waiters)
{
	struct shmgc_endpoint *endpoint = transfer->endpoint;
	unsigned long cancels = READ_ONCE(endpoint->cancels), seen;
	struct shmgc_gc *gc = &endpoint->heap->gc;
	int err;

	do {
		err = shmgc_gate_enter(gc);
		if (err)
			return err;
		seen = waiters->changes;
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (READ_ONCE(transfer->client->mutator.gone))
			err = -ENOTCONN;
		else if (endpoint->cancelled || endpoint->cancels != cancels)
			err = -ECANCELED;
		else
			err = attempt(transfer);
		shmgc_gate_leave(gc);
		if (err != -EWOULDBLOCK)
			return err;

		err = wait_for_change(waiters, seen, transfer->arg->deadline);
	} while (!err);
	return err;
}

static int send(struct transfer *transfer)
{
	struct shmgc_letter *letter = shmgc_hold_alloc(transfer->client, sizeof(*letter),
						       SHMGC_HELD_MESSAGE);

	if (IS_ERR(letter))
		return PTR_ERR(letter);
	transfer->letter = letter;
	return persist(transfer, try_send, &transfer->endpoint->channel->senders);
}

static int receive(struct transfer *transfer)
{
	return persist(transfer, try_receive, &transfer->endpoint->channel->receivers);
}

static int run(struct shmgc_call *call, int (*direction)(struct transfer *transfer), s32 least_tag)
{
	struct transfer transfer = { .client = call->file->private_data, .arg = call->arg };
	struct file *file;
	int err;

	if (transfer.arg->tag < least_tag || transfer.arg->reserved)
		return -EINVAL;
	file = get_file_of(transfer.client, transfer.arg->endpoint);
	if (!file)
		return -EBADF;

	transfer.endpoint = file->private_data;
	err = direction(&transfer);
	if (transfer.letter)
		shmgc_hold_free(&transfer.letter->hold);
	fput(file);
	return err;
}

int shmgc_ioctl_send(struct shmgc_call *call)
{
	return run(call, send, 0);
}

int shmgc_ioctl_receive(struct shmgc_call *call)
{
	struct shmgc_ioc_message *arg = call->arg;
	int err = run(call, receive, SHMGC_ANY_TAG);

	if (err) {
		arg->status = (struct shmgc_status){
			.tag = SHMGC_ANY_TAG,
			.error = err == -ERESTARTNOHAND ? EINTR : -err,
			.cancelled = err == -ECANCELED,
		};
	}
	return err;
}
