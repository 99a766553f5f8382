/* SPDX-License-Identifier: GPL-2.0 */
/* Rewriting the references to objects that have moved. */
#ifndef _SHMGC_GC_FLUSH_H
#define _SHMGC_GC_FLUSH_H

#include "gc/util/base.h"

struct shmgc_worker;

/**
 * struct shmgc_flushing - a worker's state while it rewrites references
 * @indexed: its own regions' offsets are ready
 * @askers: mask of the workers that wait for those
 * @awaited: the owners whose answers it waits for
 * @own_first: start of its own regions that moved
 * @own_end: and their end
 * @first: start of all regions that moved, as far as it has been told
 * @end: and their end
 */
struct shmgc_flushing {
	bool indexed;
	u64 askers;
	unsigned int awaited;
	u64 own_first;
	u64 own_end;
	u64 first;
	u64 end;
};

void shmgc_flush_begin(struct shmgc_worker *worker, u64 movers);
void shmgc_flush_query(struct shmgc_worker *worker, unsigned int asker);
void shmgc_flush_info(struct shmgc_worker *worker, u64 first, u64 end);

#endif /* _SHMGC_GC_FLUSH_H */
