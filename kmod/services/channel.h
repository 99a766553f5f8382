/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Named queues of references.
 *
 * A message moves between a handle and a queue in one step behind the gate, so it
 * is in exactly one place whoever dies. Nothing is reserved for a waiter, and all
 * waiters are woken, so one that is stopped or killed keeps nobody else waiting.
 */
#ifndef _SHMGC_CHANNEL_H
#define _SHMGC_CHANNEL_H

#include "core/names.h"
#include "services/queue.h"

/**
 * struct shmgc_channel - a channel
 * @name: its users are the link and the endpoints; guarded by heap->lock
 * @capacity: fixed
 * @lock: guards the next two, and what changes in its endpoints
 * @queue: its messages
 * @openers: one for each endpoint
 */
struct shmgc_channel {
	struct shmgc_name name;
	u32 capacity;
	struct mutex lock; /* guards the queue */
	struct shmgc_queue queue;
	struct list_head openers;
};

/**
 * struct shmgc_opener - the client that made an endpoint, which may outlast it
 * @link: in the channel's list
 * @client: its id
 * @evicted: the endpoint is then always ready, or those who poll it would wait for ever
 */
struct shmgc_opener {
	struct list_head link;
	u64 client;
	bool evicted;
};

extern struct shmgc_service shmgc_channel_service;

struct shmgc_channel *shmgc_channel_open(struct shmgc_client *client,
					 const struct shmgc_channel_info *arg);
void shmgc_channel_get(struct shmgc_heap *heap, struct shmgc_channel *channel);
void shmgc_channel_put(struct shmgc_heap *heap, struct shmgc_channel *channel);

void shmgc_channel_capture(struct shmgc_heap *heap, struct shmgc_entries *entries);

int shmgc_ioctl_channel_next(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_channel_unlink(struct shmgc_heap *heap, void *data);

#endif /* _SHMGC_CHANNEL_H */
