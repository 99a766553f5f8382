/* SPDX-License-Identifier: GPL-2.0 */
/* Sharing the marking between workers. */
#ifndef _SHMGC_GC_OWNERSHIP_H
#define _SHMGC_GC_OWNERSHIP_H

#include "gc/phases/cycle.h"

void shmgc_ownership_begin(struct shmgc_worker *worker);
void shmgc_ownership_resume(struct shmgc_cycle *cycle, u32 kind);
bool shmgc_ownership_receive(struct shmgc_worker *worker, const u64 *refs, unsigned int count);

#endif /* _SHMGC_GC_OWNERSHIP_H */
