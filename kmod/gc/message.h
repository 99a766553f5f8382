/* SPDX-License-Identifier: GPL-2.0 */
/* What collectors say to each other. docs/design.md shows the order within a cycle. */
#ifndef _SHMGC_GC_MESSAGE_H
#define _SHMGC_GC_MESSAGE_H

#include "base.h"

/* The comments give each message's words. */
enum shmgc_message_id {
	SHMGC_MSG_START = 0x11,
	SHMGC_MSG_COMPACT = 0x12, /* the first region of the receiver's plan */
	SHMGC_MSG_FLUSH = 0x13, /* mask of the workers that moved something */
	SHMGC_MSG_MARK_DONE = 0x14, /* batches sent, batches received */
	SHMGC_MSG_COMPACT_DONE = 0x15, /* words moved */
	SHMGC_MSG_FLUSH_DONE = 0x16, /* blocks scanned for roots */
	SHMGC_MSG_FINISH = 0x17,
	SHMGC_MSG_CONFIRM = 0x18,
	SHMGC_MSG_CONFIRMED = 0x19, /* batches sent, batches received, whether idle */
	SHMGC_MSG_MARKED = 0x1a, /* references */
	SHMGC_MSG_MOVE = 0x1b, /* the source region whose destination is vacant */
	SHMGC_MSG_MAP_QUERY = 0x1c,
	SHMGC_MSG_MAP_INFO = 0x1d, /* first and end address of the regions that moved */
	SHMGC_MSG_LARGE_QUERY = 0x1e,
	SHMGC_MSG_LARGE_INFO = 0x1f, /* live large words, live small words, words to gain */
};

#define SHMGC_MSG_FIRST SHMGC_MSG_START
#define SHMGC_MSG_KINDS (SHMGC_MSG_LARGE_INFO - SHMGC_MSG_FIRST + 1)

/* Makes a message 512 bytes. */
#define SHMGC_BATCH_REFS 61

struct shmgc_gc;

/* @from and @to number the cycle's workers. */
struct shmgc_envelope {
	struct shmgc_gc *gc;
	u64 cycle;
	u8 id;
	u8 from;
	u8 to;
	u8 count;
};

struct shmgc_message {
	struct shmgc_envelope envelope;
	u64 words[SHMGC_BATCH_REFS];
};

#endif /* _SHMGC_GC_MESSAGE_H */
