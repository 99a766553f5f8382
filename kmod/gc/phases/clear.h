/* SPDX-License-Identifier: GPL-2.0 */
/* The stage after marking that clears a full cycle's weak references. */
#ifndef _SHMGC_GC_CLEAR_H
#define _SHMGC_GC_CLEAR_H

#include "gc/phases/cycle.h"

bool shmgc_clear_weak(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_CLEAR_H */
