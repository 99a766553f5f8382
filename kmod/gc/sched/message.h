/* SPDX-License-Identifier: GPL-2.0 */
/* A message between collectors. gc.h lists the kinds. */
#ifndef _SHMGC_GC_MESSAGE_H
#define _SHMGC_GC_MESSAGE_H

#include "gc/util/base.h"

/* Makes a message 512 bytes. */
#define SHMGC_BATCH_REFS 61

struct shmgc_job;

/* A trace's messages wait while their heap is paused, so the cycles' have a ring of their own. */
enum shmgc_lane {
	SHMGC_LANE_CYCLES,
	SHMGC_LANE_TRACES,
	SHMGC_LANES
};

/**
 * struct shmgc_envelope - a message's header
 * @to: the job that receives it
 * @cycle: the number of the cycle or the trace that it belongs to
 * @id: enum shmgc_message_id
 * @from: the sender's number among its workers or tracers
 * @count: words in the message
 * @lane: enum shmgc_lane
 */
struct shmgc_envelope {
	struct shmgc_job *to;
	u64 cycle;
	u8 id;
	u8 from;
	u8 count;
	u8 lane;
};

struct shmgc_message {
	struct shmgc_envelope envelope;
	u64 words[SHMGC_BATCH_REFS];
};

/* References for another owner. Holds a short batch and all that one unit of work can add. */
struct shmgc_batch {
	u32 count;
	u64 refs[2 * SHMGC_BLOCK_WORDS];
};

#endif /* _SHMGC_GC_MESSAGE_H */
