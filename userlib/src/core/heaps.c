// SPDX-License-Identifier: MIT
/* The list of the heaps that this process has open. */
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"

static pthread_mutex_t heaps_lock = PTHREAD_MUTEX_INITIALIZER;
static shmgc_heap *heaps;
static uint64_t last_serial;

void shmgc__lock_heaps(void)
{
	shmgc__lock(&heaps_lock);
}

bool shmgc__try_lock_heaps(void)
{
	return shmgc__try_lock(&heaps_lock);
}

void shmgc__unlock_heaps(void)
{
	shmgc__unlock(&heaps_lock);
}

void shmgc__reset_heaps_lock(void)
{
	pthread_mutex_init(&heaps_lock, NULL);
}

uint64_t shmgc__new_serial_locked(void)
{
	return ++last_serial;
}

void shmgc__heaps_add_locked(shmgc_heap *heap)
{
	heap->next = heaps;
	heaps = heap;
}

void shmgc__heaps_remove_locked(shmgc_heap *heap)
{
	shmgc_heap **link = &heaps;

	while (*link != heap)
		link = &(*link)->next;
	*link = heap->next;
}

shmgc_heap *shmgc__heaps_locked(void)
{
	return heaps;
}

shmgc_heap *shmgc__heap_by_serial_locked(uint64_t serial)
{
	shmgc_heap *heap = heaps;

	while (heap && heap->serial != serial)
		heap = heap->next;
	return heap;
}

/* A heap that this process lost in a fork still takes up its addresses, so it counts too. */
shmgc_heap *shmgc__find_attached_locked(uint64_t id)
{
	shmgc_heap *heap = heaps;

	while (heap && (heap->id != id || !heap->layout.control))
		heap = heap->next;
	return heap;
}

shmgc_heap *shmgc__find(uint64_t id)
{
	shmgc_heap *heap;

	shmgc__lock_heaps();
	heap = shmgc__find_attached_locked(id);
	if (heap)
		heap->opens++;
	shmgc__unlock_heaps();
	return heap;
}

void shmgc__retain(shmgc_heap *heap)
{
	shmgc__lock_heaps();
	heap->opens++;
	shmgc__unlock_heaps();
}
