/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Deciding that marking has ended: termination detection by counting messages, as
 * in Mattern's four-counter method.
 *
 * Workers report their counts of batches whenever they fall idle. Reports are
 * made at different times, so they can balance while a batch is still on its
 * way. A second wave therefore asks everyone again. Counts only rise, so if it
 * finds all idle with the same total, nothing happened between the two waves
 * and nothing is in flight.
 */
#ifndef _SHMGC_GC_TERMINATION_H
#define _SHMGC_GC_TERMINATION_H

#include "gc/sched/collector.h"

enum shmgc_termination_result {
	SHMGC_TERMINATION_WAIT,
	SHMGC_TERMINATION_ASK, /* send confirm to every worker */
	SHMGC_TERMINATION_DONE,
};

/**
 * struct shmgc_termination - the coordinator's view of marking
 * @size: number of workers
 * @idle: mask of those whose last word was that they are idle
 * @awaited: answers missing from the open wave, or 0
 * @asked: the balanced total that opened the wave
 * @spoiled: an answer in this wave was not idle
 * @sent: each worker's last count of batches sent
 * @received: and of batches received
 */
struct shmgc_termination {
	unsigned int size;
	u64 idle;
	unsigned int awaited;
	u64 asked;
	bool spoiled;
	u64 sent[SHMGC_WORKERS_MAX];
	u64 received[SHMGC_WORKERS_MAX];
};

void shmgc_termination_init(struct shmgc_termination *detector, unsigned int size);
enum shmgc_termination_result shmgc_termination_report(struct shmgc_termination *detector,
						       unsigned int worker, u64 sent, u64 received);
enum shmgc_termination_result shmgc_termination_answer(struct shmgc_termination *detector,
						       unsigned int worker, u64 sent, u64 received,
						       bool idle);

#endif /* _SHMGC_GC_TERMINATION_H */
