/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What pins, tickets and messages have in common: a reference that the kernel
 * holds at a client's expense, and that may outlast that client.
 */
#ifndef _SHMGC_HOLD_H
#define _SHMGC_HOLD_H

#include "core/client.h"

/**
 * struct shmgc_hold - the first member of a pin, a ticket or a message
 * @anchor: the collector's view; behind the gate
 * @payer: held
 * @size: of the struct that this begins
 */
struct shmgc_hold {
	struct shmgc_anchor anchor;
	struct shmgc_payer *payer;
	size_t size;
};

extern struct shmgc_service shmgc_hold_service;

void *shmgc_payer_alloc(struct shmgc_client *client, size_t size, struct shmgc_payer **payer);
void shmgc_payer_free(struct shmgc_payer *payer, void *memory, size_t size);

void *shmgc_hold_alloc(struct shmgc_client *client, size_t size, u32 kind);
void shmgc_hold_free(struct shmgc_hold *hold);
void shmgc_hold_disown(struct shmgc_gc *gc, struct shmgc_hold *hold);
void shmgc_hold_drop(struct shmgc_gc *gc, struct shmgc_hold *hold);

#endif /* _SHMGC_HOLD_H */
