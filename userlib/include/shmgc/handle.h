/* SPDX-License-Identifier: MIT */
/*
 * Handles keep objects alive between sections, and follow them when they move.
 * A handle belongs to one process and one heap. Any thread may use it, and a
 * child of fork() gets a copy with the same value.
 */
#ifndef SHMGC_HANDLE_H
#define SHMGC_HANDLE_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

/* 0 is no handle. */
typedef uint64_t shmgc_handle;

/*
 * Makes a handle for any reference, NULL included. Read-only clients can too.
 *
 * ENOSPC  the process has too many handles on this heap
 */
shmgc_handle shmgc_hold(shmgc_thread *t, const void *ref);

/*
 * The handle's reference; NULL for handle 0. errno changes only if the call fails.
 *
 * ESTALE  the handle was dropped, or is not one of this heap's
 */
void *shmgc_handle_get(shmgc_thread *t, shmgc_handle handle);

/* Replaces the handle's reference. Fails with ESTALE, for handle 0 too. */
int shmgc_handle_set(shmgc_thread *t, shmgc_handle handle, const void *ref);

/*
 * Ends a handle, inside or outside a section; 0 is ignored. Unless it fails,
 * with ESTALE, it keeps errno and the error message.
 */
int shmgc_drop(shmgc_heap *heap, shmgc_handle handle);

SHMGC_END_DECLS_

#endif /* SHMGC_HANDLE_H */
