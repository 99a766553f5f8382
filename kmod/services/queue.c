// SPDX-License-Identifier: GPL-2.0
#include "services/queue.h"

#define message_at(at) rb_entry(at, struct shmgc_queued, node)
#define message_by_tag_at(at) rb_entry(at, struct shmgc_queued, tag_node)

static atomic64_t last_receipt;

struct shmgc_service shmgc_queue_service = {
	.client_size = sizeof(atomic_long_t),
};

static atomic_long_t *job_count_of(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_queue_service);
}

u64 shmgc_job_count(struct shmgc_client *client)
{
	return atomic_long_read(job_count_of(client));
}

/* The queue is zeroed. */
void shmgc_queue_init(struct shmgc_queue *queue)
{
	shmgc_waiters_init(&queue->senders, EPOLLOUT | EPOLLWRNORM);
	shmgc_waiters_init(&queue->receivers, EPOLLIN | EPOLLRDNORM);
}

void shmgc_queue_wake_all(struct shmgc_queue *queue)
{
	shmgc_waiters_wake_locked(&queue->senders);
	shmgc_waiters_wake_locked(&queue->receivers);
}

static bool is_older(struct rb_node *node, const struct rb_node *other)
{
	return message_at(node)->sequence < message_at(other)->sequence;
}

/* Tags in the tree are not negative. */
static int compare_tag(const void *tag, const struct rb_node *node)
{
	return *(const s32 *)tag - message_by_tag_at(node)->status.tag;
}

static bool is_before_by_tag(struct rb_node *node, const struct rb_node *other)
{
	const struct shmgc_queued *a = message_by_tag_at(node), *b = message_by_tag_at(other);

	return a->status.tag == b->status.tag ? a->sequence < b->sequence :
						a->status.tag < b->status.tag;
}

/* The oldest queued message with @tag, which may be SHMGC_ANY_TAG, or NULL. */
struct shmgc_queued *shmgc_queue_oldest(struct shmgc_queue *queue, s32 tag)
{
	if (tag == SHMGC_ANY_TAG)
		return rb_entry_safe(rb_first(&queue->by_age), struct shmgc_queued, node);
	return rb_entry_safe(rb_find_first(&tag, &queue->by_tag, compare_tag), struct shmgc_queued,
			     tag_node);
}

/* The message has its sequence number. */
void shmgc_queue_insert(struct shmgc_queue *queue, struct shmgc_queued *message)
{
	rb_add(&message->node, &queue->by_age, is_older);
	rb_add(&message->tag_node, &queue->by_tag, is_before_by_tag);
	WRITE_ONCE(queue->count, queue->count + 1);
	shmgc_waiters_wake_locked(&queue->receivers);
}

void shmgc_queue_push(struct shmgc_queue *queue, struct shmgc_queued *message)
{
	message->sequence = ++queue->sequence;
	shmgc_queue_insert(queue, message);
}

void shmgc_queue_remove(struct shmgc_queue *queue, struct shmgc_queued *message)
{
	rb_erase(&message->node, &queue->by_age);
	rb_erase(&message->tag_node, &queue->by_tag);
	WRITE_ONCE(queue->count, queue->count - 1);
	shmgc_waiters_wake_locked(&queue->senders);
}

static int compare_receipt(const void *receipt, const struct rb_node *node)
{
	u64 wanted = *(const u64 *)receipt, found = message_at(node)->receipt;

	return (wanted > found) - (wanted < found);
}

static bool has_lower_receipt(struct rb_node *node, const struct rb_node *other)
{
	return message_at(node)->receipt < message_at(other)->receipt;
}

/* The message has been removed from the queue, and @taker is not gone. */
void shmgc_queue_add_job(struct shmgc_queue *queue, struct shmgc_queued *message,
			 struct shmgc_client *taker)
{
	message->taker = taker;
	message->receipt = atomic64_inc_return(&last_receipt);
	rb_add(&message->node, &queue->jobs, has_lower_receipt);
	queue->nr_jobs++;
	atomic_long_add(1, job_count_of(taker));
}

struct shmgc_queued *shmgc_queue_find_job(struct shmgc_queue *queue, struct shmgc_client *taker,
					  u64 receipt)
{
	struct rb_node *node = rb_find_first(&receipt, &queue->jobs, compare_receipt);

	return node && message_at(node)->taker == taker ? message_at(node) : NULL;
}

void shmgc_queue_remove_job(struct shmgc_queue *queue, struct shmgc_queued *job)
{
	rb_erase(&job->node, &queue->jobs);
	queue->nr_jobs--;
	atomic_long_sub(1, job_count_of(job->taker));
	job->taker = NULL;
}

void shmgc_queue_return_job(struct shmgc_queue *queue, struct shmgc_queued *job)
{
	shmgc_queue_remove_job(queue, job);
	shmgc_queue_insert(queue, job);
}

void shmgc_queue_return_jobs(struct shmgc_queue *queue, struct shmgc_client *taker)
{
	struct rb_node *node, *next;

	for (node = rb_first(&queue->jobs); node && shmgc_job_count(taker); node = next) {
		next = rb_next(node);
		if (message_at(node)->taker == taker)
			shmgc_queue_return_job(queue, message_at(node));
		cond_resched();
	}
}

/* Removes a message or a job for the caller to drop, or gives NULL if there are none. */
struct shmgc_queued *shmgc_queue_pop_any(struct shmgc_queue *queue)
{
	struct shmgc_queued *message;

	if (queue->nr_jobs)
		shmgc_queue_return_job(queue, message_at(rb_first(&queue->jobs)));
	message = shmgc_queue_oldest(queue, SHMGC_ANY_TAG);
	if (message)
		shmgc_queue_remove(queue, message);
	return message;
}

static bool is_older_job(struct rb_node *node, const struct rb_node *other)
{
	return message_by_tag_at(node)->sequence < message_by_tag_at(other)->sequence;
}

/* Lists the messages and the jobs by age, in which order they would be if all jobs came back. */
void shmgc_queue_capture(struct shmgc_queue *queue, struct shmgc_entries *entries)
{
	struct rb_node *queued = rb_first(&queue->by_age), *job;
	struct rb_root jobs_by_age = {};
	struct shmgc_queued *message;

	/* A job is not in the tree of tags, so that node is free for sorting. */
	for (job = rb_first(&queue->jobs); job; job = rb_next(job))
		rb_add(&message_at(job)->tag_node, &jobs_by_age, is_older_job);

	for (job = rb_first(&jobs_by_age); queued || job;) {
		struct shmgc_capture_entry entry = { .kind = SHMGC_ENTRY_MESSAGE };

		if (job && (!queued || is_older(&message_by_tag_at(job)->node, queued))) {
			message = message_by_tag_at(job);
			job = rb_next(job);
		} else {
			message = message_at(queued);
			queued = rb_next(queued);
		}
		entry.ref = message->hold.anchor.ref;
		entry.tag = message->status.tag;
		entry.deliveries = message->status.deliveries;
		shmgc_entries_add(entries, entry, NULL);
	}
}
