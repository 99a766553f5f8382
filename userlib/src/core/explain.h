/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_CORE_EXPLAIN_H
#define SHMGC_CORE_EXPLAIN_H

#include <shmgc.h>

#include "base/compiler.h"

/*
 * Fails with errno, as left by one of the module's ioctls: "cannot <format>: <cause and remedy>".
 * @heap may be NULL. The same numbers mean other things after other system calls, which need
 * shmgc__fail_system().
 */
SHMGC__PRINTF(2, 3) int shmgc__fail_errno(shmgc_heap *heap, const char *format, ...);
/* The same for a call that allocates objects: every lasting lack of room becomes ENOMEM. */
int shmgc__fail_alloc(shmgc_heap *heap, uint64_t bytes);

#endif /* SHMGC_CORE_EXPLAIN_H */
