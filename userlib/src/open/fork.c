// SPDX-License-Identifier: MIT
/* Giving the child of a fork its own client of each open heap. */
#include "base/descriptor.h"
#include "base/error.h"
#include "base/stash.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"
#include "debug/core_file.h"
#include "open/client.h"
#include "open/fork.h"
#include "runtime/thread.h"

/* The stash takes two descriptors, and each clone one more on its way in. */
#define STASH_COST 3

static pthread_once_t fork_once = PTHREAD_ONCE_INIT;
static int fork_setup_error;
/* The clones of many heaps wait here, in the order of the list of heaps. */
static struct shmgc__stash stash;

/* The child may leave the forking thread's section, so that thread's slot has to be inert. */
static int request_clone(shmgc_heap *heap)
{
	shmgc_thread *slot = heap->forking_slot;

	if (slot && slot != shmgc__own_slot(heap)) {
		struct shmgc_ioc_index request = { .index = slot -
							    (shmgc_thread *)heap->layout.slots };
		int clone = shmgc__ioctl(&heap->client_fd, SHMGC_IOC_CLONE_FOR, &request);

		/* An older module can only make the caller's slot inert. */
		if (clone >= 0 || errno != ENOTTY)
			return clone;
	}
	return shmgc__ioctl(&heap->client_fd, SHMGC_IOC_CLONE, &(struct shmgc_ioc_flags){});
}

static void clone_client(shmgc_heap *heap)
{
	int clone = request_clone(heap);

	heap->clone_is_stashed = clone >= 0 && !shmgc__stash_put(&stash, clone);
	if (heap->clone_is_stashed)
		shmgc__close_number(clone);
	else if (shmgc__fd_keep(&heap->clone_fd, clone))
		heap->clone_error = errno;
}

static void clone_clients(void)
{
	unsigned int clients = 0;
	int saved = errno;

	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next)
		clients += shmgc__has_client(heap);
	/* Without a stash, or once it is full, each clone keeps a descriptor. */
	if (clients > STASH_COST)
		shmgc__stash_open(&stash);
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		if (shmgc__has_client(heap))
			clone_client(heap);
	}
	errno = saved;
}

static void discard_clones(void)
{
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next)
		shmgc__fd_close(&heap->clone_fd);
	shmgc__stash_close(&stash);
}

/* Replaces the parent's client by its clone. Returns 0, or the reason why there is none. */
static int take_clone(shmgc_heap *heap)
{
	shmgc__fd_close(&heap->client_fd);
	if (heap->clone_is_stashed)
		return shmgc__fd_keep(&heap->client_fd, shmgc__stash_take(&stash)) ? errno : 0;
	heap->client_fd = heap->clone_fd;
	heap->clone_fd = (struct shmgc__fd){};
	return shmgc__has_client(heap) ? 0 : heap->clone_error;
}

static void start_child(void)
{
	shmgc__reset_heaps_lock();
	shmgc__core_file_set_owner();
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		pthread_mutex_init(&heap->lock, NULL);
		pthread_mutex_init(&heap->handles.lock, NULL);
		heap->serial = shmgc__new_serial_locked();
		if (shmgc__has_client(heap))
			shmgc__client_forked(heap, take_clone(heap));
		for (int id = 0; id < SHMGC__PARTS; id++) {
			if (heap->parts[id] && heap->parts[id]->forked)
				heap->parts[id]->forked(heap, heap->part_states[id]);
		}
	}
	shmgc__stash_close(&stash);
}

static void prepare_fork(void)
{
	static const struct shmgc__fork_steps steps = { clone_clients, discard_clones,
							start_child };

	shmgc__fork_begin();
	shmgc__forget_last_slot();
	shmgc__lock_heaps();
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		shmgc__lock(&heap->lock);
		shmgc__lock(&heap->handles.lock);
		heap->forking_slot = shmgc__own_slot(heap);
	}
	shmgc__fork_prepare(&steps);
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		shmgc__unlock(&heap->handles.lock);
		shmgc__unlock(&heap->lock);
	}
	shmgc__unlock_heaps();
	shmgc__fork_ready();
}

static void register_handlers(void)
{
	fork_setup_error = pthread_atfork(prepare_fork, shmgc__fork_end_in_parent,
					  shmgc__fork_end_in_child);
}

/*
 * Handlers that are registered after these run outside them, and then nothing has to overtake a
 * fork. The priority puts this before a statically linked program's own constructors.
 */
static __attribute__((__constructor__(101))) void register_early(void)
{
	pthread_once(&fork_once, register_handlers);
}

int shmgc__watch_forks(void)
{
	register_early();
	return fork_setup_error ? shmgc__fail_no_memory() : 0;
}
