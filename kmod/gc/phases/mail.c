// SPDX-License-Identifier: GPL-2.0
#include "gc/phases/cycle.h"
#include "gc/phases/mail.h"

/* Sends at once, past the outbox. Returns false if the receiver's ring is full. */
bool shmgc_mail_send(struct shmgc_worker *worker, u8 id, unsigned int to, const u64 *words,
		     unsigned int count)
{
	struct shmgc_cycle *cycle = worker->gc->cycle;
	struct shmgc_worker *receiver = cycle->workers[to];
	struct shmgc_envelope envelope = {
		.to = &receiver->job,
		.cycle = cycle->number,
		.id = id,
		.from = worker->id,
		.count = count,
	};

	return shmgc_collector_send(worker->collector, receiver->collector, &envelope, words);
}

/* Queues a message of three words. Those of one worker leave in order. */
void shmgc_mail_post(struct shmgc_worker *worker, u8 id, unsigned int to, u64 a, u64 b, u64 c)
{
	struct shmgc_outgoing message = { .id = id, .to = to, .words = { a, b, c } };

	WARN_ON_ONCE(!kfifo_put(&worker->outbox, message));
}

/* From the coordinator, which uses the outbox of worker 0, to every worker. */
void shmgc_mail_broadcast(struct shmgc_cycle *cycle, u8 id, u64 word)
{
	unsigned int i;

	for (i = 0; i < cycle->nr_workers; i++)
		shmgc_mail_post(cycle->workers[0], id, i, word, 0, 0);
}

/* Returns true if the outbox is empty afterwards. */
bool shmgc_mail_drain(struct shmgc_worker *worker)
{
	struct shmgc_outgoing message;

	while (kfifo_peek(&worker->outbox, &message)) {
		if (!shmgc_mail_send(worker, message.id, message.to, message.words,
				     ARRAY_SIZE(message.words)))
			return false;
		kfifo_skip(&worker->outbox);
	}
	return true;
}
