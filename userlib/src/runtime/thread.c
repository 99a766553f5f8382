// SPDX-License-Identifier: MIT
/*
 * Finding the calling thread's slot.
 *
 * A thread knows a heap by its serial number, never by its address. So closing
 * a heap or forking need not visit other threads: their entries just stop matching.
 */
#include <stdlib.h>

#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/tls.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"
#include "runtime/checker.h"
#include "runtime/thread.h"

struct shmgc__registration {
	uint64_t serial;
	shmgc_thread *slot;
};

/* The heap that the thread entered last. Finding its slot again takes no call. */
static __thread SHMGC__TLS_MODEL struct shmgc__registration last;

static void unregister_locked(const struct shmgc__registration *registration)
{
	shmgc_heap *heap = shmgc__heap_by_serial_locked(registration->serial);
	shmgc_thread *t = registration->slot;
	struct shmgc_ioc_index request = {};

	if (!heap)
		return;
	if (heap->checker)
		heap->checker->thread_exit(t);
	request.index = t - (shmgc_thread *)heap->layout.slots;
	__atomic_store_n(&t->state, t->state & ~SHMGC_DEPTH_MASK, __ATOMIC_RELEASE);
	shmgc__ioctl(&heap->client_fd, SHMGC_IOC_THREAD_REMOVE, &request);
}

static void unregister_all(struct shmgc__thread *self)
{
	shmgc__lock_heaps();
	for (unsigned int i = 0; i < self->count; i++)
		unregister_locked(&self->registrations[i]);
	shmgc__unlock_heaps();
	shmgc__forget_last_slot();
	free(self->registrations);
}

shmgc_thread *shmgc__own_slot(const shmgc_heap *heap)
{
	struct shmgc__thread *self = shmgc__self(false);

	shmgc__finish_fork();
	for (unsigned int i = 0; self && i < self->count; i++) {
		if (self->registrations[i].serial == heap->serial)
			return self->registrations[i].slot;
	}
	return NULL;
}

/* Drops the entries of closed heaps, and makes room for one more. */
static int make_room(struct shmgc__thread *self)
{
	struct shmgc__registration *entries = self->registrations;
	unsigned int kept = 0;

	/* The lock's holder may be waiting for a pause, and a later call can do this as well. */
	if (self->count && shmgc__try_lock_heaps()) {
		for (unsigned int i = 0; i < self->count; i++) {
			if (shmgc__heap_by_serial_locked(entries[i].serial))
				entries[kept++] = entries[i];
		}
		shmgc__unlock_heaps();
		self->count = kept;
	}
	entries = reallocarray(entries, self->count + 1, sizeof(*entries));
	if (!entries)
		return -1;
	self->registrations = entries;
	self->unregister = unregister_all;
	return 0;
}

static shmgc_thread *register_thread(shmgc_heap *heap)
{
	struct shmgc__thread *self = shmgc__self(true);
	struct shmgc_ioc_index request = {};
	shmgc_thread *t;

	if (shmgc__need_client(heap))
		return NULL;
	if (!self || make_room(self)) {
		shmgc__fail_no_memory();
		return NULL;
	}
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_THREAD_ADD, &request)) {
		if (errno == EBADF)
			shmgc__fail_errno(heap, "register a thread");
		else
			shmgc__fail_errno(heap, "register a thread (a process may have %u)",
					  heap->layout.max_slots);
		return NULL;
	}
	t = (shmgc_thread *)heap->layout.slots + request.index;
	t->user[SHMGC__USER_HEAP] = (uintptr_t)heap;
	self->registrations[self->count++] = (struct shmgc__registration){ heap->serial, t };
	/* The child's client was cloned without this slot. Releasing the lock clones it again. */
	if (shmgc__is_forking_thread()) {
		shmgc__lock(&heap->lock);
		heap->forking_slot = t;
		shmgc__unlock(&heap->lock);
	}
	return t;
}

static __attribute__((__noinline__)) shmgc_thread *look_further(shmgc_heap *heap)
{
	shmgc_thread *t = heap ? shmgc__own_slot(heap) : NULL;

	if (!t)
		t = register_thread(heap);
	if (t && !shmgc__is_forking())
		last = (struct shmgc__registration){ heap->serial, t };
	return t;
}

void shmgc__forget_last_slot(void)
{
	last.serial = 0;
}

shmgc_thread *shmgc_thread_lookup_(shmgc_heap *heap)
{
	if (likely(heap && heap->serial == last.serial))
		return last.slot;
	return look_further(heap);
}
