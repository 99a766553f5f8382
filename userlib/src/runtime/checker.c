// SPDX-License-Identifier: MIT
/* Where the fast paths go when a slot's hook is set. */
#include "core/heap.h"
#include "runtime/checker.h"
#include "runtime/thread.h"

void shmgc__check_ref_slow(shmgc_thread *t, const void *ref, const char *holder)
{
	shmgc_heap *heap = shmgc__heap_of(t);

	if (heap && heap->checker)
		heap->checker->use(t, ref, holder);
}

void shmgc_barrier_slow(shmgc_thread *t, const void *slot, uintptr_t value)
{
	shmgc_heap *heap = shmgc__heap_of(t);

	if (heap && heap->checker)
		heap->checker->store(t, slot, value);
}
