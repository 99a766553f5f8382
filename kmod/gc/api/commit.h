/* SPDX-License-Identifier: GPL-2.0 */
/* Giving regions memory and taking it back. All but the last need grow_lock. */
#ifndef _SHMGC_GC_COMMIT_H
#define _SHMGC_GC_COMMIT_H

#include "gc/heap/heap.h"

struct shmgc_region *shmgc_commit_region(struct shmgc_gc *gc, size_t index);
int shmgc_commit_small(struct shmgc_gc *gc);
int shmgc_commit_minimum(struct shmgc_gc *gc);
void shmgc_commit_shrink(struct shmgc_gc *gc, s64 bytes);
int shmgc_commit_make_room(struct shmgc_gc *gc, long regions);
void shmgc_commit_release(struct shmgc_gc *gc, struct list_head *regions);

#endif /* _SHMGC_GC_COMMIT_H */
