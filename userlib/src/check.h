/* SPDX-License-Identifier: MIT */
/* The checking mode. Each check either returns, or reports a misuse and aborts. */
#ifndef SHMGC_SRC_CHECK_H
#define SHMGC_SRC_CHECK_H

#include "internal.h"

/* An object, found by an address in it. */
struct shmgc__place {
	uint64_t object;
	uint64_t size; /* of the payload */
	shmgc_type type;
};

/* check.c */

/* Reads SHMGC_DEBUG and sets heap->checking, before the heap is attached. Can fail. */
int shmgc__check_init(shmgc_heap *heap);

/* An outermost section has begun. */
void shmgc__check_enter(shmgc_thread *t);
/* The program has left a section. Ends it for the kernel too if it was the outermost. */
void shmgc__check_leave(shmgc_thread *t);
/* The slot is outside sections, and the kernel knows. */
void shmgc__check_left(shmgc_heap *heap);
void shmgc__check_thread_exit(shmgc_thread *t);
SHMGC_COLD_ void shmgc__check_use(shmgc_thread *t, const void *ref, const char *holder);

/* @t must be in a section, and @ref fit to be kept in @holder, such as "a root". */
static inline void shmgc__check_ref(shmgc_thread *t, const void *ref, const char *holder)
{
	if (unlikely(t->hook))
		shmgc__check_use(t, ref, holder);
}

/* misuse.c */

/* Returns 1, 0 if no object contains @address, or -1 if there is no telling. Keeps errno. */
int shmgc__place_find(shmgc_heap *heap, uint64_t address, struct shmgc__place *place);
bool shmgc__place_is_ref(const struct shmgc__place *place, uint64_t address);

#define SHMGC__PLACE_SIZE 640
/* Names the field and the type at @address, in @text, which it returns. */
const char *shmgc__place_name(shmgc_heap *heap, uint64_t address, char text[SHMGC__PLACE_SIZE]);

SHMGC__PRINTF(1, 2) __attribute__((__noreturn__)) void shmgc__misuse(const char *format, ...);

#endif /* SHMGC_SRC_CHECK_H */
