// SPDX-License-Identifier: MIT
/* Weak references. uapi/shmgc.h gives the rules for reading one. */
#include <errno.h>

#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/tools.h"
#include "core/explain.h"
#include "core/heap.h"
#include "runtime/section.h"
#include "runtime/thread.h"
#include "runtime/type.h"
#include "runtime/weak.h"

struct shmgc_weak {
	void *target;
};

static shmgc_type define_weak(shmgc_heap *heap)
{
	struct shmgc_type_spec spec = *SHMGC_TYPE(struct shmgc_weak, SHMGC_REF(target));
	struct shmgc_ioc_version version;
	shmgc_type type;

	/* An older module would take the type for an ordinary one. */
	if (!shmgc_module_version(&version) && !(version.features & SHMGC_FEATURE_WEAK)) {
		shmgc__fail(EOPNOTSUPP, "this shmgc module has no weak references; upgrade it");
		return NULL;
	}
	spec.name = SHMGC_WEAK_TYPE_NAME;
	type = shmgc_define(heap, &spec);
	__atomic_store_n(&heap->weak_type, type, __ATOMIC_RELEASE);
	return type;
}

shmgc_weak *shmgc_weak_new(shmgc_thread *t, const void *target)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	shmgc_type type = __atomic_load_n(&heap->weak_type, __ATOMIC_ACQUIRE) ?: define_weak(heap);
	shmgc_weak *weak = type ? shmgc_new(t, type) : NULL;

	if (weak)
		shmgc_store(t, &weak->target, (void *)target);
	return weak;
}

bool shmgc_is_weak(shmgc_thread *t, const void *ref)
{
	shmgc_type type;

	if (!shmgc_is_object(ref))
		return false;
	type = shmgc_type_by_id(shmgc__heap_of(t), shmgc_type_id_of(ref));
	return type && shmgc__type_of(type)->is_weak;
}

/* The kernel no longer finds a dead object, and clears @weak before it reuses the address. */
static int read_stale(shmgc_heap *heap, const shmgc_weak *weak, void **target)
{
	struct shmgc_ioc_locate request = { .address = (uintptr_t)*target };
	int saved = errno;

	if (!shmgc__ioctl(&heap->fd, SHMGC_IOC_LOCATE, &request)) {
		*target = shmgc_load(&weak->target);
		return 0;
	}
	if (errno != ENOENT)
		return shmgc__fail_errno(heap, "read a weak reference");
	errno = saved;
	*target = NULL;
	return 0;
}

int shmgc__weak_read(shmgc_thread *t, const shmgc_weak *weak, void **target)
{
	/* Pairs with the kernel's release, after it has cleared them all. */
	bool is_stale = __atomic_load_n(&t->weak_is_stale, __ATOMIC_ACQUIRE);

	if (!shmgc_is_weak(t, weak))
		return shmgc__fail(EINVAL, "%p is not a weak reference", (const void *)weak);
	*target = shmgc_load(&weak->target);
	if (likely(!is_stale) || !shmgc_is_object(*target))
		return 0;
	return read_stale(shmgc__heap_of(t), weak, target);
}

void *shmgc_weak_get(shmgc_thread *t, const shmgc_weak *weak)
{
	void *target = NULL;

	return !weak || shmgc__weak_read(t, weak, &target) ? NULL : target;
}
