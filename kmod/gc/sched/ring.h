/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bounded queue of messages with many senders and one receiver, which reads
 * them in place and may leave one there for later.
 *
 * Senders fill a slot and then release @head; the receiver acquires it. The
 * receiver is done with a slot before it releases @tail; senders acquire that.
 */
#ifndef _SHMGC_GC_RING_H
#define _SHMGC_GC_RING_H

#include "gc/sched/message.h"

struct shmgc_ring {
	struct shmgc_message *slots;
	u32 size;
	spinlock_t lock ____cacheline_aligned; /* serializes senders */
	u32 head;
	u32 tail ____cacheline_aligned;
};

int shmgc_ring_init(struct shmgc_ring *ring, u32 size);
void shmgc_ring_destroy(struct shmgc_ring *ring);
bool shmgc_ring_send(struct shmgc_ring *ring, const struct shmgc_envelope *envelope,
		     const u64 *words);

/* The oldest message, or NULL. It stays in the ring until shmgc_ring_consume(). */
static inline const struct shmgc_message *shmgc_ring_peek(struct shmgc_ring *ring)
{
	/* Pairs with the release in shmgc_ring_send(). */
	if (smp_load_acquire(&ring->head) == ring->tail)
		return NULL;
	return &ring->slots[ring->tail & (ring->size - 1)];
}

static inline void shmgc_ring_consume(struct shmgc_ring *ring)
{
	/* Pairs with the acquire in shmgc_ring_send(). */
	smp_store_release(&ring->tail, ring->tail + 1);
}

#endif /* _SHMGC_GC_RING_H */
