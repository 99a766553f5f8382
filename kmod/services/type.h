/* SPDX-License-Identifier: GPL-2.0 */
/* A heap's types: a layout for the collector, and a description that only user space reads. */
#ifndef _SHMGC_TYPE_H
#define _SHMGC_TYPE_H

#include "core/heap.h"

extern struct shmgc_service shmgc_type_service;

int shmgc_type_define(struct shmgc_heap *heap, struct shmgc_ioc_type *arg, bool may_create);
int shmgc_ioctl_type_get(struct shmgc_heap *heap, void *data);

#endif /* _SHMGC_TYPE_H */
