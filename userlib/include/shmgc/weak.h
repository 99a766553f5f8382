/* SPDX-License-Identifier: MIT */
/*
 * A weak reference is a small object that leads to another without keeping it
 * alive. Store it like any object. Once nothing else leads to its target, the
 * next collection of old objects clears it, for every process at once.
 */
#ifndef SHMGC_WEAK_H
#define SHMGC_WEAK_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

typedef struct shmgc_weak shmgc_weak;

/*
 * Makes a weak reference, whose target can never be changed. NULL and a value
 * with bit 0 set are kept as they are. Fails as shmgc_new(), and with:
 *
 * EOPNOTSUPP  the module is too old to have weak references
 */
shmgc_weak *shmgc_weak_new(shmgc_thread *t, const void *target);

/*
 * The target, which can be used and stored like any reference, or NULL if it has
 * been collected or @weak is NULL. errno changes only if the call fails. It
 * makes a system call only for the moment in which a collection is clearing them.
 *
 * EINVAL  the object is not a weak reference
 */
void *shmgc_weak_get(shmgc_thread *t, const shmgc_weak *weak);

/* Whether a reference is an object that shmgc_weak_new() has made. */
bool shmgc_is_weak(shmgc_thread *t, const void *ref);

SHMGC_END_DECLS_

#endif /* SHMGC_WEAK_H */
