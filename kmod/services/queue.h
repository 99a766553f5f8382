/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A channel's messages: those that are queued, and the jobs, which a client has taken and may yet
 * give back. A message keeps its sequence number, so one that comes back regains its place.
 */
#ifndef _SHMGC_QUEUE_H
#define _SHMGC_QUEUE_H

#include <linux/rbtree.h>

#include "services/entries.h"
#include "services/hold.h"
#include "services/waiters.h"

/**
 * struct shmgc_queue - the caller holds its channel's lock for each function here
 * @by_age: the queued messages
 * @by_tag: the same, by tag and then by age
 * @count: how many. Messages that come back can take it above the channel's capacity.
 * @jobs: by receipt
 * @nr_jobs: how many
 * @sequence: of the latest message
 * @senders: woken when there may be room
 * @receivers: woken when there may be a message
 */
struct shmgc_queue {
	struct rb_root by_age;
	struct rb_root by_tag;
	u32 count;
	struct rb_root jobs;
	u32 nr_jobs;
	u64 sequence;
	struct shmgc_waiters senders;
	struct shmgc_waiters receivers;
};

/**
 * struct shmgc_queued - a message
 * @hold: its reference
 * @node: in the queue's @by_age or @jobs
 * @tag_node: in @by_tag, unless it is a job
 * @sequence: its place in the order of sending
 * @status: what its receiver is told
 * @taker: a job's client, which gives it back before it has left
 * @receipt: a job's number, never reused
 * @ending: frees it, if it is acknowledged during a pause
 * @gc: for that
 */
struct shmgc_queued {
	struct shmgc_hold hold;
	struct rb_node node;
	struct rb_node tag_node;
	u64 sequence;
	struct shmgc_status status;
	struct shmgc_client *taker;
	u64 receipt;
	struct shmgc_chore ending;
	struct shmgc_gc *gc;
};

extern struct shmgc_service shmgc_queue_service;

void shmgc_queue_init(struct shmgc_queue *queue);
void shmgc_queue_wake_all(struct shmgc_queue *queue);
struct shmgc_queued *shmgc_queue_oldest(struct shmgc_queue *queue, s32 tag);
void shmgc_queue_insert(struct shmgc_queue *queue, struct shmgc_queued *message);
void shmgc_queue_push(struct shmgc_queue *queue, struct shmgc_queued *message);
void shmgc_queue_remove(struct shmgc_queue *queue, struct shmgc_queued *message);
struct shmgc_queued *shmgc_queue_pop_any(struct shmgc_queue *queue);

void shmgc_queue_add_job(struct shmgc_queue *queue, struct shmgc_queued *message,
			 struct shmgc_client *taker);
struct shmgc_queued *shmgc_queue_find_job(struct shmgc_queue *queue, struct shmgc_client *taker,
					  u64 receipt);
void shmgc_queue_remove_job(struct shmgc_queue *queue, struct shmgc_queued *job);
void shmgc_queue_return_job(struct shmgc_queue *queue, struct shmgc_queued *job);
void shmgc_queue_return_jobs(struct shmgc_queue *queue, struct shmgc_client *taker);

/* Needs the gate too. */
void shmgc_queue_capture(struct shmgc_queue *queue, struct shmgc_entries *entries);

/* Needs no lock. */
u64 shmgc_job_count(struct shmgc_client *client);

#endif /* _SHMGC_QUEUE_H */
