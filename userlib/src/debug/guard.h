/* SPDX-License-Identifier: MIT */
/*
 * The checking mode on shmgcd, which sees no page faults. The library protects the objects itself:
 * from all access while no section is open, and from writes while one is. The first write to a page
 * then faults, and the daemon copies the page before it is let through. Pinned pages stay open.
 */
#ifndef SHMGC_DEBUG_GUARD_H
#define SHMGC_DEBUG_GUARD_H

#include <shmgc.h>

struct shmgc__guard;

/* The caller serializes the calls on one guard, but for the last. NULL means no memory. */
struct shmgc__guard *shmgc__guard_create(shmgc_heap *heap);
void shmgc__guard_destroy(struct shmgc__guard *guard);
/* The first section has opened, or the last has ended. */
void shmgc__guard_apply(struct shmgc__guard *guard, bool in_section);
void shmgc__guard_add_pin(struct shmgc__guard *guard, uint64_t object, uint64_t size);
void shmgc__guard_remove_pin(struct shmgc__guard *guard, uint64_t object);
/* For the handler of SIGSEGV. Returns true if the access was proper, and will now succeed. */
bool shmgc__guard_admit(uint64_t address);

#endif /* SHMGC_DEBUG_GUARD_H */
