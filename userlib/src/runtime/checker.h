/* SPDX-License-Identifier: MIT */
/*
 * The hooks through which the runtime enters the checking mode. Each either returns, or reports a
 * misuse and aborts. A heap has them only if SHMGC_DEBUG was set when it was opened.
 */
#ifndef SHMGC_RUNTIME_CHECKER_H
#define SHMGC_RUNTIME_CHECKER_H

#include <shmgc.h>

#include "base/compiler.h"

struct shmgc__checker {
	/* An outermost section has begun. */
	void (*enter)(shmgc_thread *t);
	/* The program has left a section. Ends it for the kernel too if it was the outermost. */
	void (*leave)(shmgc_thread *t);
	/* The slot is outside sections, and the kernel knows. */
	void (*left)(shmgc_heap *heap);
	void (*thread_exit)(shmgc_thread *t);
	/* As shmgc__check_ref(). */
	void (*use)(shmgc_thread *t, const void *ref, const char *holder);
	/* The barrier has seen @value on its way to @slot. */
	void (*store)(shmgc_thread *t, const void *slot, uintptr_t value);
	/* An object of @size bytes has been pinned once more, and one of its pins has ended. */
	void (*pin)(shmgc_heap *heap, uint64_t object, uint64_t size);
	void (*unpin)(shmgc_heap *heap, uint64_t object);
	/* A call has failed in a way that only a misuse explains. shmgc_error() says how. */
	void (*misused)(void);
};

SHMGC_COLD_ void shmgc__check_ref_slow(shmgc_thread *t, const void *ref, const char *holder);

/* @t must be in a section, and @ref fit to be kept in @holder, such as "a root". */
static inline void shmgc__check_ref(shmgc_thread *t, const void *ref, const char *holder)
{
	if (unlikely(t->hook))
		shmgc__check_ref_slow(t, ref, holder);
}

#endif /* SHMGC_RUNTIME_CHECKER_H */
