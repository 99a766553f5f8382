/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of a heap as it is at one moment, for a program to save or to examine at leisure. */
#ifndef _SHMGC_CAPTURE_H
#define _SHMGC_CAPTURE_H

#include "core/heap.h"

int shmgc_ioctl_capture(struct shmgc_heap *heap, void *data);

#endif /* _SHMGC_CAPTURE_H */
