/* SPDX-License-Identifier: MIT */
/*
 * Writes past the end of objects that one thread has made in its current section.
 *
 * The kernel's copy of a page knows nothing of these objects, and the next allocation would cover
 * such a write with a header. So the thread's buffer is hidden from the inline paths. Each
 * allocation then checks that its room is still zero, and notes its header for a later comparison.
 */
#ifndef SHMGC_DEBUG_FRESH_H
#define SHMGC_DEBUG_FRESH_H

#include <shmgc.h>

/* One for each slot. It starts as zeroes. */
struct shmgc__fresh {
	uint64_t cur, end; /* the buffer, while it is hidden */
	struct shmgc__fresh_header *headers;
	size_t count;
};

/* An outermost section has begun, or is about to end. */
void shmgc__fresh_begin(struct shmgc__fresh *fresh, shmgc_thread *t);
void shmgc__fresh_end(struct shmgc__fresh *fresh, shmgc_thread *t);
/* As the hooks in runtime/checker.h. */
void shmgc__fresh_allocating(struct shmgc__fresh *fresh, shmgc_thread *t, uint64_t bytes);
void shmgc__fresh_allocated(struct shmgc__fresh *fresh, shmgc_thread *t, const void *object);
/* Reports a header that has been overwritten. */
void shmgc__fresh_check(const struct shmgc__fresh *fresh, shmgc_thread *t);
void shmgc__fresh_free(struct shmgc__fresh *fresh);

#endif /* SHMGC_DEBUG_FRESH_H */
