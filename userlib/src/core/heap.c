// SPDX-License-Identifier: MIT
/* What any layer may ask of a heap's record. */
#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/pages.h"
#include "core/heap.h"
#include "core/lock.h"

int shmgc__need_client(shmgc_heap *heap)
{
	if (!heap)
		return shmgc__fail_null("heap");
	shmgc__finish_fork();
	if (likely(shmgc__has_client(heap)))
		return 0;
	if (!heap->fork_error)
		return shmgc__fail(ENOTCONN, "this needs the heap opened without SHMGC_NO_ATTACH");
	return shmgc__fail(
		ENOTCONN,
		"this process lost heap %lu when it was forked (%s); close the heap and open it again",
		heap->id,
		heap->fork_error == EBADF ?
			"the program had closed or replaced one of libshmgc's descriptors" :
			shmgc__errno_text(heap->fork_error));
}

bool shmgc__has_lost_descriptors(const shmgc_heap *heap)
{
	return shmgc__has_client(heap) &&
	       (shmgc__fd_number(&heap->fd) < 0 || shmgc__fd_number(&heap->client_fd) < 0);
}

uint64_t shmgc_client_id(const shmgc_heap *heap)
{
	shmgc__finish_fork();
	return heap && shmgc__has_client(heap) ? heap->layout.id : 0;
}

uint64_t shmgc_heap_id(const shmgc_heap *heap)
{
	return heap ? heap->id : 0;
}

bool shmgc_is_read_only(const shmgc_heap *heap)
{
	return !heap || heap->read_only;
}

void *shmgc__part_create(shmgc_heap *heap, const struct shmgc__part *part)
{
	void *state;

	shmgc__lock(&heap->lock);
	state = heap->part_states[part->id] ?: shmgc__pages_alloc(part->size);
	if (state && !heap->parts[part->id]) {
		heap->parts[part->id] = part;
		__atomic_store_n(&heap->part_states[part->id], state, __ATOMIC_RELEASE);
	}
	shmgc__unlock(&heap->lock);
	if (!state)
		shmgc__fail_no_memory();
	return state;
}

void shmgc__note_claim(shmgc_heap *heap)
{
	/* Either a thread that prepares a core file sees this, or the caller goes no further. */
	__atomic_store_n(&heap->has_claimed, true, __ATOMIC_SEQ_CST);
	shmgc__halt_if_dying();
}
