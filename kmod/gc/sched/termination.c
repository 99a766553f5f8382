// SPDX-License-Identifier: GPL-2.0
#include "gc/sched/termination.h"

void shmgc_termination_init(struct shmgc_termination *detector, unsigned int size)
{
	detector->size = size;
	detector->idle = 0;
	detector->awaited = 0;
}

static void record(struct shmgc_termination *detector, unsigned int worker, u64 sent, u64 received,
		   bool idle)
{
	detector->sent[worker] = sent;
	detector->received[worker] = received;
	detector->idle &= ~BIT_ULL(worker);
	detector->idle |= (u64)idle << worker;
}

/* Whether all are idle and every batch that was sent has arrived. */
static bool balanced(const struct shmgc_termination *detector, u64 *total)
{
	u64 received = 0;
	unsigned int i;

	if (detector->idle != shmgc_low_bits(detector->size))
		return false;

	*total = 0;
	for (i = 0; i < detector->size; i++) {
		*total += detector->sent[i];
		received += detector->received[i];
	}
	return *total == received;
}

static enum shmgc_termination_result open_wave(struct shmgc_termination *detector)
{
	if (detector->awaited || !balanced(detector, &detector->asked))
		return SHMGC_TERMINATION_WAIT;

	detector->awaited = detector->size;
	detector->spoiled = false;
	return SHMGC_TERMINATION_ASK;
}

/* Takes a mark_done. */
enum shmgc_termination_result shmgc_termination_report(struct shmgc_termination *detector,
						       unsigned int worker, u64 sent, u64 received)
{
	record(detector, worker, sent, received, true);
	return open_wave(detector);
}

/* Takes a confirmed. A worker that answers that it is busy reports again later. */
enum shmgc_termination_result shmgc_termination_answer(struct shmgc_termination *detector,
						       unsigned int worker, u64 sent, u64 received,
						       bool idle)
{
	u64 total;

	record(detector, worker, sent, received, idle);
	detector->spoiled |= !idle;
	if (--detector->awaited)
		return SHMGC_TERMINATION_WAIT;
	if (!detector->spoiled && balanced(detector, &total) && total == detector->asked)
		return SHMGC_TERMINATION_DONE;
	return open_wave(detector);
}
