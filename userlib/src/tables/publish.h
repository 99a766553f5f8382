/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_PUBLISH_H
#define SHMGC_TABLES_PUBLISH_H

#include <shmgc.h>

/*
 * Makes the version that follows @base, in private, and stores it in *@next. That starts as @base,
 * and stays so if there is nothing to change. Returns 0, or -1 with an error.
 */
typedef int shmgc__version_maker(void *base, void **next, void *context);

/*
 * Replaces the version in the reference *@current by what @make gives, starting again until no
 * other update gets in first. If @make @only_removes, it may use the reserve of a full heap.
 * Fails with EAGAIN if it has to start again while a cycle is waiting.
 */
int shmgc__publish(shmgc_thread *t, void **current, bool only_removes, shmgc__version_maker *make,
		   void *context);

#endif /* SHMGC_TABLES_PUBLISH_H */
