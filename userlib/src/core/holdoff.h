/* SPDX-License-Identifier: MIT */
/*
 * Keeping a fork() that has begun from making its system call, and from ending, while another
 * thread overtakes it; see lock.c. No public lock does that, so each C library has its own way.
 */
#ifndef SHMGC_CORE_HOLDOFF_H
#define SHMGC_CORE_HOLDOFF_H

#include <pthread.h>
#include <stdbool.h>

/*
 * The thread that forks calls these, in this order. It begins by taking @fork_lock, and is ready
 * once it has released the library's other locks. It ends in the parent by running @end with no
 * overtaker at work, or else in the child.
 */
void shmgc__holdoff_begin(pthread_mutex_t *fork_lock);
void shmgc__holdoff_ready(void);
void shmgc__holdoff_end_in_parent(void (*end)(void));
void shmgc__holdoff_end_in_child(void);
/* For whichever thread of the child first uses the library. */
void shmgc__holdoff_reset(void);

/* Holds the fork off until the release. Returns false instead if @is_forking() no longer holds. */
bool shmgc__holdoff_acquire(bool (*is_forking)(void));
void shmgc__holdoff_release(void);

#endif /* SHMGC_CORE_HOLDOFF_H */
