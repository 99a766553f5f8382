/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_CORE_HEAPS_H
#define SHMGC_CORE_HEAPS_H

#include <shmgc.h>

void shmgc__lock_heaps(void);
bool shmgc__try_lock_heaps(void);
void shmgc__unlock_heaps(void);
/* For the child of a fork, in which a thread that is gone may have had the lock. */
void shmgc__reset_heaps_lock(void);

uint64_t shmgc__new_serial_locked(void);
void shmgc__heaps_add_locked(shmgc_heap *heap);
void shmgc__heaps_remove_locked(shmgc_heap *heap);
/* The first heap of the list, or NULL. */
shmgc_heap *shmgc__heaps_locked(void);
/* The heap with this serial number, or NULL if it has been closed. */
shmgc_heap *shmgc__heap_by_serial_locked(uint64_t serial);
/* The heap with this id if the process is attached to it, or NULL. */
shmgc_heap *shmgc__find_attached_locked(uint64_t id);

/* Opens the heap with this id once more if the process is attached to it. NULL sets no error. */
shmgc_heap *shmgc__find(uint64_t id);
/* Counts one more open, for shmgc_close() to undo. */
void shmgc__retain(shmgc_heap *heap);

#endif /* SHMGC_CORE_HEAPS_H */
