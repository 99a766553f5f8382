/* SPDX-License-Identifier: MIT */
/* A short queue in which work waits while the memory that it will need is prefetched. */
#ifndef SHMGC_IMAGE_QUEUE_H
#define SHMGC_IMAGE_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#define QUEUE_SIZE 16

/* A word of the capture that holds a reference, and the header that it leads to. */
struct edge {
	uint64_t slot;
	uint64_t target;
};

struct queue {
	struct edge edges[QUEUE_SIZE];
	unsigned int head;
	unsigned int tail;
};

static inline bool queue_is_empty(const struct queue *queue)
{
	return queue->tail == queue->head;
}

static inline bool queue_is_full(const struct queue *queue)
{
	return queue->tail - queue->head == QUEUE_SIZE;
}

static inline void queue_put(struct queue *queue, struct edge edge)
{
	queue->edges[queue->tail++ % QUEUE_SIZE] = edge;
}

static inline struct edge queue_take(struct queue *queue)
{
	return queue->edges[queue->head++ % QUEUE_SIZE];
}

#endif /* SHMGC_IMAGE_QUEUE_H */
