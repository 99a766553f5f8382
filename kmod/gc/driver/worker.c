// SPDX-License-Identifier: GPL-2.0
#include "gc/driver/worker.h"
#include "gc/heap/space.h"
#include "gc/phases/ownership.h"

/* A zero lies below the stack, so that the top of an empty one can be read. */
#define STACK_BYTES ((SHMGC_STACK_SIZE + 1) * sizeof(u64))
#define LOG_BYTES (SHMGC_LOG_SIZE * sizeof(u64))

static size_t batches_bytes(const struct shmgc_gc *gc)
{
	return shmgc_pool_width(gc->host.pool) * sizeof(struct shmgc_batch);
}

static size_t outbox_bytes(const struct shmgc_gc *gc)
{
	return shmgc_outbox_size(shmgc_pool_width(gc->host.pool)) * sizeof(struct shmgc_outgoing);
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
	enum shmgc_step outcome = SHMGC_STEP_IDLE;

	if (!kfifo_is_empty(&worker->outbox))
		outcome = SHMGC_STEP_WORKED;
	if (!shmgc_mail_drain(worker))
		return SHMGC_STEP_STALLED;
	if (worker->task == leave)
		return leave(worker);
	if (worker->task)
		outcome = min(outcome, worker->task(worker));
	return shmgc_mail_drain(worker) ? outcome : min(outcome, SHMGC_STEP_STALLED);
}

static void act_on(struct shmgc_cycle *cycle, enum shmgc_termination_result result)
{
	if (result == SHMGC_TERMINATION_ASK) {
		shmgc_mail_broadcast(cycle, SHMGC_MSG_CONFIRM, 0);
	} else if (result == SHMGC_TERMINATION_DONE) {
		cycle->marking = false;
		cycle->awaited = 0;
	}
}

/* The answers that are for the coordinator. They come to worker 0, on the same collector. */
static void receive_answer(struct shmgc_cycle *cycle, const struct shmgc_message *message)
{
	unsigned int from = message->envelope.from;
	const u64 *words = message->words;

	switch (message->envelope.id) {
	case SHMGC_MSG_MARK_DONE:
		/* A report can cross with the wave that ends marking. */
		if (cycle->marking)
			act_on(cycle, shmgc_termination_report(&cycle->termination, from, words[0],
							       words[1]));
		return;
	case SHMGC_MSG_CONFIRMED:
		act_on(cycle, shmgc_termination_answer(&cycle->termination, from, words[0],
						       words[1], words[2]));
		return;
	case SHMGC_MSG_LARGE_INFO:
		shmgc_plan_add_survey(&cycle->plan, from,
				      (struct shmgc_survey){ words[0], words[1], words[2] });
		break;
	case SHMGC_MSG_COMPACT_DONE:
		cycle->moved_words += words[0];
		break;
	default:
		if (WARN_ON_ONCE(message->envelope.id != SHMGC_MSG_FLUSH_DONE))
			return;
		cycle->cards += words[0];
		break;
	}
	cycle->awaited--;
}

static bool receive(struct shmgc_job *job, const struct shmgc_message *message)
{
	struct shmgc_worker *worker = container_of(job, struct shmgc_worker, job);
	const struct shmgc_envelope *envelope = &message->envelope;
	struct shmgc_cycle *cycle = worker->gc->cycle;
	const u64 *words = message->words;

	/* A worker's last message is finish, and the next cycle waits until all have had it. */
	if (WARN_ON_ONCE(envelope->cycle != cycle->number))
		return true;

	switch (envelope->id) {
	case SHMGC_MSG_START:
		list_add_tail(&worker->job.link, &worker->collector->jobs);
		shmgc_ownership_begin(worker);
		break;
	case SHMGC_MSG_MARKED:
		return shmgc_ownership_receive(worker, words, envelope->count);
	case SHMGC_MSG_CONFIRM:
		shmgc_mail_post(worker, SHMGC_MSG_CONFIRMED, 0, worker->marking.sent,
				worker->marking.received, worker->marking.reported);
		break;
	case SHMGC_MSG_LARGE_QUERY:
		shmgc_plan_begin_survey(worker);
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
		receive_answer(cycle, message);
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
	worker->roots = (struct shmgc_root_cursor){};
	worker->marking = (struct shmgc_marking){};
	worker->moving = (struct shmgc_moving){};
	worker->flushing = (struct shmgc_flushing){ .own_first = U64_MAX, .first = U64_MAX };
	worker->idle = false;
}

void shmgc_worker_free(struct shmgc_worker *worker)
{
	struct shmgc_gc *gc = worker->gc;

	if (worker->stack)
		shmgc_metadata_free(gc, worker->stack - 1, STACK_BYTES);
	shmgc_metadata_free(gc, worker->log, LOG_BYTES);
	shmgc_metadata_free(gc, worker->batches, batches_bytes(gc) + outbox_bytes(gc));
	shmgc_metadata_free(gc, worker, sizeof(*worker));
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

	if (cycle->nr_allocated == shmgc_pool_width(gc->host.pool) ||
	    cycle->nr_allocated > shmgc_regions_to_bytes(gc, gc->space->committed) /
					  READ_ONCE(gc->host.tunables->bytes_per_collector))
		return 0;

	worker = shmgc_metadata_alloc(gc, sizeof(*worker));
	if (IS_ERR(worker))
		return PTR_ERR(worker);
	worker->gc = gc;
	worker->id = cycle->nr_allocated;
	worker->job.step = work;
	worker->job.receive = receive;
	stack = shmgc_metadata_alloc(gc, STACK_BYTES);
	worker->stack = IS_ERR(stack) ? NULL : stack + 1;
	worker->log = shmgc_metadata_alloc(gc, LOG_BYTES);
	/* The outbox lies after the batches. */
	worker->batches = shmgc_metadata_alloc(gc, batches_bytes(gc) + outbox_bytes(gc));
	err = PTR_ERR_OR_ZERO(stack) ?: PTR_ERR_OR_ZERO(worker->batches);
	err = err ?: PTR_ERR_OR_ZERO(worker->log);
	err = err   ?:
		      kfifo_init(&worker->outbox, (void *)worker->batches + batches_bytes(gc),
				 outbox_bytes(gc));
	if (err) {
		shmgc_worker_free(worker);
		return err;
	}

	mutex_lock(&gc->lock);
	cycle->workers[cycle->nr_allocated++] = worker;
	mutex_unlock(&gc->lock);
	return 0;
}
