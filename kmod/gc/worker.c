// SPDX-License-Identifier: GPL-2.0
/* A worker's memory, its mail and its place in its collector's list. */
#include "cycle.h"

/* A zero lies below the stack. */
#define STACK_BYTES ((SHMGC_STACK_SIZE + 1) * sizeof(u64))

/*
 * Most letters that can wait at once. Worker 0 may have a broadcast, a query and
 * an answer for each worker; mark_done and move are written only to an empty outbox.
 */
static unsigned int outbox_size(const struct shmgc_gc *gc)
{
	return 3 * shmgc_crew_width(gc->crew) + 4;
}

static size_t mail_bytes(const struct shmgc_gc *gc)
{
	return outbox_size(gc) * sizeof(struct shmgc_letter) +
	       shmgc_crew_width(gc->crew) * sizeof(struct shmgc_batch);
}

/* Returns false if the receiver's ring is full. */
bool shmgc_worker_send(struct shmgc_worker *worker, u8 id, unsigned int to, const u64 *words,
		       unsigned int count)
{
	struct shmgc_cycle *cycle = worker->gc->cycle;
	struct shmgc_envelope envelope = {
		.gc = worker->gc,
		.cycle = cycle->number,
		.id = id,
		.from = worker->id,
		.to = to,
		.count = count,
	};

	return shmgc_collector_send(worker->collector, cycle->workers[to]->collector, &envelope,
				    words);
}

/* Queues a message of three words. Letters leave in order. */
void shmgc_worker_post(struct shmgc_worker *worker, u8 id, unsigned int to, u64 a, u64 b, u64 c)
{
	unsigned int at = (worker->outbox_first + worker->outbox_count++) % outbox_size(worker->gc);

	worker->outbox[at] = (struct shmgc_letter){ .id = id, .to = to, .words = { a, b, c } };
}

/* Returns true if no letter is left. */
bool shmgc_worker_drain(struct shmgc_worker *worker)
{
	while (worker->outbox_count) {
		const struct shmgc_letter *letter = &worker->outbox[worker->outbox_first];

		if (!shmgc_worker_send(worker, letter->id, letter->to, letter->words,
				       ARRAY_SIZE(letter->words)))
			return false;
		worker->outbox_first = (worker->outbox_first + 1) % outbox_size(worker->gc);
		worker->outbox_count--;
	}
	return true;
}

static enum shmgc_step leave(struct shmgc_worker *worker)
{
	list_del(&worker->job.link);
	shmgc_cycle_put(worker->gc->cycle);
	return SHMGC_STEP_GONE;
}

static enum shmgc_step work(struct shmgc_job *job)
{
	struct shmgc_worker *worker = container_of(job, struct shmgc_worker, job);
	enum shmgc_step outcome = worker->outbox_count ? SHMGC_STEP_WORKED : SHMGC_STEP_IDLE;

	if (!shmgc_worker_drain(worker))
		return SHMGC_STEP_STALLED;
	if (worker->task == leave)
		return leave(worker);
	if (worker->task)
		outcome = min(outcome, worker->task(worker));
	shmgc_worker_drain(worker);
	return worker->outbox_count ? min(outcome, SHMGC_STEP_STALLED) : outcome;
}

/* Returns false to be given the message again later. */
bool shmgc_worker_receive(const struct shmgc_message *message)
{
	const struct shmgc_envelope *envelope = &message->envelope;
	struct shmgc_cycle *cycle = envelope->gc->cycle;
	struct shmgc_worker *worker = cycle->workers[envelope->to];
	const u64 *words = message->words;

	/* A worker's last message is finish, and the next cycle waits until all have had it. */
	if (WARN_ON_ONCE(envelope->cycle != cycle->number))
		return true;

	switch (envelope->id) {
	case SHMGC_MSG_START:
		list_add_tail(&worker->job.link, &worker->collector->jobs);
		shmgc_turf_begin(worker);
		break;
	case SHMGC_MSG_MARKED:
		return shmgc_turf_receive(worker, words, envelope->count);
	case SHMGC_MSG_CONFIRM:
		shmgc_worker_post(worker, SHMGC_MSG_CONFIRMED, 0, worker->marking.sent,
				  worker->marking.received, worker->marking.reported);
		break;
	case SHMGC_MSG_LARGE_QUERY:
		worker->cursor = worker->owned;
		worker->task = shmgc_plan_survey;
		break;
	case SHMGC_MSG_COMPACT:
		shmgc_compact_begin(worker, (struct shmgc_region *)(unsigned long)words[0]);
		break;
	case SHMGC_MSG_MOVE:
		shmgc_compact_vacant(worker, (struct shmgc_region *)(unsigned long)words[0]);
		break;
	case SHMGC_MSG_FLUSH:
		shmgc_flush_begin(worker, words[0]);
		break;
	case SHMGC_MSG_MAP_QUERY:
		shmgc_flush_query(worker, envelope->from);
		break;
	case SHMGC_MSG_MAP_INFO:
		shmgc_flush_info(worker, words[0], words[1]);
		break;
	case SHMGC_MSG_FINISH:
		worker->task = leave;
		break;
	default:
		shmgc_cycle_receive(cycle, message);
	}
	return true;
}

/*
 * Readies the worker for all phases, because another worker's message for a
 * phase can overtake the coordinator's.
 */
void shmgc_worker_prepare(struct shmgc_worker *worker, struct shmgc_collector *collector)
{
	worker->collector = collector;
	worker->task = NULL;
	worker->owned = NULL;
	worker->scans = NULL;
	worker->roots = (struct shmgc_roots){};
	worker->marking = (struct shmgc_marking){};
	worker->moving = (struct shmgc_moving){};
	worker->flushing = (struct shmgc_flushing){ .own_first = U64_MAX, .first = U64_MAX };
	worker->hungry = false;
	memset(worker->survey, 0, sizeof(worker->survey));
}

void shmgc_worker_free(struct shmgc_worker *worker)
{
	struct shmgc_gc *gc = worker->gc;

	if (worker->stack)
		gc->ops->free(gc, worker->stack - 1, STACK_BYTES);
	if (!IS_ERR(worker->outbox))
		gc->ops->free(gc, worker->outbox, mail_bytes(gc));
	gc->ops->free(gc, worker, sizeof(*worker));
}

/*
 * Adds a worker if the heap has grown enough to use one, so that a cycle never
 * allocates and a small heap does not pay for a large machine.
 */
int shmgc_worker_add(struct shmgc_gc *gc)
{
	struct shmgc_cycle *cycle = gc->cycle;
	struct shmgc_worker *worker;
	u64 *stack;
	int err;

	if (cycle->nr_allocated == shmgc_crew_width(gc->crew) ||
	    cycle->nr_allocated > shmgc_regions_to_bytes(gc, gc->space.committed) /
					  READ_ONCE(gc->crew->bytes_per_collector))
		return 0;

	worker = gc->ops->alloc(gc, sizeof(*worker));
	if (IS_ERR(worker))
		return PTR_ERR(worker);
	worker->gc = gc;
	worker->id = cycle->nr_allocated;
	worker->job.step = work;
	stack = gc->ops->alloc(gc, STACK_BYTES);
	worker->stack = IS_ERR(stack) ? NULL : stack + 1;
	worker->outbox = gc->ops->alloc(gc, mail_bytes(gc));
	err = PTR_ERR_OR_ZERO(stack) ?: PTR_ERR_OR_ZERO(worker->outbox);
	if (err) {
		shmgc_worker_free(worker);
		return err;
	}
	worker->batches = (struct shmgc_batch *)(worker->outbox + outbox_size(gc));

	mutex_lock(&gc->lock);
	cycle->workers[cycle->nr_allocated++] = worker;
	mutex_unlock(&gc->lock);
	return 0;
}
