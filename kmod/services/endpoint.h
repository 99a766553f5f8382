/* SPDX-License-Identifier: GPL-2.0 */
/* An open channel: sending, receiving, settling jobs, polling and cancelling. */
#ifndef _SHMGC_ENDPOINT_H
#define _SHMGC_ENDPOINT_H

#include "services/channel.h"

/**
 * struct shmgc_endpoint - an open channel; the channel's lock guards what changes
 * @heap: held
 * @channel: held
 * @opener: who made it
 * @poll_tag: the messages that make it readable
 * @cancelled: calls fail
 * @cancels: how often that was set, for a waiter that wakes after it is cleared
 * @closing: frees it
 */
struct shmgc_endpoint {
	struct shmgc_heap *heap;
	struct shmgc_channel *channel;
	struct shmgc_opener opener;
	s32 poll_tag;
	bool cancelled;
	unsigned long cancels;
	struct shmgc_chore closing;
};

enum shmgc_transfer_kind {
	SHMGC_TRANSFER_SEND,
	SHMGC_TRANSFER_UNRECEIVE,
	SHMGC_TRANSFER_REQUEUE,
	SHMGC_TRANSFER_RECEIVE,
	SHMGC_TRANSFER_TAKE,
};

struct shmgc_endpoint *shmgc_endpoint_create(struct shmgc_client *client,
					     struct shmgc_channel *channel, s32 tag);
struct shmgc_endpoint *shmgc_endpoint_copy(struct shmgc_endpoint *endpoint,
					   struct shmgc_client *client);
void shmgc_endpoint_destroy(struct shmgc_endpoint *endpoint);
__poll_t shmgc_endpoint_events(struct shmgc_endpoint *endpoint);
void shmgc_endpoint_adjust(struct shmgc_endpoint *endpoint, const struct shmgc_ioc_endpoint *arg);
int shmgc_endpoint_send(struct shmgc_endpoint *endpoint, struct shmgc_client *client,
			struct shmgc_ioc_message *arg, enum shmgc_transfer_kind kind);
int shmgc_endpoint_receive(struct shmgc_endpoint *endpoint, struct shmgc_client *client,
			   struct shmgc_ioc_message *arg, enum shmgc_transfer_kind kind);
int shmgc_endpoint_settle(struct shmgc_endpoint *endpoint, struct shmgc_client *client,
			  const struct shmgc_ioc_settle *arg);
void shmgc_endpoint_measure(struct shmgc_endpoint *endpoint, struct shmgc_ioc_length *arg);

#endif /* _SHMGC_ENDPOINT_H */
