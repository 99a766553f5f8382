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
#include "base/tools.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/lock.h"
#include "runtime/bundle.h"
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

static void *held_by(const shmgc_heap *heap, uint32_t index)
{
	return (void *)shmgc_load(entry_of(heap, index));
}

void shmgc__handles_free(shmgc_heap *heap)
{
	shmgc__bundles_free(heap);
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

static inline bool is_live(const shmgc_heap *heap, shmgc_handle handle)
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
	shmgc__hook(heap, misused);
	return -1;
}

static void fill(shmgc_heap *heap, uint32_t index, const void *ref)
{
	unsigned char *dirty = (unsigned char *)heap->layout.dirty + (index >> SHMGC_HANDLE_SHIFT);

	shmgc__will_publish();
	__atomic_store_n(dirty, 1, __ATOMIC_RELAXED);
	__atomic_store_n(entry_of(heap, index), (uintptr_t)ref, __ATOMIC_RELEASE);
}

static void give_back_locked(shmgc_heap *heap, uint32_t index)
{
	struct shmgc__handle_state *state = &heap->handles.table->states[index];

	__atomic_store_n(&state->generation, state->generation + 1, __ATOMIC_RELAXED);
	__atomic_store_n(entry_of(heap, index), 0, __ATOMIC_RELEASE);
	state->next_free = heap->handles.free;
	heap->handles.free = index + 1;
}

/* The references that the members keep are good in each section that has the bundle. */
static void release_members_locked(shmgc_heap *heap, struct shmgc__bundle *bundle, size_t count)
{
	for (struct shmgc__bundle_member *m = bundle->members; m < bundle->members + count; m++) {
		m->ref = held_by(heap, m->handle);
		give_back_locked(heap, m->handle);
	}
}

static SHMGC_COLD_ int hold_bundle_locked(shmgc_heap *heap, const void *word)
{
	struct shmgc__bundle *bundle = shmgc__bundle_find_locked(heap, word);

	for (size_t i = 0; bundle && !bundle->holders && i < bundle->count; i++) {
		bundle->members[i].handle = take_locked(heap);
		if (!bundle->members[i].handle) {
			release_members_locked(heap, bundle, i);
			return -1;
		}
		fill(heap, bundle->members[i].handle, bundle->members[i].ref);
	}
	if (bundle)
		bundle->holders++;
	return 0;
}

static SHMGC_COLD_ void release_bundle_locked(shmgc_heap *heap, const void *word)
{
	struct shmgc__bundle *bundle = shmgc__bundle_find_locked(heap, word);

	if (!bundle || !bundle->holders || --bundle->holders)
		return;
	release_members_locked(heap, bundle, bundle->count);
	shmgc__bundles_sweep_locked(heap);
}

/* Only a client that cannot write makes bundles. To any other, such a word is a program's own. */
static bool is_bundle(const shmgc_heap *heap, const void *ref)
{
	return unlikely(shmgc__is_bundle(ref)) &&
	       __atomic_load_n(&heap->handles.bundles_made, __ATOMIC_RELAXED);
}

static int set_locked(shmgc_heap *heap, uint32_t index, const void *ref)
{
	void *old = held_by(heap, index);

	if (is_bundle(heap, ref) && hold_bundle_locked(heap, ref))
		return -1;
	fill(heap, index, ref);
	if (is_bundle(heap, old))
		release_bundle_locked(heap, old);
	return 0;
}

/* Reads the handle again, since the bundle may have lost its last holder meanwhile. */
static SHMGC_COLD_ void *get_bundle(shmgc_thread *t, uint32_t index)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	struct shmgc__bundle *bundle;
	void *ref;

	shmgc__lock(&heap->handles.lock);
	ref = held_by(heap, index);
	bundle = shmgc__bundle_find_locked(heap, ref);
	if (bundle)
		shmgc__bundle_use_locked(t, bundle);
	shmgc__unlock(&heap->handles.lock);
	return ref;
}

int shmgc__need_shareable(shmgc_heap *heap, uint32_t index)
{
	if (!is_bundle(heap, held_by(heap, index)))
		return 0;
	return shmgc__fail(EROFS,
			   "a read-only client's snapshot of a busy map is private to its process");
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
	if (handle && set_locked(heap, handle, ref)) {
		give_back_locked(heap, handle);
		handle = 0;
	}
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
		void *ref = held_by(heap, handle);

		if (is_bundle(heap, ref))
			ref = get_bundle(t, handle);
		/* Another thread may have dropped it, and reused the index. */
		if (likely(is_live(heap, handle)))
			return ref;
	}
	fail_stale(heap, handle);
	return NULL;
}

int shmgc_handle_set(shmgc_thread *t, shmgc_handle handle, const void *ref)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	bool live;
	int err;

	if (shmgc__need_reader(t, "set a handle"))
		return -1;
	shmgc__check_ref(t, ref, "a handle");
	shmgc__lock(&heap->handles.lock);
	live = is_live(heap, handle);
	err = live ? set_locked(heap, handle, ref) : 0;
	shmgc__unlock(&heap->handles.lock);
	return live ? err : fail_stale(heap, handle);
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
		void *old = held_by(heap, index);

		give_back_locked(heap, index);
		if (is_bundle(heap, old))
			release_bundle_locked(heap, old);
	}
	shmgc__unlock(&heap->handles.lock);
	return live ? 0 : fail_stale(heap, handle);
}
