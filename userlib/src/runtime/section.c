// SPDX-License-Identifier: MIT
/* The slow paths of sections. */
#include "base/descriptor.h"
#include "base/error.h"
#include "core/explain.h"
#include "core/heap.h"
#include "runtime/checker.h"
#include "runtime/section.h"
#include "runtime/thread.h"

static int fail_inherited(void)
{
	return shmgc__fail(
		ENOTCONN,
		"this section is from before a fork; the child must call shmgc_enter() itself");
}

int shmgc__fail_status(shmgc_thread *t, const char *what)
{
	uint32_t status = __atomic_load_n(&t->status, __ATOMIC_RELAXED);

	if (!shmgc__heap_of(t))
		return fail_inherited();
	if (status & SHMGC_SLOT_EVICTED)
		errno = ENOTCONN;
	else
		errno = status & SHMGC_SLOT_READ_ONLY ? EROFS : EUCLEAN;
	return shmgc__fail_errno(shmgc__heap_of(t), "%s", what);
}

static int sync_slot(shmgc_thread *t, unsigned int flags)
{
	struct shmgc_ioc_sync request = { .slot = t->index, .flags = flags };

	return shmgc__ioctl(&shmgc__heap_of(t)->client_fd, SHMGC_IOC_SYNC, &request);
}

shmgc_thread *shmgc_enter_slow(shmgc_thread *t, unsigned int sync_flags)
{
	while (__atomic_load_n(&t->poll, __ATOMIC_SEQ_CST) & SHMGC_POLL_SYNC) {
		__u64 outside = t->state & ~SHMGC_DEPTH_MASK;

		__atomic_store_n(&t->state, outside, __ATOMIC_RELEASE);
		if (sync_slot(t, sync_flags)) {
			if (errno == EAGAIN)
				shmgc__fail(EAGAIN, "cannot enter a section while a cycle is due");
			else
				shmgc__fail_errno(shmgc__heap_of(t), "enter a section");
			return NULL;
		}
		__atomic_exchange_n(&t->state, outside + SHMGC_DEPTH_MASK + 2, __ATOMIC_SEQ_CST);
	}
	if (shmgc__heap_of(t)->checker)
		shmgc__heap_of(t)->checker->enter(t);
	return t;
}

void shmgc_leave_slow(shmgc_thread *t)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	int saved = errno;

	if (!heap)
		return;
	if (heap->checker)
		heap->checker->leave(t);
	if (shmgc__depth(t))
		return;
	if (shmgc_should_leave(t))
		sync_slot(t, SHMGC_SYNC_NOWAIT);
	shmgc__hook(heap, left, heap);
	errno = saved;
}

bool shmgc_in_section(shmgc_heap *heap)
{
	shmgc_thread *t = heap ? shmgc__own_slot(heap) : NULL;

	return t && shmgc__depth(t);
}

shmgc_heap *shmgc_thread_heap(const shmgc_thread *t)
{
	return shmgc__heap_of(t);
}

int shmgc__need_no_section(shmgc_heap *heap, const char *what)
{
	if (!heap)
		return shmgc__fail_null("heap");
	if (shmgc_in_section(heap))
		return shmgc__fail(EDEADLK, "cannot %s inside a section; call shmgc_leave() first",
				   what);
	return 0;
}

int shmgc__retry(shmgc_heap *heap, int (*attempt)(shmgc_thread *t, void *context), void *context)
{
	for (;;) {
		shmgc_thread *t = shmgc_enter(heap);
		bool outermost;
		int result;

		if (!t)
			return -1;
		outermost = shmgc__depth(t) == 1;
		result = attempt(t, context);
		shmgc_leave(t);
		if (result >= 0 || errno != EAGAIN || !outermost)
			return result;
	}
}
