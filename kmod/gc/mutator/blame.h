/* SPDX-License-Identifier: GPL-2.0 */
/* Which thread is at fault when a full heap cannot be collected. All of it needs the lock. */
#ifndef _SHMGC_GC_BLAME_H
#define _SHMGC_GC_BLAME_H

#include "gc/mutator/mutator.h"

/**
 * struct shmgc_blame - what the failed attempts at a safepoint add up to
 * @blocked: the last attempt failed, and the heap's patience is at an end
 * @futile_ns: time in failed attempts that somebody waited for, since the last cycle or error
 * @error_stands: since waiters last got -EBUSY no cycle has started, nor has @culprit gone
 * @culprit: whose fault that error is, or NULL
 */
struct shmgc_blame {
	bool blocked;
	u64 futile_ns;
	bool error_stands;
	struct shmgc_mutator_thread *culprit;
};

void shmgc_blame_strike(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 now,
			struct shmgc_mutator_thread **culprit);
void shmgc_blame_judge(struct shmgc_gc *gc, bool has_culprit, unsigned int failures, u64 waited_ns);
void shmgc_blame_fix(struct shmgc_gc *gc, struct shmgc_mutator_thread *culprit);
void shmgc_blame_lift(struct shmgc_gc *gc);
struct shmgc_mutator_thread *shmgc_blame_suspect(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_BLAME_H */
