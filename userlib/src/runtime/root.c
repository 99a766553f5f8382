// SPDX-License-Identifier: MIT
/* Roots: the named references from which a heap's data is reached. */
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/tools.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/lock.h"
#include "runtime/checker.h"
#include "runtime/root.h"
#include "runtime/section.h"
#include "runtime/thread.h"

static void close_index(shmgc_heap *heap, uint32_t index)
{
	struct shmgc_ioc_index request = { .index = index };

	if (shmgc__has_client(heap))
		shmgc__ioctl(&heap->client_fd, SHMGC_IOC_ROOT_CLOSE, &request);
}

/* Returns @spare, filled in, if the root was not open yet. */
static shmgc_root *open_locked(shmgc_heap *heap, struct shmgc_ioc_root *request, shmgc_root *spare)
{
	shmgc_root *root = heap->roots;

	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_ROOT_OPEN, request)) {
		shmgc__fail_errno(heap, "open root \"%s\"", request->name);
		return NULL;
	}
	while (root && root->index != request->index)
		root = root->next;
	if (!root) {
		root = spare;
		root->entry = (struct shmgc_root_entry *)heap->layout.roots + request->index;
		root->heap = heap;
		root->index = request->index;
		root->next = heap->roots;
		heap->roots = root;
	}
	root->opens++;
	return root;
}

shmgc_root *shmgc_root_open(shmgc_heap *heap, const char *name, unsigned int flags)
{
	struct shmgc_ioc_root request = { .flags = flags };
	shmgc_root *root, *spare;

	if (shmgc__need_client(heap) || shmgc__need_flags(flags, SHMGC_CREATE | SHMGC_EXCLUSIVE) ||
	    shmgc__copy_name(request.name, name, "root"))
		return NULL;
	spare = calloc(1, sizeof(*spare));
	if (!spare) {
		shmgc__fail_no_memory();
		return NULL;
	}
	shmgc__reserve_message();
	shmgc__lock(&heap->lock);
	root = open_locked(heap, &request, spare);
	shmgc__unlock(&heap->lock);
	if (root != spare)
		free(spare);
	return root;
}

void shmgc_root_close(shmgc_root *root)
{
	int saved = errno;
	shmgc_heap *heap;
	bool last;

	if (!root)
		return;
	heap = root->heap;
	shmgc__lock(&heap->lock);
	last = !--root->opens;
	if (last) {
		shmgc_root **link = &heap->roots;

		while (*link != root)
			link = &(*link)->next;
		*link = root->next;
		close_index(heap, root->index);
	}
	shmgc__unlock(&heap->lock);
	if (last)
		free(root);
	errno = saved;
}

void shmgc__roots_free(shmgc_heap *heap)
{
	while (heap->roots) {
		shmgc_root *root = heap->roots;

		heap->roots = root->next;
		free(root);
	}
}

int shmgc_root_unlink(shmgc_heap *heap, const char *name)
{
	struct shmgc_ioc_root request = {};

	if (!heap)
		return shmgc__fail_null("heap");
	if (shmgc__copy_name(request.name, name, "root"))
		return -1;
	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_ROOT_UNLINK, &request))
		return shmgc__fail_errno(heap, "unlink root \"%s\"", name);
	return 0;
}

int shmgc_root_next(shmgc_heap *heap, uint32_t *cursor, char name[SHMGC_NAME_SIZE])
{
	struct shmgc_ioc_root request = { .index = *cursor };

	if (!heap)
		return shmgc__fail_null("heap");
	if (*cursor >= SHMGC_ROOTS_MAX)
		return 0;
	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_ROOT_NEXT, &request))
		return errno == ENOENT ? 0 : shmgc__fail_errno(heap, "list roots");
	*cursor = request.index + 1;
	memcpy(name, request.name, SHMGC_NAME_SIZE);
	return 1;
}

static inline bool usable(const shmgc_thread *t, const shmgc_root *root, uint32_t refused)
{
	return likely(root) && likely(root->heap == shmgc__heap_of(t)) &&
	       likely(!(__atomic_load_n(&t->status, __ATOMIC_RELAXED) & refused));
}

static SHMGC_COLD_ __attribute__((__noinline__)) void *fail_unusable(shmgc_thread *t,
								     const shmgc_root *root,
								     const char *what)
{
	if (!root)
		shmgc__fail_null("root");
	else if (shmgc__heap_of(t) && root->heap != shmgc__heap_of(t))
		shmgc__fail(EINVAL, "cannot %s of heap %lu in a section of heap %lu", what,
			    root->heap->id, shmgc__heap_of(t)->id);
	else
		shmgc__fail_status(t, what);
	return NULL;
}

static inline void *load(shmgc_thread *t, const shmgc_root *root, bool may_be_empty)
{
	void *ref;

	if (!usable(t, root, SHMGC_SLOT_EVICTED))
		return fail_unusable(t, root, "read a root");
	shmgc__check_ref(t, NULL, "a root");
	ref = (void *)shmgc_load(&root->entry->ref);
	if (!may_be_empty && !ref)
		shmgc__fail(ENOENT, "the root is empty");
	return ref;
}

void *shmgc_root_get(shmgc_thread *t, const shmgc_root *root)
{
	return load(t, root, true);
}

shmgc_value shmgc_root_value(shmgc_thread *t, const shmgc_root *root)
{
	return load(t, root, false);
}

static void announce(shmgc_root *root)
{
	struct shmgc_ioc_index request = { .index = root->index };

	__atomic_fetch_add(&root->entry->version, 1, __ATOMIC_SEQ_CST);
	/* This fails only after eviction, when the kernel wakes the watchers itself. */
	if (__atomic_load_n(&root->entry->watchers, __ATOMIC_SEQ_CST))
		shmgc__ioctl(&root->heap->client_fd, SHMGC_IOC_ROOT_WAKE, &request);
}

/* Stores @ref, if @expected is NULL or points to what the root holds. */
static int publish(shmgc_thread *t, shmgc_root *root, __u64 *expected, const void *ref)
{
	bool changed = true;

	if (!usable(t, root, ~0U)) {
		fail_unusable(t, root, "change a root");
		return -1;
	}
	shmgc__check_ref(t, ref, "a root");
	/* Refuse a change that could not be announced. */
	if (__atomic_load_n(&root->entry->watchers, __ATOMIC_RELAXED) &&
	    shmgc__fd_number(&root->heap->client_fd) < 0)
		return shmgc__fail_errno(root->heap, "change a root");
	shmgc__will_publish();
	__atomic_store_n(&t->publishing, root->index + 1, __ATOMIC_RELAXED);
	if (expected)
		changed = __atomic_compare_exchange_n(&root->entry->ref, expected, (uintptr_t)ref,
						      false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	else
		__atomic_store_n(&root->entry->ref, (uintptr_t)ref, __ATOMIC_RELEASE);
	shmgc__has_observed();
	if (changed)
		announce(root);
	__atomic_store_n(&t->publishing, 0, __ATOMIC_RELEASE);
	return changed;
}

int shmgc_root_set(shmgc_thread *t, shmgc_root *root, const void *ref)
{
	return publish(t, root, NULL, ref) < 0 ? -1 : 0;
}

int shmgc_root_publish(shmgc_thread *t, shmgc_root *root, shmgc_value value)
{
	return value ? shmgc_root_set(t, root, value) : shmgc__keep_failure("value");
}

int shmgc_root_cas(shmgc_thread *t, shmgc_root *root, const void *expected, const void *ref)
{
	return publish(t, root, &(__u64){ (uintptr_t)expected }, ref);
}

uint64_t shmgc_root_version(const shmgc_root *root)
{
	shmgc_thread *t;

	if (!root) {
		shmgc__fail_null("root");
		return 0;
	}
	/* The table of roots faults after eviction, and only a slot's status tells of that. */
	t = shmgc_thread_lookup_(root->heap);
	if (!t || shmgc__need_reader(t, "read a root's version"))
		return 0;
	return shmgc_load(&root->entry->version);
}
