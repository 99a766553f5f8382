/* SPDX-License-Identifier: MIT */
/* Every function here that fails returns -1, and sets errno and the thread's message. */
#ifndef SHMGC_BASE_ERROR_H
#define SHMGC_BASE_ERROR_H

#include <errno.h>

#include <shmgc.h>

#include "base/compiler.h"

SHMGC__PRINTF(2, 3) int shmgc__fail(int error, const char *format, ...);
/* Fails with errno, in the system's own words: "cannot <format>: <strerror>". */
SHMGC__PRINTF(1, 2) int shmgc__fail_system(const char *format, ...);
int shmgc__fail_no_memory(void);
/*
 * The first adds to the failure just made that it was for want of room in a heap, which dropping
 * objects could mend. The second gives that size once, or 0 if the last failure, other than
 * EAGAIN, was another.
 */
void shmgc__note_refused_bytes(uint64_t bytes);
uint64_t shmgc__take_refused_bytes(void);
/* Copies a name for an ioctl, or fails. @what is "heap", "root" and so on. */
int shmgc__copy_name(char to[SHMGC_NAME_SIZE], const char *name, const char *what);

/* A thread's first failure allocates. Call this before taking a lock under which one may happen. */
void shmgc__reserve_message(void);
/* Unlike strerror(), this never loads a translation, which would allocate. */
const char *shmgc__errno_text(int error);
/* Replaces control characters: names come from other processes, and messages go to terminals. */
void shmgc__make_printable(char *text);
int shmgc__fail_null(const char *what);
/*
 * For an argument that is NULL because the call that should have made it has failed. Keeps that
 * call's error, or fails as shmgc__fail_null() if errno is 0.
 */
int shmgc__keep_failure(const char *what);
/* Fails unless @flags has only bits of @known. */
int shmgc__need_flags(unsigned int flags, unsigned int known);

/*
 * A process that is about to dump core has given up its heaps. Its other threads must not act on
 * the failures that follow, so this stops them for good. Every failure calls it.
 */
void shmgc__halt_if_dying(void);
/* Says that the calling thread is about to end the process. Halts it if another already is. */
void shmgc__begin_dying(void);

#endif /* SHMGC_BASE_ERROR_H */
