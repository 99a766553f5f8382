/* SPDX-License-Identifier: GPL-2.0 */
/* The slow paths of a thread: a new buffer, waiting for a cycle, and reserving room. */
#ifndef _SHMGC_ALLOC_H
#define _SHMGC_ALLOC_H

#include "core/client.h"

int shmgc_ioctl_alloc(struct shmgc_client *client, void *data);
int shmgc_ioctl_sync(struct shmgc_client *client, void *data);
int shmgc_ioctl_reserve(struct shmgc_client *client, void *data);

#endif /* _SHMGC_ALLOC_H */
