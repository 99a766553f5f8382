/* SPDX-License-Identifier: GPL-2.0 */
/* Secrets that stand for a reference, and for access to its heap. */
#ifndef _SHMGC_TICKET_H
#define _SHMGC_TICKET_H

#include "core/client.h"

extern struct shmgc_service shmgc_ticket_service;

/* Gives the holder of a ticket access to its heap, or fails. Called under heap->lock. */
typedef int shmgc_ticket_grant_t(struct shmgc_heap *heap, bool writable, void *context);

int shmgc_ticket_open(struct shmgc_ioc_ticket *arg, shmgc_ticket_grant_t *grant, void *context);
int shmgc_ioctl_ticket_issue(struct shmgc_client *client, void *data);
int shmgc_ioctl_ticket_redeem(struct shmgc_client *client, void *data);
int shmgc_ioctl_ticket_revoke(struct shmgc_client *client, void *data);
int shmgc_ioctl_ticket_join(struct shmgc_client *client, void *data);
int shmgc_ioctl_ticket_bind(struct shmgc_client *client, void *data);
int shmgc_ioctl_ticket_end_carrier(struct shmgc_client *client, void *data);

#endif /* _SHMGC_TICKET_H */
