/* SPDX-License-Identifier: MIT */
/* Roots, the named references that belong to a heap and outlive its clients, and watches. */
#ifndef SHMGC_ROOT_H
#define SHMGC_ROOT_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

typedef struct shmgc_root shmgc_root;
typedef struct shmgc_watch shmgc_watch;

/*
 * Opens a root. Takes SHMGC_CREATE and SHMGC_EXCLUSIVE; a new root holds NULL.
 * Opening it again gives the same shmgc_root, which lasts until it has been
 * closed as often, or until the heap is closed.
 *
 * ENOENT        no such root
 * EEXIST        it exists, and SHMGC_EXCLUSIVE was given
 * EROFS         it would be created, and the heap was opened read-only
 * ENOSPC        the heap has SHMGC_ROOTS_MAX roots
 * ENAMETOOLONG  the name has SHMGC_NAME_SIZE bytes or more
 */
shmgc_root *shmgc_root_open(shmgc_heap *heap, const char *name, unsigned int flags);

/* Undoes one open; NULL is ignored. Keeps errno and the error message. */
void shmgc_root_close(shmgc_root *root);

/*
 * Removes a root's name. It keeps its reference until nobody has it open.
 *
 * ENOENT  no such root
 * EROFS   the heap was opened read-only
 */
int shmgc_root_unlink(shmgc_heap *heap, const char *name);

/* Lists roots. Set *@cursor to 0 at first. Returns 1 with a name, 0 at the end, or -1. */
int shmgc_root_next(shmgc_heap *heap, uint32_t *cursor, char name[SHMGC_NAME_SIZE]);

/* The root's reference, with acquire order. errno changes only if the call fails. */
void *shmgc_root_get(shmgc_thread *t, const shmgc_root *root);

/*
 * Changes the root, raises its version and wakes its watchers. NULL empties it;
 * for a value, which is NULL after a failure, use shmgc_root_publish().
 *
 * EROFS    the heap was opened read-only
 * EUCLEAN  the heap is damaged
 */
int shmgc_root_set(shmgc_thread *t, shmgc_root *root, const void *ref);

/*
 * The same if the root holds @expected. Returns 1 if it did, 0 if it did not,
 * and -1 on failure, so a loop on !shmgc_root_cas() ends on failure too.
 */
int shmgc_root_cas(shmgc_thread *t, shmgc_root *root, const void *expected, const void *ref);

/*
 * A number that rises after each change. Read it before the reference, so as to
 * miss none. Needs no section. On failure it is 0, with errno set.
 */
uint64_t shmgc_root_version(const shmgc_root *root);

/*
 * Watches a root for changes from now on; read-only clients can too. The watch
 * keeps the root and the heap open. After a fork, only one of the two processes
 * should use it.
 *
 * EMFILE  the process has too many descriptors
 */
shmgc_watch *shmgc_watch_open(shmgc_root *root);

/* NULL is ignored. Keeps errno and the error message. */
void shmgc_watch_close(shmgc_watch *watch);

/* A descriptor for poll() or epoll, readable while a change is unread. It stays the watch's. */
int shmgc_watch_fd(const shmgc_watch *watch);

/*
 * Takes note of all changes so far, and stores the root's version unless
 * @version is NULL. Never waits.
 *
 * ETIMEDOUT  nothing has changed
 */
int shmgc_watch_read(shmgc_watch *watch, uint64_t *version);

/*
 * The same, but waits for a change. It is a cancellation point. Takes
 * SHMGC_INTERRUPTIBLE.
 *
 * ETIMEDOUT  the deadline passed
 * EINTR      a signal handler ran, and SHMGC_INTERRUPTIBLE was given
 * EDEADLK    called inside a section
 */
int shmgc_watch_wait(shmgc_watch *watch, uint64_t deadline, unsigned int flags, uint64_t *version);

SHMGC_END_DECLS_

#endif /* SHMGC_ROOT_H */
