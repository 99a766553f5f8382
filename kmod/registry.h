/* SPDX-License-Identifier: GPL-2.0 */
/* Finding heaps by id and by name, and who may use them. */
#ifndef _SHMGC_REGISTRY_H
#define _SHMGC_REGISTRY_H

#include "heap.h"

void shmgc_registry_exit(void);
unsigned long shmgc_registry_count(void);
struct shmgc_heap *shmgc_registry_get(u64 id);
struct shmgc_heap *shmgc_registry_get_next(unsigned long *id);
void shmgc_registry_forget(struct shmgc_heap *heap);
bool shmgc_registry_is_owner(struct shmgc_heap *heap);
int shmgc_registry_set_access(struct shmgc_heap *heap, u32 mask, const struct shmgc_config *config,
			      bool apply);
void shmgc_registry_describe(struct shmgc_heap *heap, struct shmgc_heap_info *info);

int shmgc_ioctl_open(struct shmgc_call *call);
int shmgc_ioctl_unlink(struct shmgc_call *call);
int shmgc_ioctl_heap_next(struct shmgc_call *call);

#endif /* _SHMGC_REGISTRY_H */
