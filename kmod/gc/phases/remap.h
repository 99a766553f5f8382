/* SPDX-License-Identifier: GPL-2.0 */
/* The stages that pack large objects. */
#ifndef _SHMGC_GC_REMAP_H
#define _SHMGC_GC_REMAP_H

#include "gc/phases/cycle.h"

bool shmgc_remap_plan(struct shmgc_cycle *cycle);
bool shmgc_remap(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_REMAP_H */
