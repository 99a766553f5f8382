/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Named locks and semaphores. A lock has permits, and a client asks for one with a claim.
 *
 * Claims are served in order, so nobody starves. But a waiter may be stopped, and must then hold up
 * nobody. So a free permit is only offered to the first waiter, which has to run to take it:
 *
 *                a permit is free              its client asks
 *      WAITING -------------------> OFFERED -------------------> HELD
 *         ^                            |
 *         | its client asks            | the offer has expired, and
 *         '--------- PASSED <----------' goes to the next waiter
 *
 * A claim that was passed over regains its place in the queue, and its next offer lasts twice as
 * long, so a waiter that is merely slow gets its turn. A new claim is HELD at once if a permit is
 * free. Any state can turn into ENDED.
 *
 * One mutex for each heap guards all of this. Nothing under it waits for a cycle.
 */
#ifndef _SHMGC_LOCK_H
#define _SHMGC_LOCK_H

#include "core/client.h"
#include "services/waiters.h"

struct shmgc_claim;

extern struct shmgc_service shmgc_lock_service;

u64 shmgc_claim_count(struct shmgc_client *client);
struct shmgc_claim *shmgc_claim_get(struct shmgc_client *client, u64 id);
void shmgc_claim_put(struct shmgc_claim *claim);
wait_queue_head_t *shmgc_claim_waitqueue(struct shmgc_claim *claim);
u64 shmgc_claim_id_if_ready(const struct shmgc_claim *claim);

int shmgc_ioctl_claim(struct shmgc_client *client, void *data);
int shmgc_ioctl_claim_wait(struct shmgc_client *client, void *data);
int shmgc_ioctl_claim_end(struct shmgc_client *client, void *data);
int shmgc_ioctl_claim_next(struct shmgc_heap *heap, void *data);

#endif /* _SHMGC_LOCK_H */
