/* SPDX-License-Identifier: GPL-2.0 */
/* Going through the references outside the heap, a few at a time, during a pause. */
#ifndef _SHMGC_GC_ROOTS_H
#define _SHMGC_GC_ROOTS_H

#include "gc.h"

/* A position. @source is the root table, then handles, then each list of anchors. */
struct shmgc_roots {
	unsigned int source;
	unsigned int last_source;
	u32 index;
	struct list_head *at;
};

/* Up to 64 references, @stride words apart. If they are copies, @shared has the originals. */
struct shmgc_root_run {
	u64 *refs;
	u64 *shared;
	unsigned int count;
	unsigned int stride;
};

void shmgc_roots_begin(struct shmgc_gc *gc, struct shmgc_roots *roots, bool all);
bool shmgc_roots_next(struct shmgc_gc *gc, struct shmgc_roots *roots, struct shmgc_root_run *run);

static inline bool shmgc_roots_left(const struct shmgc_roots *roots)
{
	return roots->at;
}

#endif /* _SHMGC_GC_ROOTS_H */
