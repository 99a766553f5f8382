/* SPDX-License-Identifier: GPL-2.0 */
/* The names of roots, who has them open, and who watches them. */
#ifndef _SHMGC_ROOT_H
#define _SHMGC_ROOT_H

#include "core/client.h"
#include "services/entries.h"

extern struct shmgc_service shmgc_root_service;

struct shmgc_root;

u32 shmgc_root_count(struct shmgc_heap *heap);
void shmgc_root_capture(struct shmgc_heap *heap, struct shmgc_entries *entries);
void shmgc_root_finish(struct shmgc_client *client, struct shmgc_slot *slot);

struct shmgc_root *shmgc_root_watch(struct shmgc_client *client, u32 index);
void shmgc_root_unwatch(struct shmgc_heap *heap, struct shmgc_root *root);
u64 shmgc_root_version(const struct shmgc_root *root);
wait_queue_head_t *shmgc_root_waitqueue(struct shmgc_root *root);

int shmgc_ioctl_root_next(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_root_unlink(struct shmgc_heap *heap, void *data);
int shmgc_ioctl_root_open(struct shmgc_client *client, void *data);
int shmgc_ioctl_root_close(struct shmgc_client *client, void *data);
int shmgc_ioctl_root_wake(struct shmgc_client *client, void *data);

#endif /* _SHMGC_ROOT_H */
