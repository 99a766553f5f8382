// SPDX-License-Identifier: MIT
/* The records of bundles. handle.c gives their members handles while a handle holds them. */
#include "base/error.h"
#include "base/pages.h"
#include "core/heap.h"
#include "core/lock.h"
#include "runtime/bundle.h"
#include "runtime/thread.h"

struct shmgc__bundle *shmgc__bundle_find_locked(const shmgc_heap *heap, const void *word)
{
	struct shmgc__bundle *bundle = heap->handles.bundles;

	while (bundle && bundle->word != word)
		bundle = bundle->next;
	return bundle;
}

void shmgc__bundle_use_locked(shmgc_thread *t, struct shmgc__bundle *bundle)
{
	size_t at = 0;

	if (bundle->serial != shmgc__heap_of(t)->serial)
		bundle->user_count = 0;
	bundle->serial = shmgc__heap_of(t)->serial;
	while (at < bundle->user_count && bundle->users[at].t != t)
		at++;
	bundle->user_count += at == bundle->user_count;
	bundle->users[at] = (struct shmgc__bundle_user){ t, t->state };
}

static bool is_reachable(const shmgc_heap *heap, const struct shmgc__bundle *bundle)
{
	for (size_t i = 0; bundle->serial == heap->serial && i < bundle->user_count; i++) {
		uint64_t state = __atomic_load_n(&bundle->users[i].t->state, __ATOMIC_ACQUIRE);

		if ((state & SHMGC_DEPTH_MASK) &&
		    !((state ^ bundle->users[i].state) & ~SHMGC_DEPTH_MASK))
			return true;
	}
	return bundle->holders;
}

void shmgc__bundles_sweep_locked(shmgc_heap *heap)
{
	for (struct shmgc__bundle **link = &heap->handles.bundles, *bundle; (bundle = *link);) {
		if (is_reachable(heap, bundle)) {
			link = &bundle->next;
		} else {
			*link = bundle->next;
			shmgc__pages_free(bundle, bundle->size);
		}
	}
}

void shmgc__bundles_free(shmgc_heap *heap)
{
	while (heap->handles.bundles) {
		struct shmgc__bundle *bundle = heap->handles.bundles;

		heap->handles.bundles = bundle->next;
		shmgc__pages_free(bundle, bundle->size);
	}
}

static void *member_locked(const shmgc_heap *heap, const struct shmgc__bundle *bundle, size_t index)
{
	const struct shmgc__bundle_member *member = &bundle->members[index];

	if (!bundle->holders)
		return member->ref;
	return shmgc_load((void **)heap->layout.handles + (uint32_t)member->handle);
}

static bool has_members(const shmgc_heap *heap, const struct shmgc__bundle *bundle,
			void *const *refs, size_t count)
{
	for (size_t i = 0; bundle->count == count && i < count; i++)
		if (member_locked(heap, bundle, i) != refs[i])
			return false;
	return bundle->count == count;
}

static struct shmgc__bundle *add_locked(shmgc_heap *heap, void *const *refs, size_t count)
{
	struct shmgc__bundle *bundle;
	size_t size = sizeof(*bundle) + count * sizeof(*bundle->members) +
		      heap->layout.max_slots * sizeof(*bundle->users);

	bundle = shmgc__pages_alloc(size);
	if (!bundle)
		return NULL;
	bundle->size = size;
	bundle->word = (void *)(__atomic_add_fetch(&heap->handles.bundles_made, 1, __ATOMIC_RELAXED)
					<< 8 |
				SHMGC__BUNDLE_TAG);
	bundle->users = (void *)(bundle->members + count);
	bundle->count = count;
	for (size_t i = 0; i < count; i++)
		bundle->members[i].ref = refs[i];
	bundle->next = heap->handles.bundles;
	heap->handles.bundles = bundle;
	return bundle;
}

void *shmgc__bundle_new(shmgc_thread *t, void *const *refs, size_t count)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	struct shmgc__bundle *bundle;
	void *word = NULL;

	shmgc__lock(&heap->handles.lock);
	/* The newest serves again for the same references, so that a loop needs only one. */
	bundle = heap->handles.bundles;
	if (!bundle || !has_members(heap, bundle, refs, count))
		bundle = add_locked(heap, refs, count);
	if (bundle) {
		shmgc__bundle_use_locked(t, bundle);
		word = bundle->word;
	}
	shmgc__bundles_sweep_locked(heap);
	shmgc__unlock(&heap->handles.lock);
	if (!word)
		shmgc__fail_no_memory();
	return word;
}

void *shmgc__bundle_get(shmgc_thread *t, const void *word, size_t index)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	struct shmgc__bundle *bundle;
	void *ref = NULL;

	shmgc__lock(&heap->handles.lock);
	bundle = shmgc__bundle_find_locked(heap, word);
	if (bundle && index < bundle->count)
		ref = member_locked(heap, bundle, index);
	shmgc__unlock(&heap->handles.lock);
	if (!ref)
		shmgc__fail(ESTALE,
			    "the snapshot is from an earlier section, and no handle kept it");
	return ref;
}
