// SPDX-License-Identifier: GPL-2.0
#include "quorum.h"

void shmgc_quorum_init(struct shmgc_quorum *quorum, unsigned int size)
{
	quorum->size = size;
	quorum->idle = 0;
	quorum->awaited = 0;
}

static void record(struct shmgc_quorum *quorum, unsigned int worker, u64 sent, u64 received,
		   bool idle)
{
	quorum->sent[worker] = sent;
	quorum->received[worker] = received;
	quorum->idle &= ~BIT_ULL(worker);
	quorum->idle |= (u64)idle << worker;
}

/* Whether all are idle and every batch that was sent has arrived. */
static bool balanced(const struct shmgc_quorum *quorum, u64 *total)
{
	u64 received = 0;
	unsigned int i;

	if (quorum->idle != shmgc_low_bits(quorum->size))
		return false;

	*total = 0;
	for (i = 0; i < quorum->size; i++) {
		*total += quorum->sent[i];
		received += quorum->received[i];
	}
	return *total == received;
}

static enum shmgc_verdict open_wave(struct shmgc_quorum *quorum)
{
	if (quorum->awaited || !balanced(quorum, &quorum->asked))
		return SHMGC_QUORUM_WAIT;

	quorum->awaited = quorum->size;
	quorum->spoiled = false;
	return SHMGC_QUORUM_ASK;
}

/* Takes a mark_done. */
enum shmgc_verdict shmgc_quorum_report(struct shmgc_quorum *quorum, unsigned int worker, u64 sent,
				       u64 received)
{
	record(quorum, worker, sent, received, true);
	return open_wave(quorum);
}

/* Takes a confirmed. A worker that answers that it is busy reports again later. */
enum shmgc_verdict shmgc_quorum_answer(struct shmgc_quorum *quorum, unsigned int worker, u64 sent,
				       u64 received, bool idle)
{
	u64 total;

	record(quorum, worker, sent, received, idle);
	quorum->spoiled |= !idle;
	if (--quorum->awaited)
		return SHMGC_QUORUM_WAIT;
	if (!quorum->spoiled && balanced(quorum, &total) && total == quorum->asked)
		return SHMGC_QUORUM_DONE;
	return open_wave(quorum);
}
