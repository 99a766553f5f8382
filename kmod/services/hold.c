// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "services/hold.h"

/* A second account of a client's, which lasts while anything is charged to it. */
struct shmgc_payer {
	refcount_t refs;
	struct shmgc_account account;
};

static struct shmgc_payer **payer_of(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_hold_service);
}

static int init_client(struct shmgc_client *client)
{
	struct shmgc_payer *payer = kzalloc(sizeof(*payer), SHMGC_GFP);

	if (!payer || shmgc_account_open(&payer->account)) {
		kfree(payer);
		return -ENOMEM;
	}
	refcount_set(&payer->refs, 1);
	*payer_of(client) = payer;
	return 0;
}

static void put_payer(struct shmgc_payer *payer)
{
	if (!refcount_dec_and_test(&payer->refs))
		return;
	shmgc_account_close(&payer->account);
	kfree(payer);
}

static void destroy_client(struct shmgc_client *client)
{
	put_payer(*payer_of(client));
}

struct shmgc_service shmgc_hold_service = {
	.client_size = sizeof(struct shmgc_payer *),
	.init_client = init_client,
	.destroy_client = destroy_client,
};

/* Zeroed memory that may outlast the client, or an ERR_PTR(). Sets *@payer for freeing it. */
void *shmgc_payer_alloc(struct shmgc_client *client, size_t size, struct shmgc_payer **payer)
{
	void *memory;

	*payer = *payer_of(client);
	memory = shmgc_account_alloc(&(*payer)->account, size);
	if (!IS_ERR(memory))
		refcount_inc(&(*payer)->refs);
	return memory;
}

void shmgc_payer_free(struct shmgc_payer *payer, void *memory, size_t size)
{
	shmgc_account_free(&payer->account, memory, size);
	put_payer(payer);
}

/* A struct of @size bytes that begins with a hold and is otherwise zero, or an ERR_PTR(). */
void *shmgc_hold_alloc(struct shmgc_client *client, size_t size, u32 kind)
{
	struct shmgc_payer *payer;
	struct shmgc_hold *hold = shmgc_payer_alloc(client, size, &payer);

	if (IS_ERR(hold))
		return hold;
	hold->payer = payer;
	hold->size = size;
	hold->anchor.kind = kind;
	hold->anchor.client = kind == SHMGC_HELD_MESSAGE ? 0 : client->id;
	return hold;
}

/* Its anchor is not in the heap. */
void shmgc_hold_free(struct shmgc_hold *hold)
{
	shmgc_payer_free(hold->payer, hold, hold->size);
}

/* Its client has left. */
void shmgc_hold_disown(struct shmgc_gc *gc, struct shmgc_hold *hold)
{
	shmgc_gate_enter_nofail(gc);
	hold->anchor.client = 0;
	shmgc_gate_leave(gc);
	cond_resched();
}

/* Lets go of the reference, which may have been the object's last, and frees the hold. */
void shmgc_hold_drop(struct shmgc_gc *gc, struct shmgc_hold *hold)
{
	shmgc_gate_enter_nofail(gc);
	shmgc_anchor_remove(gc, &hold->anchor);
	shmgc_gc_note_garbage(gc);
	shmgc_gate_leave(gc);
	shmgc_hold_free(hold);
	cond_resched();
}
