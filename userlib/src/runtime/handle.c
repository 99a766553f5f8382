// SPDX-License-Identifier: MIT
/*
 * A handle is a generation in its upper half and an index in its lower. The
 * kernel sees only the table of references. An index's generation rises when it
 * is given out and when it is dropped, and is odd in between.
 */
#include <string.h>

#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/pages.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/lock.h"
#include "runtime/checker.h"
#include "runtime/handle.h"
#include "runtime/section.h"
#include "runtime/thread.h"

#define FIRST_CAPACITY 512

struct shmgc__handle_state {
	uint32_t generation;
	uint32_t next_free; /* index + 1 */
};

/* Readers take no lock, so a table that has been outgrown stays until the heap is closed. */
struct shmgc__handle_table {
	struct shmgc__handle_table *outgrown;
	size_t size; /* in bytes */
	struct shmgc__handle_state states[];
};

static __u64 *entry_of(const shmgc_heap *heap, uint32_t index)
{
	return (__u64 *)heap->layout.handles + index;
}

void shmgc__handles_free(shmgc_heap *heap)
{
	while (heap->handles.table) {
		struct shmgc__handle_table *table = heap->handles.table;

		heap->handles.table = table->outgrown;
		shmgc__pages_free(table, table->size);
	}
}

static int grow_locked(shmgc_heap *heap)
{
	uint64_t wanted = heap->handles.capacity * 2ULL ?: FIRST_CAPACITY;
	uint32_t most = heap->layout.max_handles;
	struct shmgc_ioc_handles request = { .count = wanted < most ? wanted : most };
	struct shmgc__handle_table *table;
	size_t size = sizeof(*table) + request.count * sizeof(*table->states);

	if (heap->handles.capacity == most)
		return shmgc__fail(ENOSPC,
				   "this process has the most handles that it can, %u; drop some",
				   most);
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_HANDLES, &request))
		return shmgc__fail_errno(heap, "make room for %u handles", request.count);
	table = shmgc__pages_alloc(size);
	if (!table)
		return shmgc__fail_no_memory();
	table->size = size;
	table->outgrown = heap->handles.table;
	if (table->outgrown)
		memcpy(table->states, table->outgrown->states,
		       heap->handles.used * sizeof(*table->states));
	__atomic_store_n(&heap->handles.table, table, __ATOMIC_RELEASE);
	heap->handles.capacity = request.count;
	return 0;
}

static shmgc_handle take_locked(shmgc_heap *heap)
{
	struct shmgc__handles *handles = &heap->handles;
	uint32_t index, generation;

	if (handles->free) {
		index = handles->free - 1;
		handles->free = handles->table->states[index].next_free;
		generation = handles->table->states[index].generation + 1;
	} else {
		if (handles->used == handles->capacity && grow_locked(heap))
			return 0;
		index = handles->used;
		__atomic_store_n(&handles->used, index + 1, __ATOMIC_RELEASE);
		/* First generations differ by attachment, so that another's handles are stale. */
		generation = (uint32_t)(heap->serial * 0x9e3779b1U) << 1 | 1;
	}
	__atomic_store_n(&handles->table->states[index].generation, generation, __ATOMIC_RELAXED);
	return (shmgc_handle)generation << 32 | index;
}

static bool is_live(const shmgc_heap *heap, shmgc_handle handle)
{
	uint32_t index = handle, generation = handle >> 32;
	const struct shmgc__handle_table *table;

	/* This pairs with the release of @used, after which the table has room for the index. */
	if (!(generation & 1) || index >= __atomic_load_n(&heap->handles.used, __ATOMIC_ACQUIRE))
		return false;
	table = __atomic_load_n(&heap->handles.table, __ATOMIC_ACQUIRE);
	return __atomic_load_n(&table->states[index].generation, __ATOMIC_RELAXED) == generation;
}

static int fail_stale(shmgc_heap *heap, shmgc_handle handle)
{
	shmgc__fail(ESTALE, "stale handle: %#lx was dropped, or is not one of heap %lu", handle,
		    heap->id);
	if (heap->checker)
		heap->checker->misused();
	return -1;
}

static void fill(shmgc_heap *heap, uint32_t index, const void *ref)
{
	unsigned char *dirty = (unsigned char *)heap->layout.dirty + (index >> SHMGC_HANDLE_SHIFT);

	__atomic_store_n(dirty, 1, __ATOMIC_RELAXED);
	__atomic_store_n(entry_of(heap, index), (uintptr_t)ref, __ATOMIC_RELEASE);
}

shmgc_handle shmgc__handle_new(shmgc_heap *heap)
{
	shmgc_handle handle;

	if (shmgc__need_client(heap))
		return 0;
	shmgc__reserve_message();
	shmgc__lock(&heap->handles.lock);
	handle = take_locked(heap);
	shmgc__unlock(&heap->handles.lock);
	return handle;
}

void shmgc__handle_filled(shmgc_heap *heap)
{
	shmgc__lock(&heap->handles.lock);
	shmgc__unlock(&heap->handles.lock);
}

long shmgc__handle_index(shmgc_heap *heap, shmgc_handle handle)
{
	if (!is_live(heap, handle))
		return fail_stale(heap, handle);
	return (uint32_t)handle;
}

shmgc_handle shmgc_hold(shmgc_thread *t, const void *ref)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	shmgc_handle handle;

	if (shmgc__need_reader(t, "make a handle"))
		return 0;
	shmgc__check_ref(t, ref, "a handle");
	shmgc__lock(&heap->handles.lock);
	handle = take_locked(heap);
	if (handle)
		fill(heap, handle, ref);
	shmgc__unlock(&heap->handles.lock);
	return handle;
}

void *shmgc_handle_get(shmgc_thread *t, shmgc_handle handle)
{
	shmgc_heap *heap = shmgc__heap_of(t);

	if (shmgc__need_reader(t, "read a handle") || !handle)
		return NULL;
	shmgc__check_ref(t, NULL, "a handle");
	if (likely(is_live(heap, handle))) {
		__u64 ref = __atomic_load_n(entry_of(heap, handle), __ATOMIC_ACQUIRE);

		/* Another thread may have dropped it, and reused the index. */
		if (likely(is_live(heap, handle)))
			return (void *)ref;
	}
	fail_stale(heap, handle);
	return NULL;
}

int shmgc_handle_set(shmgc_thread *t, shmgc_handle handle, const void *ref)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	bool live;

	if (shmgc__need_reader(t, "set a handle"))
		return -1;
	shmgc__check_ref(t, ref, "a handle");
	shmgc__lock(&heap->handles.lock);
	live = is_live(heap, handle);
	if (live)
		fill(heap, handle, ref);
	shmgc__unlock(&heap->handles.lock);
	return live ? 0 : fail_stale(heap, handle);
}

int shmgc_drop(shmgc_heap *heap, shmgc_handle handle)
{
	uint32_t index = handle;
	bool live;

	if (!handle)
		return 0;
	if (shmgc__need_client(heap))
		return -1;
	shmgc__lock(&heap->handles.lock);
	live = is_live(heap, handle);
	if (live) {
		struct shmgc__handle_state *state = &heap->handles.table->states[index];

		__atomic_store_n(&state->generation, state->generation + 1, __ATOMIC_RELAXED);
		__atomic_store_n(entry_of(heap, index), 0, __ATOMIC_RELEASE);
		state->next_free = heap->handles.free;
		heap->handles.free = index + 1;
	}
	shmgc__unlock(&heap->handles.lock);
	return live ? 0 : fail_stale(heap, handle);
}
