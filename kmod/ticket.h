/* SPDX-License-Identifier: GPL-2.0 */
/* Secrets that stand for a reference, and for access to its heap. */
#ifndef _SHMGC_TICKET_H
#define _SHMGC_TICKET_H

#include "client.h"

void shmgc_ticket_init_heap(struct shmgc_heap *heap);
void shmgc_ticket_linger_all(struct shmgc_client *client, bool evicted);
void shmgc_ticket_drop_all(struct shmgc_heap *heap);
int shmgc_ioctl_ticket_issue(struct shmgc_call *call);
int shmgc_ioctl_ticket_open(struct shmgc_call *call);
int shmgc_ioctl_ticket_redeem(struct shmgc_call *call);
int shmgc_ioctl_ticket_revoke(struct shmgc_call *call);

#endif /* _SHMGC_TICKET_H */
