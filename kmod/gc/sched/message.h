/* SPDX-License-Identifier: GPL-2.0 */
/* A message between collectors. gc.h lists the kinds. */
#ifndef _SHMGC_GC_MESSAGE_H
#define _SHMGC_GC_MESSAGE_H

#include "gc/util/base.h"

/* Makes a message 512 bytes. */
#define SHMGC_BATCH_REFS 61

struct shmgc_job;

/**
 * struct shmgc_envelope - a message's header
 * @to: the job that receives it
 * @cycle: the number of the cycle that it belongs to
 * @id: enum shmgc_message_id
 * @from: the sender's number among that cycle's workers
 * @count: words in the message
 */
struct shmgc_envelope {
	struct shmgc_job *to;
	u64 cycle;
	u8 id;
	u8 from;
	u8 count;
};

struct shmgc_message {
	struct shmgc_envelope envelope;
	u64 words[SHMGC_BATCH_REFS];
};

#endif /* _SHMGC_GC_MESSAGE_H */
