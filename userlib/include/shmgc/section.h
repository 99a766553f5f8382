/* SPDX-License-Identifier: MIT */
/*
 * Sections: the spans in which a thread may hold pointers into a heap.
 *
 * A pointer that is obtained inside a section is good until the outermost
 * section ends. Keep sections short, since cycles wait for them. They nest, up
 * to SHMGC_DEPTH_MASK deep. <linux/shmgc.h> has the protocol and its ordering.
 */
#ifndef SHMGC_SECTION_H
#define SHMGC_SECTION_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

shmgc_thread *shmgc_thread_lookup_(shmgc_heap *heap);
SHMGC_COLD_ shmgc_thread *shmgc_enter_slow(shmgc_thread *t, unsigned int sync_flags);
SHMGC_COLD_ void shmgc_leave_slow(shmgc_thread *t);

SHMGC_INLINE_ shmgc_thread *shmgc_enter_(shmgc_heap *heap, unsigned int sync_flags)
{
	shmgc_thread *t = shmgc_thread_lookup_(heap);
	__u64 state;

	if (SHMGC_UNLIKELY_(!t))
		return t;
	state = __atomic_load_n(&t->state, __ATOMIC_RELAXED);
	if (SHMGC_UNLIKELY_(state & SHMGC_DEPTH_MASK)) {
		__atomic_store_n(&t->state, state + 1, __ATOMIC_RELAXED);
		return t;
	}
	__atomic_exchange_n(&t->state, state + SHMGC_DEPTH_MASK + 2, __ATOMIC_SEQ_CST);
	if (SHMGC_UNLIKELY_(__atomic_load_n(&t->poll, __ATOMIC_SEQ_CST)))
		return shmgc_enter_slow(t, sync_flags);
	return t;
}

/*
 * Opens a section. The outermost one waits while a cycle runs. A thread is
 * registered by its first call, and forgotten when it exits.
 *
 * ENOSPC  the process, or all of them together, have too many threads on this heap
 */
SHMGC_INLINE_ shmgc_thread *shmgc_enter(shmgc_heap *heap)
{
	return shmgc_enter_(heap, 0);
}

/*
 * The same, but fails with EAGAIN instead of waiting for a cycle, even in a thread's
 * first call. It does wait for a cycle that has taken the process's mappings away,
 * to run around a stopped thread of this process or to pack large objects.
 */
SHMGC_INLINE_ shmgc_thread *shmgc_try_enter(shmgc_heap *heap)
{
	return shmgc_enter_(heap, SHMGC_SYNC_NOWAIT);
}

/* Closes a section. Never waits, and keeps errno and the error message. */
SHMGC_INLINE_ void shmgc_leave(shmgc_thread *t)
{
	__atomic_store_n(&t->state, __atomic_load_n(&t->state, __ATOMIC_RELAXED) - 1,
			 __ATOMIC_RELEASE);
	if (SHMGC_UNLIKELY_(__atomic_load_n(&t->poll, __ATOMIC_RELAXED)))
		shmgc_leave_slow(t);
}

/* Whether a cycle is waiting. A long loop should then hold its place, leave and enter again. */
SHMGC_INLINE_ bool shmgc_should_leave(const shmgc_thread *t)
{
	return __atomic_load_n(&t->poll, __ATOMIC_RELAXED) & SHMGC_POLL_SYNC;
}

SHMGC_INLINE_ void shmgc_scope_end_(shmgc_thread *const *t)
{
	if (*t)
		shmgc_leave(*t);
}

/*
 * Declares @t and enters. The section ends with the enclosing block, however
 * that is left, except by longjmp(). @t is NULL if entering failed.
 */
#define SHMGC_SCOPE(t, heap) \
	shmgc_thread *const t __attribute__((__cleanup__(shmgc_scope_end_))) = shmgc_enter(heap)

/* Whether the calling thread is inside a section of @heap. */
bool shmgc_in_section(shmgc_heap *heap);

/* The heap that a section belongs to, or NULL for a @t from before a fork. */
shmgc_heap *shmgc_thread_heap(const shmgc_thread *t);

/*
 * Secures room for @bytes of objects, headers included, in the calling thread's
 * next section that allocates, collecting first if need be. 0 gives it back.
 * The room is within the heap's limit: a cgroup or a quota can still refuse the
 * memory for it.
 *
 * EDEADLK  called inside a section
 * ENOMEM, EROFS, EUCLEAN  as for shmgc_new()
 */
int shmgc_reserve(shmgc_heap *heap, size_t bytes);

SHMGC_END_DECLS_

#endif /* SHMGC_SECTION_H */
