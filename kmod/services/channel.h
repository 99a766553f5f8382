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

#include <linux/poll.h>
#include <linux/rbtree.h>

#include "core/names.h"
#include "services/hold.h"

/**
 * struct shmgc_waiters - a channel's senders, or its receivers
 * @wait: where they sleep
 * @events: what they poll for; fixed
 * @changes: rises, under the channel's lock, at each wake-up
 */
struct shmgc_waiters {
	wait_queue_head_t wait;
	__poll_t events;
	unsigned long changes;
};

/**
 * struct shmgc_channel - a channel
 * @name: its users are the link and the endpoints; guarded by heap->lock
 * @capacity: fixed
 * @lock: guards the rest, and what changes in its endpoints
 * @messages: struct shmgc_channel_message, oldest first
 * @by_tag: the same, by tag and then by age
 * @count: how many
 * @senders: woken when there may be room
 * @receivers: woken when there may be a message
 */
struct shmgc_channel {
	struct shmgc_name name;
	u32 capacity;
	struct mutex lock; /* guards the queue */
	struct list_head messages;
	struct rb_root by_tag;
	u32 count;
	struct shmgc_waiters senders;
	struct shmgc_waiters receivers;
};

struct shmgc_channel_message {
	struct shmgc_hold hold;
	struct list_head link;
	struct rb_node node;
	struct shmgc_status status;
};

extern struct shmgc_service shmgc_channel_service;

struct shmgc_channel *shmgc_channel_open(struct shmgc_client *client,
					 const struct shmgc_channel_info *arg);
void shmgc_channel_get(struct shmgc_heap *heap, struct shmgc_channel *channel);
void shmgc_channel_put(struct shmgc_heap *heap, struct shmgc_channel *channel);

void shmgc_channel_wake_all_locked(struct shmgc_channel *channel);
struct shmgc_channel_message *shmgc_channel_oldest_locked(struct shmgc_channel *channel, s32 tag);
void shmgc_channel_push_locked(struct shmgc_channel *channel,
			       struct shmgc_channel_message *message);
void shmgc_channel_take_locked(struct shmgc_channel *channel,
			       struct shmgc_channel_message *message);

int shmgc_ioctl_channel_next(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_channel_unlink(struct shmgc_heap *heap, void *data);

#endif /* _SHMGC_CHANNEL_H */
