/* SPDX-License-Identifier: MIT */
/* A thread's slot, which the public headers call shmgc_thread. */
#ifndef SHMGC_RUNTIME_THREAD_H
#define SHMGC_RUNTIME_THREAD_H

#include <shmgc.h>

/* No module gives a client more. */
#define SHMGC__SLOTS_MAX 4096

/* The words of a slot's user[]. All are 0 in a slot that a child has inherited by fork(). */
enum {
	SHMGC__USER_HEAP,
	SHMGC__USER_RESERVE_DEPTH,
	SHMGC__USER_RESERVE_USED,
	SHMGC__USER_HIDDEN_DEPTH, /* levels that the checking mode adds to the program's */
};

static inline shmgc_heap *shmgc__heap_of(const shmgc_thread *t)
{
	return (shmgc_heap *)t->user[SHMGC__USER_HEAP];
}

static inline uint32_t shmgc__depth(const shmgc_thread *t)
{
	return (t->state & SHMGC_DEPTH_MASK) - t->user[SHMGC__USER_HIDDEN_DEPTH];
}

/* The calling thread's slot, or NULL if it has none yet. */
shmgc_thread *shmgc__own_slot(const shmgc_heap *heap);
/* Sends the thread's next shmgc_enter() to the slow path, which notices a fork. */
void shmgc__forget_last_slot(void);

#endif /* SHMGC_RUNTIME_THREAD_H */
