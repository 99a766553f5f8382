/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_RUNTIME_WEAK_H
#define SHMGC_RUNTIME_WEAK_H

#include <shmgc.h>

/* As shmgc_weak_get(), but a failure returns -1, and so differs from a target that has gone. */
int shmgc__weak_read(shmgc_thread *t, const shmgc_weak *weak, void **target);

#endif /* SHMGC_RUNTIME_WEAK_H */
