/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding objects without following references to them. All of this needs the gate,
 * or is called by the coordinator of the cycle that has closed it.
 *
 * Old objects have start bits. Young ones lie end to end from the start of each
 * buffer, up to the first zero header, and get start bits as a walk passes them,
 * so that no stretch is walked twice.
 */
#ifndef _SHMGC_GC_OBJECT_H
#define _SHMGC_GC_OBJECT_H

#include "gc/heap/heap.h"
#include "gc/heap/region.h"

bool shmgc_object_walk(struct shmgc_gc *gc, struct shmgc_region *region, bool mark,
		       struct shmgc_damage *damage);
void shmgc_object_forget_walks(const struct shmgc_gc *gc, struct shmgc_region *region);
u64 shmgc_object_find(struct shmgc_gc *gc, u64 address);
bool shmgc_object_exists(struct shmgc_gc *gc, u64 ref);
u64 shmgc_object_header(struct shmgc_gc *gc, u64 ref);

#endif /* _SHMGC_GC_OBJECT_H */
