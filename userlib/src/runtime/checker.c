// SPDX-License-Identifier: MIT
/* Where the fast paths go when a slot's hook is set. */
#include "base/tools.h"
#include "core/heap.h"
#include "runtime/checker.h"
#include "runtime/thread.h"

void shmgc__hidden_level_open(shmgc_thread *t)
{
	t->hook = 1;
	t->user[SHMGC__USER_HIDDEN_DEPTH] = 1;
	__atomic_store_n(&t->state, t->state + 1, __ATOMIC_RELAXED);
}

void shmgc__hidden_level_close(shmgc_thread *t)
{
	t->user[SHMGC__USER_HIDDEN_DEPTH] = 0;
	__atomic_store_n(&t->state, t->state - 1, __ATOMIC_RELEASE);
}

void shmgc__check_ref_slow(shmgc_thread *t, const void *ref, const char *holder)
{
	shmgc_heap *heap = shmgc__heap_of(t);

	if (heap)
		shmgc__hook(heap, use, t, ref, holder);
}

void shmgc_barrier_slow(shmgc_thread *t, const void *slot, uintptr_t value)
{
	shmgc_heap *heap = shmgc__heap_of(t);

	if (heap)
		shmgc__hook(heap, store, t, slot, value);
	shmgc__will_publish();
	/* For a program that loads, with its own shmgc_load(), what the library stores. */
	if (shmgc__under_tsan())
		__tsan_release((void *)slot);
}
