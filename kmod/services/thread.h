/* SPDX-License-Identifier: GPL-2.0 */
/* The slots through which a client's threads enter sections, allocate and store. */
#ifndef _SHMGC_THREAD_H
#define _SHMGC_THREAD_H

#include "core/client.h"

extern struct shmgc_service shmgc_thread_service;

struct shmgc_mutator_thread *shmgc_thread_current(struct shmgc_client *client, u32 index);
bool shmgc_thread_claims_section(struct shmgc_client *client);
int shmgc_thread_make_inert(struct shmgc_client *clone, u32 index);
int shmgc_ioctl_thread_add(struct shmgc_client *client, void *data);
int shmgc_ioctl_thread_remove(struct shmgc_client *client, void *data);

#endif /* _SHMGC_THREAD_H */
