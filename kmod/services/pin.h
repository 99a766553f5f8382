/* SPDX-License-Identifier: GPL-2.0 */
/* Objects that stay in place, and the keys through which clients share them. */
#ifndef _SHMGC_PIN_H
#define _SHMGC_PIN_H

#include "core/client.h"

extern struct shmgc_service shmgc_pin_service;

bool shmgc_pin_is_in_page(struct shmgc_client *client, u64 address);
u32 shmgc_pin_count(struct shmgc_client *client);
int shmgc_ioctl_pin(struct shmgc_client *client, void *data);
int shmgc_ioctl_pin_share(struct shmgc_client *client, void *data);
int shmgc_ioctl_pin_key(struct shmgc_client *client, void *data);
int shmgc_ioctl_unpin(struct shmgc_client *client, void *data);

#endif /* _SHMGC_PIN_H */
