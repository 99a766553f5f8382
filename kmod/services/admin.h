/* SPDX-License-Identifier: GPL-2.0 */
/* Managing a heap: its settings, collecting on request, evicting and resetting. */
#ifndef _SHMGC_ADMIN_H
#define _SHMGC_ADMIN_H

#include "core/heap.h"

int shmgc_ioctl_set(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_collect(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_evict(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_reset(struct shmgc_heap *heap, void *data);

#endif /* _SHMGC_ADMIN_H */
