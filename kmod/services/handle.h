/* SPDX-License-Identifier: GPL-2.0 */
/* The shared pages of a client's handle table. */
#ifndef _SHMGC_HANDLE_H
#define _SHMGC_HANDLE_H

#include "core/client.h"

extern struct shmgc_service shmgc_handle_service;

u32 shmgc_handle_count(struct shmgc_client *client);
int shmgc_ioctl_handles(struct shmgc_client *client, void *data);

#endif /* _SHMGC_HANDLE_H */
