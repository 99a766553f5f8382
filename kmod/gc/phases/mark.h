/* SPDX-License-Identifier: GPL-2.0 */
/* Following references and setting mark bits. */
#ifndef _SHMGC_GC_MARK_H
#define _SHMGC_GC_MARK_H

#include "gc/phases/scratch.h"
#include "gc/sched/message.h"

struct shmgc_worker;

#define SHMGC_STACK_SIZE 4095
#define SHMGC_LOG_SIZE 4096

/**
 * struct shmgc_scan_cursor - a place in a worker's list of regions to scan for roots
 * @region: or NULL at the end
 * @block: the next block of it
 */
struct shmgc_scan_cursor {
	struct shmgc_region *region;
	u32 block;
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
 * @scanning: how far it has scanned for roots
 * @fetching: and how far it has prefetched
 * @blocks: how many it has scanned for roots
 * @logged: entries in the log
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
	struct shmgc_scan_cursor scanning;
	struct shmgc_scan_cursor fetching;
	u64 blocks;
	u32 logged;
};

void shmgc_mark_pass_on(struct shmgc_worker *worker, unsigned int role, u64 ref, u64 place);
void shmgc_mark_refs(struct shmgc_worker *worker, const u64 *refs, unsigned int count,
		     unsigned int stride);
int shmgc_mark_drain(struct shmgc_worker *worker, int budget, u32 deepest);
void shmgc_mark_slots(struct shmgc_worker *worker, const struct shmgc_region *region, u32 block,
		      u64 mask);
void shmgc_mark_rescan(struct shmgc_worker *worker);

#endif /* _SHMGC_GC_MARK_H */
