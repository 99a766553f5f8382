/* SPDX-License-Identifier: GPL-2.0 */
/* Following references and setting mark bits. */
#ifndef _SHMGC_GC_MARK_H
#define _SHMGC_GC_MARK_H

#include "gc/phases/scratch.h"

struct shmgc_worker;

#define SHMGC_STACK_SIZE 4095

/* References for another owner. Holds a short batch and all that one unit of work can add. */
struct shmgc_batch {
	u32 count;
	u64 refs[2 * SHMGC_BLOCK_WORDS];
};

/**
 * struct shmgc_marking - a worker's state while it marks
 * @depth: entries on the stack
 * @held: mask of the roles in whose regions it may mark
 * @pending: mask of the workers for whom a batch is not empty
 * @batch_full: a batch is full
 * @reported: it has said that it is idle, and has had no batch since
 * @sent: batches
 * @received: batches
 * @rescan: regions with objects that the stack had no room for
 * @scanning: the next region to scan for roots
 * @block: the next block of it
 * @blocks: how many it has scanned for roots
 */
struct shmgc_marking {
	u32 depth;
	u64 held;
	u64 pending;
	bool batch_full;
	bool reported;
	u64 sent;
	u64 received;
	struct shmgc_queue rescan;
	struct shmgc_region *scanning;
	u32 block;
	u64 blocks;
};

void shmgc_mark_pass_on(struct shmgc_worker *worker, unsigned int role, u64 ref, u64 place);
void shmgc_mark_refs(struct shmgc_worker *worker, const u64 *refs, unsigned int count,
		     unsigned int stride);
int shmgc_mark_drain(struct shmgc_worker *worker, int budget, u32 deepest);
int shmgc_mark_scan_region(struct shmgc_worker *worker, int budget);
void shmgc_mark_rescan(struct shmgc_worker *worker);

#endif /* _SHMGC_GC_MARK_H */
