/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A heap: its GC state, with addresses, memory and clients around it.
 *
 * Lock order:
 *
 *   heap->admin_lock
 *   the GC's grow_lock, or mmap_lock
 *   heap->clients_lock
 *   client->lock, or a client's table of threads
 *   heap->lock
 *   backing->lock, or the registry's lock, or the GC lock and its gate
 *   view->fault_lock, or a channel's lock, or the mutex of the named locks
 *
 * User memory is never touched under any of them. A cycle takes only the GC lock,
 * and tries for fault_lock, so it is safe to wait for the gate under those above it.
 * A cgroup over memory.high makes a long run of allocations sleep, so what a client
 * pays for in bulk is allocated under none of them.
 */
#ifndef _SHMGC_HEAP_H
#define _SHMGC_HEAP_H

#include <linux/refcount.h>

#include "base/workqueue.h"
#include "core/chores.h"
#include "core/service.h"
#include "host/backing.h"
#include "host/pages.h"

/**
 * struct shmgc_heap - a heap
 * @gc: its regions, mutators and cycles
 * @id: never reused
 * @refs: descriptors, clients, and whatever a service keeps it for
 * @account: the creator's
 * @client_bytes: charged to the accounts of its clients
 * @layout: where its parts lie in every client; fixed, and without an id
 * @span: bytes of address space for objects, from layout.data on
 * @cards: the user address of the card table, which follows the objects
 * @summary: and of the summary table
 * @summary_view: the kernel's
 * @backing: the objects' memory
 * @pages: cards, summary and roots
 * @tick: calls shmgc_gc_tick()
 * @chores: clean-up that waits for the gate
 * @destroy: frees the heap, if its last user cannot wait for that
 * @name: fixed; empty for an unnamed heap
 * @resets: rises at the start and at the end of each reset
 * @admin_lock: serializes settings, resets and attaching
 * @clients_lock: guards @clients
 * @clients: those that have not ended or been evicted, by id
 * @lock: guards the services' states, in the heap and in its clients
 * @states: the services' states
 */
struct shmgc_heap {
	struct shmgc_gc *gc;
	u64 id;
	refcount_t refs;
	struct shmgc_account account;
	atomic_long_t client_bytes;
	struct shmgc_client_layout layout;
	u64 span;
	u64 cards;
	u64 summary;
	u8 *summary_view;
	struct shmgc_backing backing;
	struct shmgc_pages pages;
	struct delayed_work tick;
	struct shmgc_chores chores;
	struct work_struct destroy;
	char name[SHMGC_NAME_SIZE];
	atomic64_t resets;

	struct mutex admin_lock; /* guards the settings */
	struct mutex clients_lock; /* guards clients */
	struct list_head clients;
	struct mutex lock; /* guards states */
	u64 states[];
};

static inline void *shmgc_heap_state(struct shmgc_heap *heap, const struct shmgc_service *service)
{
	return (void *)heap->states + service->heap_offset;
}

static inline struct shmgc_heap *shmgc_heap_get(struct shmgc_heap *heap)
{
	refcount_inc(&heap->refs);
	return heap;
}

struct shmgc_heap *shmgc_heap_create(const char *name, struct shmgc_config *config, u64 ceiling);
void shmgc_heap_put(struct shmgc_heap *heap);
void shmgc_heap_clean_up(struct shmgc_heap *heap, struct shmgc_chore *chore,
			 void (*run)(struct shmgc_chore *chore));

#endif /* _SHMGC_HEAP_H */
