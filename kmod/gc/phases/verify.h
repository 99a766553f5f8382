/* SPDX-License-Identifier: GPL-2.0 */
/* The stage that checks a heap, before and after the others. */
#ifndef _SHMGC_GC_VERIFY_H
#define _SHMGC_GC_VERIFY_H

#include "gc/phases/cycle.h"

bool shmgc_verify(struct shmgc_cycle *cycle);
bool shmgc_verify_handles(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_VERIFY_H */
