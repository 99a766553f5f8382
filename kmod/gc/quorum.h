/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Deciding that marking has ended.
 *
 * Workers report their counts of batches whenever they fall idle. Reports are
 * made at different times, so they can balance while a batch is still on its
 * way. A second wave therefore asks everyone again. Counts only rise, so if it
 * finds all idle with the same total, nothing happened between the two waves
 * and nothing is in flight.
 */
#ifndef _SHMGC_GC_QUORUM_H
#define _SHMGC_GC_QUORUM_H

#include "collector.h"

enum shmgc_verdict {
	SHMGC_QUORUM_WAIT,
	SHMGC_QUORUM_ASK, /* send confirm to every worker */
	SHMGC_QUORUM_DONE,
};

/**
 * struct shmgc_quorum - the coordinator's view of marking
 * @size: number of workers
 * @idle: mask of those whose last word was that they are idle
 * @awaited: answers missing from the open wave, or 0
 * @asked: the balanced total that opened the wave
 * @spoiled: an answer in this wave was not idle
 * @sent: each worker's last count of batches sent
 * @received: and of batches received
 */
struct shmgc_quorum {
	unsigned int size;
	u64 idle;
	unsigned int awaited;
	u64 asked;
	bool spoiled;
	u64 sent[SHMGC_WORKERS_MAX];
	u64 received[SHMGC_WORKERS_MAX];
};

void shmgc_quorum_init(struct shmgc_quorum *quorum, unsigned int size);
enum shmgc_verdict shmgc_quorum_report(struct shmgc_quorum *quorum, unsigned int worker, u64 sent,
				       u64 received);
enum shmgc_verdict shmgc_quorum_answer(struct shmgc_quorum *quorum, unsigned int worker, u64 sent,
				       u64 received, bool idle);

#endif /* _SHMGC_GC_QUORUM_H */
