/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls that only look. They all work on a full heap and on a damaged one. */
#ifndef _SHMGC_INSPECT_H
#define _SHMGC_INSPECT_H

#include "core/heap.h"

void shmgc_inspect_counters(struct shmgc_heap *heap, struct shmgc_heap_stats *stats);
int shmgc_ioctl_stats(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_pauses(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_client_next(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_locate(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_held(struct shmgc_heap *heap, void *data);

#endif /* _SHMGC_INSPECT_H */
