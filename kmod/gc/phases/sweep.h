/* SPDX-License-Identifier: GPL-2.0 */
/* The stage that puts the cycle's regions back: empty ones become free and the rest old. */
#ifndef _SHMGC_GC_SWEEP_H
#define _SHMGC_GC_SWEEP_H

#include "gc/phases/cycle.h"

bool shmgc_sweep(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_SWEEP_H */
