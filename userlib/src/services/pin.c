// SPDX-License-Identifier: MIT
/*
 * The kernel pins whole objects, and a shmgc_pin is a range of one. The kernel's
 * pins are made and ended under heap->lock, so that a fork sees each whole.
 */
#include <stdlib.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"
#include "runtime/checker.h"
#include "runtime/handle.h"
#include "runtime/section.h"
#include "runtime/thread.h"
#include "runtime/type.h"
#include "services/pin.h"

/* One of the kernel's pins. It keeps the heap open. */
struct pinned {
	shmgc_heap *heap;
	uint64_t object;
	uint32_t id;
	unsigned long ranges; /* guarded by heap->lock */
};

struct shmgc_pin {
	struct pinned *pinned;
	uint64_t offset; /* in the object */
	uint64_t length;
	unsigned int depth;
	/* Guarded by heap->lock. A key is a further pin, which a fork does not copy. */
	uint64_t key_serial;
	uint64_t key;
	uint32_t key_id;
};

static bool is_inside(uint64_t offset, uint64_t length, uint64_t size)
{
	return offset <= size && length <= size - offset;
}

static bool touches_ref(const struct shmgc__type *type, uint64_t offset, uint64_t length)
{
	uint64_t end = offset + length;
	/* All elements have the same layout, so it is enough to look at one element's length. */
	uint64_t enough = (offset > type->info.size ? offset : type->info.size) +
			  type->info.element_size;

	if (!type->has_refs || !length)
		return false;
	for (uint64_t word = offset & ~7ULL; word < end && word < enough; word += 8) {
		if (shmgc__is_ref_at(type, word))
			return true;
	}
	return false;
}

static int check_range(shmgc_heap *heap, const struct shmgc_ioc_pin *range)
{
	shmgc_type type = shmgc_type_by_id(heap, range->header & SHMGC_TYPE_MASK);
	uint64_t size;

	if (!type)
		return -1;
	size = type->size + (range->header >> SHMGC_LENGTH_SHIFT) * type->element_size;
	shmgc__hook(heap, pin, heap, range->object, size);
	if (!is_inside(range->offset, range->length, size))
		return shmgc__fail(ERANGE,
				   "cannot pin %llu bytes at offset %lld of an object of %lu bytes",
				   range->length, (long long)range->offset, size);
	if (touches_ref(shmgc__type_of(type), range->offset, range->length))
		return shmgc__fail(
			ERANGE,
			"cannot pin %llu bytes at offset %llu of a \"%s\": they hold a reference",
			range->length, range->offset, shmgc__type_of(type)->name);
	return 0;
}

static int fail_no_object(void)
{
	return shmgc__fail(EFAULT, "cannot pin what is not in an object of this heap");
}

static int fail_pin(shmgc_heap *heap, const struct shmgc_ioc_pin *request)
{
	if (errno == EFAULT)
		return fail_no_object();
	if (errno == ENOENT)
		return shmgc__fail(ENOENT,
				   "no pin has the key %llu; keep it open while it is shared",
				   request->key);
	if (errno == ENOSPC)
		return shmgc__fail(ENOSPC,
				   "this process has the most pins that it can, %u; close some",
				   SHMGC_PINS_MAX);
	return shmgc__fail_errno(heap, "pin an object");
}

/* This fails only after eviction, which has ended the pin. */
static void unpin_locked(shmgc_heap *heap, uint32_t id)
{
	if (shmgc__has_client(heap))
		shmgc__ioctl(&heap->client_fd, SHMGC_IOC_UNPIN,
			     &(struct shmgc_ioc_index){ .index = id });
}

static shmgc_pin *open_pinned(shmgc_heap *heap, unsigned long command,
			      struct shmgc_ioc_pin *request)
{
	struct pinned *pinned = malloc(sizeof(*pinned));
	shmgc_pin *pin = malloc(sizeof(*pin));
	int result;

	shmgc__reserve_message();
	shmgc__lock(&heap->lock);
	if (!pinned || !pin)
		result = shmgc__fail_no_memory();
	else
		result = shmgc__ioctl(&heap->client_fd, command, request) ?
				 fail_pin(heap, request) :
				 0;
	shmgc__unlock(&heap->lock);
	if (result) {
		free(pinned);
		free(pin);
		return NULL;
	}

	shmgc__retain(heap);
	*pinned = (struct pinned){ heap, request->object, request->id, 1 };
	*pin = (shmgc_pin){ .pinned = pinned,
			    .offset = request->offset,
			    .length = request->length };
	if (!check_range(heap, request))
		return pin;
	shmgc_pin_close(pin);
	return NULL;
}

shmgc_pin *shmgc_pin_open(shmgc_thread *t, const void *object, const void *address, size_t length)
{
	struct shmgc_ioc_pin request = { .length = length };
	shmgc_heap *heap = shmgc__heap_of(t);
	shmgc_handle handle;
	shmgc_pin *pin;

	if (shmgc__need_reader(t, "pin an object"))
		return NULL;
	object = object ?: shmgc_locate(heap, address);
	if (!object) {
		if (errno == ENOENT)
			fail_no_object();
		return NULL;
	}
	handle = shmgc_hold(t, object);
	if (!handle)
		return NULL;
	request.handle = shmgc__handle_index(heap, handle);
	request.offset = (uintptr_t)address - (uintptr_t)object;
	pin = open_pinned(heap, SHMGC_IOC_PIN, &request);
	shmgc_drop(heap, handle);
	return pin;
}

shmgc_pin *shmgc_pin_open_key(shmgc_heap *heap, uint64_t key)
{
	if (shmgc__need_client(heap))
		return NULL;
	return open_pinned(heap, SHMGC_IOC_PIN_KEY, &(struct shmgc_ioc_pin){ .key = key });
}

static int check_parent(const shmgc_pin *parent, size_t offset, size_t length)
{
	if (!parent)
		return shmgc__fail_null("pin");
	if (!is_inside(offset, length, parent->length))
		return shmgc__fail(ERANGE,
				   "cannot pin %zu bytes at offset %zu of a pin of %lu bytes",
				   length, offset, parent->length);
	if (parent->depth == SHMGC_PIN_DEPTH_MAX)
		return shmgc__fail(ELOOP,
				   "ranges of pins nest at most %d deep; start from an outer one",
				   SHMGC_PIN_DEPTH_MAX);
	return 0;
}

shmgc_pin *shmgc_pin_open_range(shmgc_pin *parent, size_t offset, size_t length)
{
	shmgc_pin *pin;

	if (check_parent(parent, offset, length))
		return NULL;
	pin = malloc(sizeof(*pin));
	if (!pin) {
		shmgc__fail_no_memory();
		return NULL;
	}
	*pin = (shmgc_pin){
		.pinned = parent->pinned,
		.offset = parent->offset + offset,
		.length = length,
		.depth = parent->depth + 1,
	};
	shmgc__lock(&pin->pinned->heap->lock);
	pin->pinned->ranges++;
	shmgc__unlock(&pin->pinned->heap->lock);
	return pin;
}

static shmgc_type pinned_type(shmgc_heap *heap)
{
	static const struct shmgc__part part = { .id = SHMGC__PART_PINS,
						 .size = sizeof(shmgc_type) };
	static const struct shmgc_field fields[] = { { "bytes[0]", SHMGC_KIND_U8, 0, 1, 0 }, {} };
	static const struct shmgc_type_spec spec = {
		.struct_size = sizeof(spec),
		.name = SHMGC__PINNED_TYPE,
		.array_name = "bytes",
		.fields = fields,
		.element_size = 1,
	};
	shmgc_type *known = shmgc__part_state(heap, &part), type;

	if (!known)
		return NULL;
	type = __atomic_load_n(known, __ATOMIC_ACQUIRE);
	if (!type) {
		type = shmgc_define(heap, &spec);
		__atomic_store_n(known, type, __ATOMIC_RELEASE);
	}
	return type;
}

struct allocation {
	shmgc_type type;
	size_t length;
	size_t alignment;
	shmgc_pin *pin;
};

static int allocate(shmgc_thread *t, void *context)
{
	struct allocation *wanted = context;
	size_t slack = wanted->alignment > 8 ? wanted->alignment - 8 : 0;
	char *object;

	if (wanted->length > SHMGC_LENGTH_MAX)
		slack = 0; /* the allocation will refuse the length, and the sum could wrap */
	object = shmgc_new_array(t, wanted->type, wanted->length + slack);
	if (!object)
		return -1;
	wanted->pin = shmgc_pin_open(t, object,
				     object + (-(uintptr_t)object & (wanted->alignment - 1)),
				     wanted->length);
	return wanted->pin ? 0 : -1;
}

shmgc_pin *shmgc_pin_new(shmgc_heap *heap, size_t length, size_t alignment)
{
	struct allocation wanted = { .length = length, .alignment = alignment };

	if (shmgc__need_client(heap))
		return NULL;
	if (__builtin_popcountl(alignment) != 1 || alignment > SHMGC_PIN_ALIGNMENT_MAX) {
		shmgc__fail(EINVAL, "an alignment must be a power of two up to %u, not %zu",
			    SHMGC_PIN_ALIGNMENT_MAX, alignment);
		return NULL;
	}
	wanted.type = pinned_type(heap);
	if (wanted.type)
		shmgc__retry(heap, allocate, &wanted);
	return wanted.pin;
}

static uint64_t share_locked(shmgc_heap *heap, shmgc_pin *pin)
{
	struct shmgc_ioc_pin request = {
		.id = pin->pinned->id,
		.offset = pin->offset,
		.length = pin->length,
	};

	if (pin->key_serial == heap->serial)
		return pin->key;
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_PIN_SHARE, &request)) {
		fail_pin(heap, &request);
		return 0;
	}
	pin->key_serial = heap->serial;
	pin->key_id = request.id;
	pin->key = request.key;
	return pin->key;
}

uint64_t shmgc_pin_share(shmgc_pin *pin)
{
	shmgc_heap *heap;
	uint64_t key;

	if (pin ? shmgc__need_client(pin->pinned->heap) : shmgc__fail_null("pin"))
		return 0;
	heap = pin->pinned->heap;
	shmgc__reserve_message();
	shmgc__lock(&heap->lock);
	key = share_locked(heap, pin);
	shmgc__unlock(&heap->lock);
	return key;
}

void shmgc_pin_close(shmgc_pin *pin)
{
	int saved = errno;
	shmgc_heap *heap;
	bool last;

	if (!pin)
		return;
	heap = pin->pinned->heap;
	shmgc__lock(&heap->lock);
	if (pin->key_serial == heap->serial)
		unpin_locked(heap, pin->key_id);
	last = !--pin->pinned->ranges;
	if (last)
		unpin_locked(heap, pin->pinned->id);
	shmgc__unlock(&heap->lock);
	if (last) {
		shmgc__hook(heap, unpin, heap, pin->pinned->object);
		free(pin->pinned);
		shmgc_close(heap);
	}
	free(pin);
	errno = saved;
}

void *shmgc_pin_address(const shmgc_pin *pin)
{
	shmgc__finish_fork();
	return pin ? (void *)(pin->pinned->object + pin->offset) : NULL;
}

size_t shmgc_pin_length(const shmgc_pin *pin)
{
	return pin ? pin->length : 0;
}

void *shmgc_pin_object(const shmgc_pin *pin)
{
	shmgc__finish_fork();
	return pin ? (void *)pin->pinned->object : NULL;
}
