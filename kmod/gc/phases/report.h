/* SPDX-License-Identifier: GPL-2.0 */
/* What a cycle does for the heap's trace, before and after its own work. */
#ifndef _SHMGC_GC_REPORT_H
#define _SHMGC_GC_REPORT_H

#include "gc/phases/cycle.h"

bool shmgc_report_cancel(struct shmgc_cycle *cycle);
bool shmgc_report_evacuate(struct shmgc_cycle *cycle);
bool shmgc_report_roots(struct shmgc_cycle *cycle);
bool shmgc_report_close(struct shmgc_cycle *cycle);

#endif /* _SHMGC_GC_REPORT_H */
