/* SPDX-License-Identifier: GPL-2.0 */
/* Objects that stay in place, and the keys through which clients share them. */
#ifndef _SHMGC_PIN_H
#define _SHMGC_PIN_H

#include "client.h"

void shmgc_pin_init_heap(struct shmgc_heap *heap);
int shmgc_pin_clone_all(struct shmgc_client *clone, struct shmgc_client *parent);
void shmgc_pin_orphan_all(struct shmgc_client *client);
void shmgc_pin_destroy_all(struct shmgc_heap *heap);
bool shmgc_pin_is_in_page(struct shmgc_client *client, u64 address);
u32 shmgc_pin_count(struct shmgc_client *client);
int shmgc_ioctl_pin(struct shmgc_call *call);
int shmgc_ioctl_pin_share(struct shmgc_call *call);
int shmgc_ioctl_pin_key(struct shmgc_call *call);
int shmgc_ioctl_unpin(struct shmgc_call *call);

#endif /* _SHMGC_PIN_H */
