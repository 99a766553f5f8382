/* SPDX-License-Identifier: GPL-2.0 */
/* Setting room aside for threads in a heap that is running out. All of it needs the lock. */
#ifndef _SHMGC_GC_RESERVATION_H
#define _SHMGC_GC_RESERVATION_H

#include "gc/mutator/mutator.h"

long shmgc_reservation_room(const struct shmgc_gc *gc, const struct shmgc_mutator_thread *thread,
			    u32 flags);
void shmgc_reservation_set(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions);
int shmgc_reservation_admit(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread);
void shmgc_reservation_spend(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions,
			     u64 bytes);
int shmgc_reservation_refuse(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 bytes,
			     int err);
void shmgc_reservation_after_cycle(struct shmgc_gc *gc, bool thorough, bool remapped);
void shmgc_reservation_end_waits(struct shmgc_gc *gc, int error);

#endif /* _SHMGC_GC_RESERVATION_H */
