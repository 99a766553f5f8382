/* SPDX-License-Identifier: GPL-2.0 */
/* Moving objects as planned. */
#ifndef _SHMGC_GC_COMPACT_H
#define _SHMGC_GC_COMPACT_H

#include "gc/phases/scratch.h"

struct shmgc_worker;

/**
 * struct shmgc_moving - a worker's state while it compacts
 * @left: its regions that have not moved yet
 * @words: moved so far
 * @ready: regions whose destinations are vacant
 * @vacated: regions whose sources have not all been told
 */
struct shmgc_moving {
	u64 left;
	u64 words;
	struct shmgc_queue ready;
	struct shmgc_queue vacated;
};

void shmgc_compact_begin(struct shmgc_worker *worker, struct shmgc_region *plan);
void shmgc_compact_vacant(struct shmgc_worker *worker, struct shmgc_region *source);
u64 shmgc_compact_region(struct shmgc_region *region);

#endif /* _SHMGC_GC_COMPACT_H */
