// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "core/service.h"

static struct shmgc_service *const *services;
static unsigned int nr_services;
static size_t heap_size, client_size;

/* Lays the services' states end to end, as the kernel does with security modules' blobs. */
void __init shmgc_services_register(struct shmgc_service *const *table, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		table[i]->heap_offset = heap_size;
		table[i]->client_offset = client_size;
		heap_size += ALIGN(table[i]->heap_size, sizeof(u64));
		client_size += ALIGN(table[i]->client_size, sizeof(u64));
	}
	services = table;
	nr_services = count;
}

size_t shmgc_services_heap_size(void)
{
	return heap_size;
}

static void destroy_heap(struct shmgc_heap *heap, unsigned int count)
{
	while (count--) {
		if (services[count]->destroy_heap)
			services[count]->destroy_heap(heap);
	}
}

int shmgc_services_init_heap(struct shmgc_heap *heap)
{
	unsigned int i;
	int err;

	for (i = 0; i < nr_services; i++) {
		err = services[i]->init_heap ? services[i]->init_heap(heap) : 0;
		if (err) {
			destroy_heap(heap, i);
			return err;
		}
	}
	return 0;
}

void shmgc_services_destroy_heap(struct shmgc_heap *heap)
{
	destroy_heap(heap, nr_services);
}

void shmgc_services_before_reset(struct shmgc_heap *heap)
{
	unsigned int i;

	for (i = 0; i < nr_services; i++) {
		if (services[i]->before_reset)
			services[i]->before_reset(heap);
	}
}

void shmgc_services_after_reset(struct shmgc_heap *heap)
{
	unsigned int i;

	for (i = 0; i < nr_services; i++) {
		if (services[i]->after_reset)
			services[i]->after_reset(heap);
	}
}

size_t shmgc_services_client_size(void)
{
	return client_size;
}

static void destroy_client(struct shmgc_client *client, unsigned int count)
{
	while (count--) {
		if (services[count]->destroy_client)
			services[count]->destroy_client(client);
	}
}

int shmgc_services_init_client(struct shmgc_client *client)
{
	unsigned int i;
	int err;

	for (i = 0; i < nr_services; i++) {
		err = services[i]->init_client ? services[i]->init_client(client) : 0;
		if (err) {
			destroy_client(client, i);
			return err;
		}
	}
	return 0;
}

void shmgc_services_destroy_client(struct shmgc_client *client)
{
	destroy_client(client, nr_services);
}

int shmgc_services_clone(struct shmgc_client *clone, struct shmgc_client *parent)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < nr_services && !err; i++) {
		if (services[i]->clone)
			err = services[i]->clone(clone, parent);
	}
	return err;
}

void shmgc_services_leave(struct shmgc_client *client, bool evicted)
{
	unsigned int i = nr_services;

	while (i--) {
		if (services[i]->leave)
			services[i]->leave(client, evicted);
	}
}
