/* SPDX-License-Identifier: GPL-2.0 */
/* Finding heaps by id and by name, and who may use them. */
#ifndef _SHMGC_REGISTRY_H
#define _SHMGC_REGISTRY_H

#include "core/heap.h"

extern struct shmgc_service shmgc_registry_service;

void shmgc_registry_exit(void);
unsigned long shmgc_registry_count(void);
struct shmgc_heap *shmgc_registry_get(u64 id);
struct shmgc_heap *shmgc_registry_get_next(unsigned long *id);
bool shmgc_registry_is_owner(struct shmgc_heap *heap);
int shmgc_registry_set_access(struct shmgc_heap *heap, u32 mask, const struct shmgc_config *config,
			      bool apply);
void shmgc_registry_describe(struct shmgc_heap *heap, struct shmgc_heap_info *info);

int shmgc_registry_publish(struct shmgc_heap *heap, bool link);
int shmgc_ioctl_link(struct shmgc_heap *heap, void *data);
struct shmgc_heap *shmgc_registry_open(const struct shmgc_ioc_open *arg);
int shmgc_registry_unlink(const struct shmgc_ioc_unlink *arg);
int shmgc_registry_describe_next(struct shmgc_heap_info *info);

#endif /* _SHMGC_REGISTRY_H */
