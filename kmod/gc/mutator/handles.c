// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/layout.h"
#include "gc/heap/object.h"
#include "gc/mutator/handles.h"
#include "gc/mutator/mutator.h"

/* The most chunks that are compared with their copies. */
#define COMPARE_CHUNKS_MAX 1024

static u32 chunks_of(const struct shmgc_handles *handles)
{
	return handles->table.count / SHMGC_HANDLE_CHUNK;
}

u32 shmgc_handles_capacity(const struct shmgc_mutator *mutator)
{
	return READ_ONCE(mutator->handles.table.count);
}

static void free_copies(struct shmgc_mutator *mutator, struct shmgc_handles *handles)
{
	if (!IS_ERR_OR_NULL(handles->copy))
		mutator->ops->free(mutator->client, handles->copy,
				   handles->table.count * sizeof(u64));
	if (!IS_ERR_OR_NULL(handles->chunks))
		mutator->ops->free(mutator->client, handles->chunks,
				   chunks_of(handles) * sizeof(u32));
}

/*
 * Switches to a longer view of the same entries. Afterwards @table is the view that
 * is not in use: the old one, or the new one if it was not longer or there was an error.
 */
int shmgc_handles_grow(struct shmgc_mutator *mutator, struct shmgc_handle_table *table)
{
	struct shmgc_handles other = { .table = *table };
	int err;

	/* The new copy may start empty: it only spares checking a handle again. */
	other.copy = mutator->ops->alloc(mutator->client, table->count * sizeof(u64));
	other.chunks = mutator->ops->alloc(mutator->client, chunks_of(&other) * sizeof(u32));
	err = PTR_ERR_OR_ZERO(other.copy) ?: PTR_ERR_OR_ZERO(other.chunks);
	err = err ?: shmgc_gate_enter(mutator->gc);
	if (!err) {
		other.lacks_copy = mutator->handles.lacks_copy || mutator->handles.nr_chunks;
		other.is_touched = true;
		if (table->count > mutator->handles.table.count)
			swap(mutator->handles, other);
		shmgc_gate_leave(mutator->gc);
	}
	free_copies(mutator, &other);
	*table = other.table;
	return err;
}

/* Returns the view that was in use, for a client that is not attached and makes no more calls. */
struct shmgc_handle_table shmgc_handles_release(struct shmgc_mutator *mutator)
{
	struct shmgc_handles handles = mutator->handles;

	mutator->handles = (struct shmgc_handles){};
	free_copies(mutator, &handles);
	return handles.table;
}

static bool may_be_young(const struct shmgc_gc *gc, u64 ref)
{
	const struct shmgc_region *region = shmgc_region_at(gc, ref - SHMGC_HEADER_SIZE);

	return shmgc_is_pointer(ref) && !(region && region->state == SHMGC_REGION_OLD);
}

/*
 * Copies a chunk that both have. Another thread may be filling one of the parent's handles,
 * so its dirty byte says nothing, and the references themselves decide.
 */
void shmgc_handles_inherit(struct shmgc_mutator *clone, struct shmgc_mutator *parent, u32 chunk)
{
	const struct shmgc_handle_table *to = &clone->handles.table, *from = &parent->handles.table;
	u32 i = chunk * SHMGC_HANDLE_CHUNK, end = i + SHMGC_HANDLE_CHUNK;
	u64 ref;

	shmgc_assert_behind_gate(clone->gc);

	clone->handles.is_touched = true;
	for (; i < end; i++) {
		ref = READ_ONCE(from->entries[i]);
		to->entries[i] = ref;
		if (!to->dirty[chunk] && may_be_young(clone->gc, ref))
			to->dirty[chunk] = 1;
	}
}

/*
 * For a trace: reads a chunk into @refs, unchecked. What a handle no longer holds may be
 * freed by that trace, so it has to be checked again if the client puts it back.
 */
void shmgc_handles_peek(struct shmgc_mutator *mutator, u32 chunk, u64 *refs)
{
	struct shmgc_handles *handles = &mutator->handles;
	u32 first = chunk * SHMGC_HANDLE_CHUNK, i;

	for (i = 0; i < SHMGC_HANDLE_CHUNK; i++) {
		refs[i] = READ_ONCE(handles->table.entries[first + i]);
		if (handles->copy[first + i] && handles->copy[first + i] != refs[i]) {
			handles->copy[first + i] = 0;
			handles->lacks_copy = true;
		}
	}
}

/*
 * Reads a handle for the kernel to keep. EINVAL if there is no such handle, and
 * EFAULT if it holds no object. Only a read-only client's is checked thoroughly:
 * a writer has other ways to damage its heap.
 */
int shmgc_handles_read(struct shmgc_mutator *mutator, u32 index, u64 *ref)
{
	const struct shmgc_handle_table *table = &mutator->handles.table;
	struct shmgc_gc *gc = mutator->gc;

	shmgc_assert_behind_gate(gc);

	if (mutator->gone)
		return -ENOTCONN;
	if (shmgc_gc_damaged(gc))
		return -EUCLEAN;
	if (index >= table->count)
		return -EINVAL;

	*ref = READ_ONCE(table->entries[array_index_nospec(index, table->count)]);
	if (!shmgc_is_pointer(*ref))
		return 0;
	if (mutator->read_only)
		return shmgc_object_exists(gc, *ref) ? 0 : -EFAULT;
	return shmgc_layout_of(gc, shmgc_object_header(gc, *ref)) ? 0 : -EFAULT;
}

int shmgc_handles_fill(struct shmgc_mutator *mutator, u32 index, u64 ref)
{
	const struct shmgc_handle_table *table = &mutator->handles.table;

	shmgc_assert_behind_gate(mutator->gc);

	if (mutator->gone)
		return -ENOTCONN;
	if (index >= table->count)
		return -EINVAL;

	index = array_index_nospec(index, table->count);
	mutator->handles.is_touched = true;
	WRITE_ONCE(table->dirty[index >> SHMGC_HANDLE_SHIFT], 1);
	WRITE_ONCE(table->entries[index], ref);
	return 0;
}

/* After a full cycle: false if each handle that held an object then still holds it. */
bool shmgc_handles_may_have_dropped(const struct shmgc_mutator *mutator)
{
	const struct shmgc_handles *handles = &mutator->handles;
	u32 chunk, i, end;

	if (handles->lacks_copy || handles->nr_chunks > COMPARE_CHUNKS_MAX)
		return true;
	for (chunk = 0; chunk < handles->nr_chunks; chunk++) {
		i = handles->chunks[chunk] * SHMGC_HANDLE_CHUNK;
		for (end = i + SHMGC_HANDLE_CHUNK; i < end; i++) {
			if (shmgc_is_pointer(handles->copy[i]) &&
			    handles->copy[i] != READ_ONCE(handles->table.entries[i]))
				return true;
		}
	}
	return false;
}

static void copy_chunk(struct shmgc_mutator *mutator, u32 chunk)
{
	struct shmgc_handles *handles = &mutator->handles;
	u32 i = chunk * SHMGC_HANDLE_CHUNK, end = i + SHMGC_HANDLE_CHUNK;
	u64 ref, any = 0;

	/* A straggler may have dirtied the chunk and not filled its handle yet. */
	if (!mutator->revoked)
		WRITE_ONCE(handles->table.dirty[chunk], 0);
	for (; i < end; i++) {
		ref = READ_ONCE(handles->table.entries[i]);
		if (mutator->read_only && ref != handles->copy[i] && shmgc_is_pointer(ref) &&
		    !shmgc_object_exists(mutator->gc, ref)) {
			cmpxchg(&handles->table.entries[i], ref, 0);
			ref = 0;
		}
		handles->copy[i] = ref;
		any |= ref;
	}
	if (any)
		handles->chunks[handles->nr_chunks++] = chunk;
}

/* A client fills handles only in sections. One that has had none needs no search. */
static bool may_have_filled(struct shmgc_mutator *mutator)
{
	bool touched = mutator->handles.is_touched;
	struct shmgc_mutator_thread *thread;
	u64 state;

	list_for_each_entry(thread, &mutator->threads, link) {
		state = READ_ONCE(thread->slot->state);
		touched |= state != thread->state_at_cycle || (state & SHMGC_DEPTH_MASK);
		thread->state_at_cycle = state;
	}
	mutator->handles.is_touched = false;
	return touched;
}

/*
 * For a cycle: copies the next dirty chunk, or the next of @all, and moves *@chunk past
 * it. That starts at 0. Returns false if none is left.
 */
bool shmgc_handles_snapshot(struct shmgc_mutator *mutator, size_t *chunk, bool all)
{
	struct shmgc_handles *handles = &mutator->handles;
	u32 chunks = chunks_of(handles);
	const u8 *dirty;

	if (!*chunk) {
		handles->nr_chunks = 0;
		handles->lacks_copy = false;
		if (!may_have_filled(mutator) && !all)
			return false;
	}
	if (!all && *chunk < chunks) {
		dirty = memchr_inv(handles->table.dirty + *chunk, 0, chunks - *chunk);
		*chunk = dirty ? dirty - handles->table.dirty : chunks;
	}
	if (*chunk == chunks)
		return false;
	copy_chunk(mutator, (*chunk)++);
	return true;
}
