/* SPDX-License-Identifier: GPL-2.0 */
/* The stages before marking, which find the roots and deal out the regions. */
#ifndef _SHMGC_GC_GATHER_H
#define _SHMGC_GC_GATHER_H

#include "gc/phases/cycle.h"

bool shmgc_gather_handles(struct shmgc_cycle *cycle);
bool shmgc_gather_regions(struct shmgc_cycle *cycle);
bool shmgc_gather_dirty(struct shmgc_cycle *cycle);
bool shmgc_gather_pins(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_GATHER_H */
