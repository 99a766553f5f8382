// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "services/endpoint.h"

/* A send or a receive. @message is set while the message is outside the channel. */
struct transfer {
	struct shmgc_client *client;
	struct shmgc_endpoint *endpoint;
	struct shmgc_ioc_message *arg;
	enum shmgc_transfer_kind kind;
	struct shmgc_queued *message;
};

/* Takes over a use of the channel, on failure too. Returns an ERR_PTR() then. */
struct shmgc_endpoint *shmgc_endpoint_create(struct shmgc_client *client,
					     struct shmgc_channel *channel, s32 tag)
{
	struct shmgc_endpoint *endpoint = kzalloc(sizeof(*endpoint), SHMGC_GFP);
	struct shmgc_heap *heap = client->heap;

	if (!endpoint) {
		shmgc_channel_put(heap, channel);
		return ERR_PTR(-ENOMEM);
	}
	endpoint->heap = shmgc_heap_get(heap);
	endpoint->channel = channel;
	endpoint->poll_tag = tag;
	endpoint->opener.client = client->id;

	mutex_lock(&channel->lock);
	endpoint->opener.evicted = shmgc_mutator_is_gone(client->mutator);
	list_add(&endpoint->opener.link, &channel->openers);
	mutex_unlock(&channel->lock);
	return endpoint;
}

/* The copy has the same channel and tag, and is not cancelled. */
struct shmgc_endpoint *shmgc_endpoint_copy(struct shmgc_endpoint *endpoint,
					   struct shmgc_client *client)
{
	shmgc_channel_get(endpoint->heap, endpoint->channel);
	return shmgc_endpoint_create(client, endpoint->channel, READ_ONCE(endpoint->poll_tag));
}

static void destroy(struct shmgc_chore *chore)
{
	struct shmgc_endpoint *endpoint = container_of(chore, struct shmgc_endpoint, closing);

	mutex_lock(&endpoint->channel->lock);
	list_del(&endpoint->opener.link);
	mutex_unlock(&endpoint->channel->lock);
	shmgc_channel_put(endpoint->heap, endpoint->channel);
	shmgc_heap_put(endpoint->heap);
	kfree(endpoint);
}

void shmgc_endpoint_destroy(struct shmgc_endpoint *endpoint)
{
	shmgc_heap_clean_up(endpoint->heap, &endpoint->closing, destroy);
}

__poll_t shmgc_endpoint_events(struct shmgc_endpoint *endpoint)
{
	struct shmgc_channel *channel = endpoint->channel;
	__poll_t events = 0;
	bool calls_fail;

	mutex_lock(&channel->lock);
	calls_fail = endpoint->cancelled || endpoint->opener.evicted;
	if (calls_fail || shmgc_queue_oldest(&channel->queue, endpoint->poll_tag))
		events |= channel->queue.receivers.events;
	if (calls_fail || channel->queue.count < channel->capacity)
		events |= channel->queue.senders.events;
	mutex_unlock(&channel->lock);
	return events;
}

/* Cancels, resumes, or sets the tag to poll for. */
void shmgc_endpoint_adjust(struct shmgc_endpoint *endpoint, const struct shmgc_ioc_endpoint *arg)
{
	mutex_lock(&endpoint->channel->lock);
	if (arg->action == SHMGC_ENDPOINT_POLL_TAG)
		WRITE_ONCE(endpoint->poll_tag, arg->tag);
	else
		endpoint->cancelled = arg->action == SHMGC_ENDPOINT_CANCEL;
	if (endpoint->cancelled)
		WRITE_ONCE(endpoint->cancels, endpoint->cancels + 1);
	shmgc_queue_wake_all(&endpoint->channel->queue);
	mutex_unlock(&endpoint->channel->lock);
}

/* Queues a message in its old place. Only a writer is believed about who first sent it. */
static int put_back(struct transfer *transfer)
{
	struct shmgc_channel *channel = transfer->endpoint->channel;
	const struct shmgc_ioc_message *arg = transfer->arg;
	struct shmgc_queued *message = transfer->message;
	struct shmgc_queue *queue = &channel->queue;

	if (!arg->sequence || arg->sequence > queue->sequence || !arg->status.deliveries)
		return -EINVAL;
	if (queue->count + queue->nr_jobs >= channel->capacity + SHMGC_JOBS_MAX)
		return -ENOSPC;

	if (!shmgc_mutator_is_read_only(transfer->client->mutator))
		message->status.source = arg->status.source;
	message->status.deliveries = arg->status.deliveries - 1;
	message->sequence = arg->sequence;
	shmgc_queue_insert(queue, message);
	return 0;
}

/* Queues a message from an image, which may have been a job, behind all others. */
static int requeue(struct transfer *transfer)
{
	struct shmgc_channel *channel = transfer->endpoint->channel;
	struct shmgc_queue *queue = &channel->queue;

	if (queue->count + queue->nr_jobs >= channel->capacity + SHMGC_JOBS_MAX)
		return -ENOSPC;
	transfer->message->status.deliveries = transfer->arg->status.deliveries;
	shmgc_queue_push(queue, transfer->message);
	return 0;
}

/* This and try_receive() need the gate and the channel's lock. -EWOULDBLOCK means to wait. */
static int try_send(struct transfer *transfer)
{
	struct shmgc_channel *channel = transfer->endpoint->channel;
	struct shmgc_queued *message = transfer->message;
	struct shmgc_anchor *anchor = &message->hold.anchor;
	struct shmgc_client *client = transfer->client;
	struct shmgc_gc *gc = client->heap->gc;
	int err;

	err = shmgc_handles_read(client->mutator, transfer->arg->handle, &anchor->ref);
	if (err)
		return err;

	message->status.source = client->id;
	message->status.tag = transfer->arg->tag;
	if (transfer->kind == SHMGC_TRANSFER_UNRECEIVE)
		err = put_back(transfer);
	else if (transfer->kind == SHMGC_TRANSFER_REQUEUE)
		err = requeue(transfer);
	else if (channel->queue.count < channel->capacity)
		shmgc_queue_push(&channel->queue, message);
	else
		err = -EWOULDBLOCK;
	if (err)
		return err;

	message->status.bytes = shmgc_gc_object_info(gc, anchor->ref).bytes;
	shmgc_anchor_add(gc, anchor);
	transfer->message = NULL;
	return 0;
}

static int try_receive(struct transfer *transfer)
{
	struct shmgc_queue *queue = &transfer->endpoint->channel->queue;
	struct shmgc_client *client = transfer->client;
	struct shmgc_ioc_message *arg = transfer->arg;
	struct shmgc_queued *message;
	int err;

	message = shmgc_queue_oldest(queue, arg->tag);
	if (!message)
		return arg->handle < shmgc_handles_capacity(client->mutator) ? -EWOULDBLOCK :
									       -EINVAL;
	if (transfer->kind == SHMGC_TRANSFER_TAKE && queue->nr_jobs == SHMGC_JOBS_MAX)
		return -ENOSPC;
	err = shmgc_handles_fill(client->mutator, arg->handle, message->hold.anchor.ref);
	if (err)
		return err;

	shmgc_queue_remove(queue, message);
	message->status.deliveries += message->status.deliveries < U32_MAX;
	arg->status = message->status;
	arg->sequence = message->sequence;
	if (transfer->kind == SHMGC_TRANSFER_TAKE) {
		shmgc_queue_add_job(queue, message, client);
		arg->receipt = message->receipt;
	} else {
		shmgc_anchor_remove(client->heap->gc, &message->hold.anchor);
		transfer->message = message;
	}
	return 0;
}

/* Repeats @attempt after each change, until it need not wait. */
static int persist(struct transfer *transfer, int (*attempt)(struct transfer *transfer),
		   struct shmgc_waiters *waiters)
{
	struct shmgc_endpoint *endpoint = transfer->endpoint;
	unsigned long cancels = READ_ONCE(endpoint->cancels), seen;
	struct shmgc_gc *gc = endpoint->heap->gc;
	int err;

	do {
		err = shmgc_gate_enter(gc);
		if (err)
			return err;
		mutex_lock(&endpoint->channel->lock);
		seen = waiters->changes;
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (shmgc_mutator_is_gone(transfer->client->mutator))
			err = -ENOTCONN;
		else if (transfer->kind != SHMGC_TRANSFER_UNRECEIVE &&
			 (endpoint->cancelled || endpoint->cancels != cancels))
			err = -ECANCELED;
		else
			err = attempt(transfer);
		mutex_unlock(&endpoint->channel->lock);
		shmgc_gate_leave(gc);
		if (err != -EWOULDBLOCK)
			return err;

		err = shmgc_waiters_wait(waiters, seen, transfer->arg->deadline);
	} while (!err);
	return err;
}

int shmgc_endpoint_send(struct shmgc_endpoint *endpoint, struct shmgc_client *client,
			struct shmgc_ioc_message *arg, enum shmgc_transfer_kind kind)
{
	struct transfer transfer = {
		.client = client, .endpoint = endpoint, .arg = arg, .kind = kind
	};
	int err;

	transfer.message = shmgc_hold_alloc(client, sizeof(*transfer.message), SHMGC_HELD_MESSAGE);
	if (IS_ERR(transfer.message))
		return PTR_ERR(transfer.message);
	err = persist(&transfer, try_send, &endpoint->channel->queue.senders);
	if (err)
		shmgc_hold_free(&transfer.message->hold);
	return err;
}

int shmgc_endpoint_receive(struct shmgc_endpoint *endpoint, struct shmgc_client *client,
			   struct shmgc_ioc_message *arg, enum shmgc_transfer_kind kind)
{
	struct transfer transfer = {
		.client = client, .endpoint = endpoint, .arg = arg, .kind = kind
	};
	int err = persist(&transfer, try_receive, &endpoint->channel->queue.receivers);

	if (transfer.message)
		shmgc_hold_free(&transfer.message->hold);
	return err;
}

static void drop_later(struct shmgc_chore *chore)
{
	struct shmgc_queued *job = container_of(chore, struct shmgc_queued, ending);

	shmgc_hold_drop(job->gc, &job->hold);
}

/* A worker that has finished its job need not wait for a pause to say so. */
static void drop_job(struct shmgc_heap *heap, struct shmgc_queued *job)
{
	job->gc = heap->gc;
	if (shmgc_gate_is_closed(heap->gc))
		shmgc_heap_clean_up(heap, &job->ending, drop_later);
	else
		shmgc_hold_drop(heap->gc, &job->hold);
}

int shmgc_endpoint_settle(struct shmgc_endpoint *endpoint, struct shmgc_client *client,
			  const struct shmgc_ioc_settle *arg)
{
	struct shmgc_channel *channel = endpoint->channel;
	struct shmgc_queued *job;

	mutex_lock(&channel->lock);
	job = shmgc_queue_find_job(&channel->queue, client, arg->receipt);
	if (job && arg->action == SHMGC_SETTLE_ACKNOWLEDGE) {
		shmgc_queue_remove_job(&channel->queue, job);
	} else if (job) {
		job->status.deliveries -= arg->action == SHMGC_SETTLE_UNDO;
		shmgc_queue_return_job(&channel->queue, job);
	}
	mutex_unlock(&channel->lock);

	if (!job)
		return shmgc_mutator_is_gone(client->mutator) ? -ENOTCONN : -ESTALE;
	if (arg->action == SHMGC_SETTLE_ACKNOWLEDGE)
		drop_job(endpoint->heap, job);
	return 0;
}

void shmgc_endpoint_measure(struct shmgc_endpoint *endpoint, struct shmgc_ioc_length *arg)
{
	struct shmgc_channel *channel = endpoint->channel;

	mutex_lock(&channel->lock);
	arg->messages = channel->queue.count;
	arg->jobs = channel->queue.nr_jobs;
	mutex_unlock(&channel->lock);
}
