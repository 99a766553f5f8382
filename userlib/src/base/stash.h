/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_BASE_STASH_H
#define SHMGC_BASE_STASH_H

#include <shmgc.h>

#include "base/descriptor.h"

/* A queue that keeps files open without a descriptor for each. All zeroes is a closed one. */
struct shmgc__stash {
	struct shmgc__fd in, out;
};

/* These set errno but no message. */
int shmgc__stash_open(struct shmgc__stash *stash);
/* Ends the files that are still queued, unless another process has the stash too. */
void shmgc__stash_close(struct shmgc__stash *stash);
/* Queues the file of a descriptor, which stays the caller's. Fails if the stash is full. */
int shmgc__stash_put(struct shmgc__stash *stash, int number);
/* A new descriptor for the file that was queued first. */
int shmgc__stash_take(struct shmgc__stash *stash);

#endif /* SHMGC_BASE_STASH_H */
