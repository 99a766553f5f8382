// SPDX-License-Identifier: MIT
/* Giving the child of a fork its own client of each open heap. */
#include <errno.h>

#include "base/descriptor.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "open/client.h"
#include "open/fork.h"

static pthread_once_t fork_once = PTHREAD_ONCE_INIT;
static int fork_setup_error;

static void prepare_fork(void)
{
	int saved = errno;

	shmgc__lock_heaps();
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		pthread_mutex_lock(&heap->lock);
		pthread_mutex_lock(&heap->handles.lock);
		shmgc__client_prepare_fork(heap);
	}
	errno = saved;
}

static void resume_parent(void)
{
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		shmgc__close_fd(heap->clone_fd);
		pthread_mutex_unlock(&heap->handles.lock);
		pthread_mutex_unlock(&heap->lock);
	}
	shmgc__unlock_heaps();
}

static void start_child(void)
{
	int saved = errno;

	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		heap->serial = shmgc__new_serial_locked();
		shmgc__client_forked(heap);
		pthread_mutex_unlock(&heap->handles.lock);
		for (int id = 0; id < SHMGC__PARTS; id++) {
			if (heap->parts[id] && heap->parts[id]->forked)
				heap->parts[id]->forked(heap, heap->part_states[id]);
		}
		pthread_mutex_unlock(&heap->lock);
	}
	shmgc__unlock_heaps();
	errno = saved;
}

static void watch_forks(void)
{
	fork_setup_error = pthread_atfork(prepare_fork, resume_parent, start_child);
}

int shmgc__watch_forks(void)
{
	pthread_once(&fork_once, watch_forks);
	if (fork_setup_error)
		errno = fork_setup_error;
	return fork_setup_error ? -1 : 0;
}
