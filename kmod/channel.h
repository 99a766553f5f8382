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

#include "hold.h"

/**
 * struct shmgc_waiters - a channel's senders, or its receivers
 * @wait: where they sleep
 * @events: what they poll for; fixed
 * @changes: rises, under gc.lock, at each wake-up
 */
struct shmgc_waiters {
	wait_queue_head_t wait;
	__poll_t events;
	unsigned long changes;
};

/**
 * struct shmgc_channel - a channel
 * @index: in the heap's table; fixed
 * @capacity: fixed
 * @users: endpoints, and one for a linked name; guarded by the heap's lock
 * @linked: its name leads here; likewise
 * @messages: struct shmgc_letter, oldest first; guarded by gc.lock
 * @by_tag: the same, by tag and then by age; likewise
 * @count: how many; likewise
 * @senders: woken when there may be room
 * @receivers: woken when there may be a message
 * @name: fixed
 */
struct shmgc_channel {
	u32 index;
	u32 capacity;
	unsigned long users;
	bool linked;
	struct list_head messages;
	struct rb_root by_tag;
	u32 count;
	struct shmgc_waiters senders;
	struct shmgc_waiters receivers;
	char name[];
};

/* A message in a channel, as opposed to one between collectors. */
struct shmgc_letter {
	struct shmgc_hold hold;
	struct list_head link;
	struct rb_node node;
	struct shmgc_status status;
};

/* channel.c */
void shmgc_channel_get(struct shmgc_heap *heap, struct shmgc_channel *channel);
void shmgc_channel_put(struct shmgc_heap *heap, struct shmgc_channel *channel);
void shmgc_channel_wake(struct shmgc_waiters *waiters);
void shmgc_channel_wake_all(struct shmgc_heap *heap);
void shmgc_channel_empty_all(struct shmgc_heap *heap);
void shmgc_channel_destroy_all(struct shmgc_heap *heap);
int shmgc_ioctl_channel_open(struct shmgc_call *call);
int shmgc_ioctl_channel_next(struct shmgc_call *call);
int shmgc_ioctl_channel_unlink(struct shmgc_call *call);

/* endpoint.c */
struct file *shmgc_endpoint_file(struct shmgc_heap *heap, struct shmgc_channel *channel, s32 tag);
int shmgc_ioctl_endpoint(struct shmgc_call *call);
int shmgc_ioctl_send(struct shmgc_call *call);
int shmgc_ioctl_receive(struct shmgc_call *call);

#endif /* _SHMGC_CHANNEL_H */
