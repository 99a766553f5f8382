// SPDX-License-Identifier: MIT
/* The slow path of allocation, and copying. */
#include <string.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/explain.h"
#include "core/heap.h"
#include "runtime/checker.h"
#include "runtime/object.h"
#include "runtime/section.h"
#include "runtime/thread.h"
#include "runtime/type.h"

static int check_request(shmgc_thread *t, shmgc_type type, size_t length)
{
	const char *name;

	if (!type)
		return shmgc__fail_null("type");
	if (shmgc__need_writer(t, "allocate"))
		return -1;
	shmgc__check_ref(t, NULL, "an allocation");
	name = shmgc__type_of(type)->name;
	if (shmgc__type_of(type)->heap->id != shmgc__heap_of(t)->id)
		return shmgc__fail(EINVAL, "type \"%s\" is another heap's; define it for this one",
				   name);
	if (length && !type->element_size)
		return shmgc__fail(
			EINVAL,
			"type \"%s\" has no trailing array; define it with SHMGC_ARRAY_TYPE()",
			name);
	if (length > SHMGC_LENGTH_MAX)
		return shmgc__fail(ENOMEM, "cannot allocate %zu elements: the most is %llu", length,
				   SHMGC_LENGTH_MAX);
	return 0;
}

/* The first word stays zero, so the collector never reads what has not been cleared yet. */
static void take_spare_buffer(shmgc_thread *t)
{
	uint64_t *words = (uint64_t *)t->spare;

	t->spare = words[1];
	memset(&words[1], 0, t->spare_size - sizeof(*words));
	/* The collector may walk the buffer as soon as it sees a header there. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	t->cur = (uintptr_t)words;
	t->end = t->cur + t->spare_size;
}

static void *allocate(shmgc_thread *t, __u64 header, __u64 bytes)
{
	struct shmgc_ioc_alloc request = { .slot = t->index, .header = header };

	/* An object of more than half a region gets regions of its own. */
	if (t->spare && bytes > t->end - t->cur && bytes <= t->spare_size / 2)
		take_spare_buffer(t);
	/* shmgc_new_array() sends every type without a trailing array here. */
	if (bytes <= t->end - t->cur)
		return shmgc_bump_(t, t->cur, header, bytes);
	if (t->user[SHMGC__USER_RESERVE_DEPTH]) {
		t->user[SHMGC__USER_RESERVE_USED] = true;
		request.flags = SHMGC_ALLOC_RESERVE;
	}
	if (shmgc__ioctl(&shmgc__heap_of(t)->client_fd, SHMGC_IOC_ALLOC, &request)) {
		shmgc__fail_alloc(shmgc__heap_of(t), bytes);
		return NULL;
	}
	return (void *)request.object;
}

void *shmgc_new_slow(shmgc_thread *t, shmgc_type type, size_t length)
{
	void *object;
	__u64 bytes;

	if (check_request(t, type, length))
		return NULL;
	bytes = SHMGC_HEADER_SIZE + shmgc__payload_size(type, length);
	shmgc__hook(shmgc__heap_of(t), allocating, t, bytes);
	object = allocate(t, SHMGC_HEADER(type->header, length), bytes);
	shmgc__hook(shmgc__heap_of(t), allocated, t, object);
	return object;
}

void shmgc__reserve_begin(shmgc_thread *t)
{
	t->user[SHMGC__USER_RESERVE_DEPTH]++;
}

void shmgc__reserve_end(shmgc_thread *t)
{
	if (--t->user[SHMGC__USER_RESERVE_DEPTH] || !t->user[SHMGC__USER_RESERVE_USED])
		return;
	t->user[SHMGC__USER_RESERVE_USED] = false;
	/* The buffer came from the reserve, so ordinary allocation must not go on in it. */
	shmgc__hook(shmgc__heap_of(t), allocating, t, 0);
	t->end = t->cur;
	shmgc__hook(shmgc__heap_of(t), allocated, t, NULL);
}

/*
 * The reference is in a register from the load until the store. That is safe if
 * the thread stops in between, as for any pointer that a section holds.
 */
static inline void copy_ref(shmgc_thread *t, shmgc_word_ *to, const shmgc_word_ *from)
{
	shmgc_store_(t, to, __atomic_load_n(from, __ATOMIC_ACQUIRE));
}

void shmgc_copy_refs(shmgc_thread *t, void *to, const void *from, size_t count)
{
	const shmgc_word_ *source = from;
	shmgc_word_ *target = to;

	if ((uintptr_t)to - (uintptr_t)from < count * sizeof(*target)) {
		while (count--)
			copy_ref(t, &target[count], &source[count]);
	} else if (t->hook || !count) {
		for (size_t i = 0; i < count; i++)
			copy_ref(t, &target[i], &source[i]);
	} else {
		/* With no hook to see each value, one barrier for each card will do. */
		for (size_t i = 0; i < count; i += (1U << SHMGC_CARD_SHIFT) / sizeof(*target))
			shmgc_barrier_(t, &target[i], 0);
		shmgc_barrier_(t, &target[count - 1], 0);
		for (size_t i = 0; i < count; i++)
			__atomic_store_n(&target[i], __atomic_load_n(&source[i], __ATOMIC_ACQUIRE),
					 __ATOMIC_RELEASE);
	}
}

void *shmgc_clone(shmgc_thread *t, const void *object)
{
	const shmgc_word_ *source = object;
	size_t length, size;
	shmgc_word_ *copy;
	shmgc_type type;

	if (shmgc__need_writer(t, "clone an object"))
		return NULL;
	if (!shmgc_is_object(object)) {
		shmgc__fail(EINVAL, "cannot clone %p, which is not an object", object);
		return NULL;
	}
	type = shmgc_type_by_id(shmgc__heap_of(t), shmgc_type_id_of(object));
	if (type && shmgc__type_of(type)->is_weak) {
		shmgc__fail(EINVAL, "cannot clone a weak reference; it never changes, so share it");
		return NULL;
	}
	length = shmgc_length(object);
	copy = type ? shmgc_new_array(t, type, length) : NULL;
	if (!copy)
		return NULL;
	size = shmgc__payload_size(type, length);
	if (!shmgc__type_of(type)->has_refs)
		return memcpy(copy, object, size);
	for (size_t i = 0; i < size / 8; i++) {
		if (shmgc__is_ref_at(shmgc__type_of(type), i * 8))
			copy_ref(t, &copy[i], &source[i]);
		else
			copy[i] = __atomic_load_n(&source[i], __ATOMIC_RELAXED);
	}
	return copy;
}
