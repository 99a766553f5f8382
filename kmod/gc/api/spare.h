/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHMGC_GC_SPARE_H
#define _SHMGC_GC_SPARE_H

#include "gc/mutator/mutator.h"

void shmgc_spares_lend(struct shmgc_mutator_thread *thread);

#endif /* _SHMGC_GC_SPARE_H */
