/* SPDX-License-Identifier: GPL-2.0 */
/* Allocating large objects, each of which gets a run of whole regions. */
#ifndef _SHMGC_GC_LARGE_H
#define _SHMGC_GC_LARGE_H

#include "gc/mutator/mutator.h"

int shmgc_large_alloc(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 header,
		      u32 flags, u64 *object);

#endif /* _SHMGC_GC_LARGE_H */
