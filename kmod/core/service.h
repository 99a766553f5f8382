/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A service adds something to heaps and clients, such as roots or pins. It keeps its
 * state to itself, and is told of their lives through these hooks. files/services.c
 * has the table of all services.
 */
#ifndef _SHMGC_SERVICE_H
#define _SHMGC_SERVICE_H

#include <linux/types.h>

struct shmgc_client;
struct shmgc_heap;

/**
 * struct shmgc_service - every member is optional
 * @heap_size: bytes of state in each heap, zeroed at first; see shmgc_heap_state()
 * @client_size: the same for each client; see shmgc_client_state()
 * @init_heap: a heap is being made, in the creator's context
 * @before_reset: every client has been evicted; lets go of the objects that the service holds
 * @after_reset: and now every object has been freed
 * @destroy_heap: the last reference has gone, or a later service's @init_heap failed
 * @init_client: a client is being made, in the context of the task that attaches
 * @clone: copies what a fork inherits. Both clients have joined, and either may leave.
 * @leave: the client has ended or been evicted, and the collector has let go of it
 * @destroy_client: its file is released, or a later service's @init_client failed
 * @heap_offset: set by shmgc_services_register()
 * @client_offset: likewise
 *
 * @destroy_heap, @leave and @destroy_client run in the reverse of the table's order. The
 * hooks of a reset are called under admin_lock and @leave under clients_lock. The others hold
 * no lock, so a service guards its state with heap->lock.
 *
 * @leave can run while an ioctl or @clone is adding to the same client. Whatever adds must check
 * shmgc_mutator_is_gone() under heap->lock, or @leave would miss the addition.
 */
struct shmgc_service {
	size_t heap_size;
	size_t client_size;

	int (*init_heap)(struct shmgc_heap *heap);
	void (*before_reset)(struct shmgc_heap *heap);
	void (*after_reset)(struct shmgc_heap *heap);
	void (*destroy_heap)(struct shmgc_heap *heap);

	int (*init_client)(struct shmgc_client *client);
	int (*clone)(struct shmgc_client *clone, struct shmgc_client *parent);
	void (*leave)(struct shmgc_client *client, bool evicted);
	void (*destroy_client)(struct shmgc_client *client);

	size_t heap_offset;
	size_t client_offset;
};

void shmgc_services_register(struct shmgc_service *const *table, unsigned int count);

/* For heap.c and client.c. An init that fails leaves nothing to destroy. */
size_t shmgc_services_heap_size(void);
int shmgc_services_init_heap(struct shmgc_heap *heap);
void shmgc_services_before_reset(struct shmgc_heap *heap);
void shmgc_services_after_reset(struct shmgc_heap *heap);
void shmgc_services_destroy_heap(struct shmgc_heap *heap);
size_t shmgc_services_client_size(void);
int shmgc_services_init_client(struct shmgc_client *client);
int shmgc_services_clone(struct shmgc_client *clone, struct shmgc_client *parent);
void shmgc_services_leave(struct shmgc_client *client, bool evicted);
void shmgc_services_destroy_client(struct shmgc_client *client);

#endif /* _SHMGC_SERVICE_H */
