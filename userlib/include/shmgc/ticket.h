/* SPDX-License-Identifier: MIT */
/*
 * Tickets: a few bytes that stand for a reference and can travel by any means.
 *
 * Whoever has a struct shmgc_ticket can redeem it, once, for the reference and
 * for access to its whole heap, named or not. So keep it as secret as the heap.
 * Its layout is fixed.
 */
#ifndef SHMGC_TICKET_H
#define SHMGC_TICKET_H

#include <shmgc/handle.h>

SHMGC_BEGIN_DECLS_

#define SHMGC_TICKET_LINGER_MS 30000 /* suits a process that passes a result and exits */
#define SHMGC_TICKET_TEXT_SIZE 55 /* with the NUL */

/* The linger time starts only when no process has the heap open, or none of the issuer's family. */
#define SHMGC_KEPT_BY_ALL (1U << 17)
#define SHMGC_KEPT_BY_FAMILY (1U << 18)

/*
 * Makes a ticket for a reference, with the caller's rights, or less with
 * SHMGC_READ_ONLY. It keeps the object and the heap alive until it is redeemed
 * or revoked, or until @linger_ms after this process has closed the heap or
 * ended. The module's parameter ticket_linger_max_ms caps that time. @flags may
 * also have SHMGC_KEPT_BY_ALL or SHMGC_KEPT_BY_FAMILY.
 *
 * A NULL @ref is taken for a failed call's result: this fails and keeps errno, or
 * sets EINVAL if errno is 0. To pass the heap alone, use SHMGC_NULL of <shmgc/value.h>.
 *
 * EFAULT  @ref is not a reference of this heap
 * ENOSPC  the process has SHMGC_TICKETS_MAX tickets outstanding for this heap
 * EDQUOT  the user's quota is used up
 */
int shmgc_ticket_issue(shmgc_thread *t, const void *ref, unsigned int flags, uint32_t linger_ms,
		       struct shmgc_ticket *ticket);

/*
 * Uses a ticket up. Opens its heap, for shmgc_close() to undo, and stores a new
 * handle for its reference. A process that is attached already keeps the rights
 * that it has. Any other gets the ticket's, or less with SHMGC_READ_ONLY; if it
 * then cannot attach, the ticket is spent. Fails as shmgc_open(), and:
 *
 * EBUSY   SHMGC_READ_ONLY was given, and the process is attached for writing; the
 *         ticket stays good
 * ESTALE  the ticket was used, revoked or never issued, has expired, or its heap was reset
 */
shmgc_heap *shmgc_ticket_redeem(const struct shmgc_ticket *ticket, unsigned int flags,
				shmgc_handle *handle);

/* Withdraws a ticket for @heap that has not been redeemed. Fails with ESTALE. */
int shmgc_ticket_revoke(shmgc_heap *heap, const struct shmgc_ticket *ticket);

/*
 * Makes this process and its later children members of a family: the processes that could be given
 * each other's tickets. Its number is of their own choosing, and 0 is none.
 */
int shmgc_ticket_join_family(shmgc_heap *heap, uint64_t family);

/* Notes what a ticket travels by, such as a pipe's inode. Fails with ESTALE. */
int shmgc_ticket_bind(shmgc_heap *heap, const struct shmgc_ticket *ticket, uint64_t carrier);

/*
 * Revokes the tickets that are bound to @carrier, whoever issued them. A read-only client revokes
 * only the read-only tickets of its own user.
 */
int shmgc_ticket_end_carrier(shmgc_heap *heap, uint64_t carrier);

/* Writes a ticket as "shmgc-" and 48 hexadecimal digits. */
void shmgc_ticket_format(const struct shmgc_ticket *ticket, char text[SHMGC_TICKET_TEXT_SIZE]);

/* Reads that form, or fails with EINVAL. */
int shmgc_ticket_parse(const char *text, struct shmgc_ticket *ticket);

SHMGC_END_DECLS_

#endif /* SHMGC_TICKET_H */
