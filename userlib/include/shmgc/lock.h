/* SPDX-License-Identifier: MIT */
/*
 * Named locks and semaphores, which the kernel releases if their holder dies.
 *
 * A lock is a semaphore with one permit. It needs no creating, and takes memory
 * only while somebody holds it or waits for it. A shmgc_claim is one place in
 * its queue, and then the hold on one permit. Claims are served in order, but a
 * waiter that is stopped is passed over. Read-only clients can make claims too.
 *
 * A claim belongs to its process, so any thread may release it, and it keeps the
 * heap open. Two claims exclude each other even within one thread: locks are not
 * recursive. A child of fork() holds nothing, and can only free the claims that
 * it inherits, with shmgc_claim_release().
 *
 * Waits are not cancellation points of pthreads, and can fail with:
 *
 *   ETIMEDOUT  the deadline passed; with a deadline of 0, the call would wait
 *   EINTR      a signal handler ran, and SHMGC_INTERRUPTIBLE was given
 *   EDEADLK    called inside a section with a deadline other than 0
 *   ENOTCONN   this process was evicted
 */
#ifndef SHMGC_LOCK_H
#define SHMGC_LOCK_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

typedef struct shmgc_claim shmgc_claim;

/*
 * Acquires the lock @name, waiting until @deadline. Takes SHMGC_INTERRUPTIBLE.
 * Fails as shmgc_claim_open() does, or as a wait.
 */
shmgc_claim *shmgc_lock_acquire(shmgc_heap *heap, const char *name, uint64_t deadline,
				unsigned int flags);

/* As shmgc_lock_acquire(), for one of a semaphore's @permits. */
shmgc_claim *shmgc_semaphore_acquire(shmgc_heap *heap, const char *name, uint32_t permits,
				     uint64_t deadline, unsigned int flags);

/*
 * Whether the claim is held, and an earlier holder ended or was evicted without
 * releasing. What the lock guards may then be half changed. One holder is told of
 * each death. If a writer died, read-only holders are told until a writer has been.
 */
bool shmgc_claim_owner_died(const shmgc_claim *claim);

/*
 * Releases the permit or leaves the queue, and frees the claim, on failure too.
 * No thread may be using it. NULL is ignored.
 *
 * ENOTCONN  this process was evicted, and lost the permit then
 * ESTALE    the claim was made before a fork, and is the parent's
 */
int shmgc_claim_release(shmgc_claim *claim);

/*
 * Joins the queue of a lock with @permits, and does not wait. The claim is held
 * once shmgc_claim_wait() has succeeded.
 *
 * EINVAL        @permits is 0, or the name is in use with another number of them
 * ENOSPC        this process has SHMGC_CLAIMS_MAX claims in the heap
 * EDQUOT        the user's quota is used up
 * ENAMETOOLONG  the name has SHMGC_NAME_SIZE bytes or more
 */
shmgc_claim *shmgc_claim_open(shmgc_heap *heap, const char *name, uint32_t permits);

/*
 * Waits until the claim is held. After ETIMEDOUT or EINTR it keeps its place in
 * the queue. One thread at a time may wait for a claim. Takes SHMGC_INTERRUPTIBLE.
 *
 * ECANCELED  see shmgc_claim_cancel()
 * ESTALE     the claim was made before a fork, and is the parent's
 */
int shmgc_claim_wait(shmgc_claim *claim, uint64_t deadline, unsigned int flags);

/*
 * A descriptor for poll() or epoll, or -1. When it is readable, call
 * shmgc_claim_wait() with a deadline of 0. That fails with ETIMEDOUT if the call
 * came too late for this turn; then poll again. The descriptor stays the claim's.
 *
 * EMFILE  the process has too many descriptors
 */
int shmgc_claim_fd(shmgc_claim *claim);

/*
 * Ends a claim without freeing it, so another thread may be waiting for it. If it
 * was held and had been told of a death, the next holder is told too. With the flag
 * SHMGC_CLAIM_OWNER_DIED, the next holder after a held claim is told in any case.
 * Fails as shmgc_claim_release().
 */
int shmgc_claim_cancel(shmgc_claim *claim, unsigned int flags);

int shmgc_claim_next_sized(shmgc_heap *heap, uint64_t *cursor, struct shmgc_claim_info *info,
			   size_t size);

/*
 * Lists all holders and waiters, oldest claim first. Set *@cursor to 0 at first.
 * Returns 1 with @info, 0 at the end, or -1.
 */
static inline int shmgc_claim_next(shmgc_heap *heap, uint64_t *cursor,
				   struct shmgc_claim_info *info)
{
	return shmgc_claim_next_sized(heap, cursor, info, sizeof(*info));
}

SHMGC_END_DECLS_

#endif /* SHMGC_LOCK_H */
