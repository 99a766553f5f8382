/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_RUNTIME_SECTION_H
#define SHMGC_RUNTIME_SECTION_H

#include <shmgc.h>

#include "base/compiler.h"
#include "runtime/thread.h"

/* Fails with EDEADLK inside a section. @what completes "cannot ... inside a section". */
int shmgc__need_no_section(shmgc_heap *heap, const char *what);
int shmgc__fail_status(shmgc_thread *t, const char *what);

/* Fails if @t is from before a fork, or its status has a bit of @refused. @what is as above. */
static inline int shmgc__need_status(shmgc_thread *t, uint32_t refused, const char *what)
{
	if (likely(shmgc__heap_of(t) && !(__atomic_load_n(&t->status, __ATOMIC_RELAXED) & refused)))
		return 0;
	return shmgc__fail_status(t, what);
}

#define shmgc__need_reader(t, what) shmgc__need_status(t, SHMGC_SLOT_EVICTED, what)
#define shmgc__need_writer(t, what) shmgc__need_status(t, ~0U, what)

/*
 * Runs @attempt in a section and returns its result. If that is negative with
 * EAGAIN and the section was the outermost, runs it again in a new one.
 */
int shmgc__retry(shmgc_heap *heap, int (*attempt)(shmgc_thread *t, void *context), void *context);

#endif /* SHMGC_RUNTIME_SECTION_H */
