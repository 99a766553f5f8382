/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Telling what fills a heap. A thorough cycle marks from the pins, the tickets and the
 * messages last, one kind at a time, so what each round adds is kept by that kind alone.
 */
#ifndef _SHMGC_GC_ATTRIBUTE_H
#define _SHMGC_GC_ATTRIBUTE_H

#include "gc/phases/cycle.h"

bool shmgc_attribute(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_ATTRIBUTE_H */
