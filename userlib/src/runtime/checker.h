/* SPDX-License-Identifier: MIT */
/*
 * The hooks through which the runtime enters the checking mode. Each either returns, or reports a
 * misuse and aborts. A heap has them only if SHMGC_DEBUG was set when it was opened, or under
 * ThreadSanitizer. Those after @thread_exit may be NULL.
 */
#ifndef SHMGC_RUNTIME_CHECKER_H
#define SHMGC_RUNTIME_CHECKER_H

#include <shmgc.h>

#include "base/compiler.h"

struct shmgc__checker {
	unsigned int attach_flags;
	/* An outermost section has begun. */
	void (*enter)(shmgc_thread *t);
	/* The program has left a section. Ends it for the kernel too if it was the outermost. */
	void (*leave)(shmgc_thread *t);
	void (*thread_exit)(shmgc_thread *t);
	/* The slot is outside sections, and the kernel knows. */
	void (*left)(shmgc_heap *heap);
	/*
	 * The library is about to use the thread's buffer, for @bytes, and has finished, with
	 * @object or NULL. At other times the checker may hide the buffer from the inline paths.
	 */
	void (*allocating)(shmgc_thread *t, uint64_t bytes);
	void (*allocated)(shmgc_thread *t, const void *object);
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

/* Calls one of the heap's hooks, if it has that. */
#define shmgc__hook(heap, name, ...)                                    \
	do {                                                            \
		if (unlikely((heap)->checker) && (heap)->checker->name) \
			(heap)->checker->name(__VA_ARGS__);             \
	} while (0)

/*
 * A checker gives each outermost section one more level of depth than the program knows of, so
 * that no cycle starts between the program's leave and the checker's. The first also sets the hook.
 */
void shmgc__hidden_level_open(shmgc_thread *t);
void shmgc__hidden_level_close(shmgc_thread *t);

SHMGC_COLD_ void shmgc__check_ref_slow(shmgc_thread *t, const void *ref, const char *holder);

/* @t must be in a section, and @ref fit to be kept in @holder, such as "a root". */
static inline void shmgc__check_ref(shmgc_thread *t, const void *ref, const char *holder)
{
	if (unlikely(t->hook))
		shmgc__check_ref_slow(t, ref, holder);
}

#endif /* SHMGC_RUNTIME_CHECKER_H */
