// SPDX-License-Identifier: GPL-2.0
#include "gc/sched/ring.h"

/* @size is a power of two. */
int shmgc_ring_init(struct shmgc_ring *ring, u32 size)
{
	if (!is_power_of_2(size))
		return -EINVAL;

	ring->slots = kvcalloc(size, sizeof(*ring->slots), GFP_KERNEL);
	if (!ring->slots)
		return -ENOMEM;
	ring->size = size;
	ring->head = 0;
	ring->tail = 0;
	spin_lock_init(&ring->lock);
	return 0;
}

void shmgc_ring_destroy(struct shmgc_ring *ring)
{
	kvfree(ring->slots);
}

/* Returns false if the ring is full. */
bool shmgc_ring_send(struct shmgc_ring *ring, const struct shmgc_envelope *envelope,
		     const u64 *words)
{
	struct shmgc_message *slot;
	bool room;

	spin_lock(&ring->lock);
	/* Pairs with the release in shmgc_ring_consume(). */
	room = ring->head - smp_load_acquire(&ring->tail) < ring->size;
	if (room) {
		slot = &ring->slots[ring->head & (ring->size - 1)];
		slot->envelope = *envelope;
		memcpy(slot->words, words, envelope->count * sizeof(*words));
		/* Pairs with the acquire in shmgc_ring_peek(). */
		smp_store_release(&ring->head, ring->head + 1);
	}
	spin_unlock(&ring->lock);
	return room;
}
