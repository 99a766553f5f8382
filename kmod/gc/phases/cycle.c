// SPDX-License-Identifier: GPL-2.0
#include "gc/phases/cycle.h"

/* Flags the heap. Marking runs out, and the cycle ends before anything moves. */
void shmgc_cycle_fail(struct shmgc_cycle *cycle, u32 cause, u64 address, u64 value)
{
	if (atomic_cmpxchg(&cycle->failed, 0, 1))
		return;
	cycle->damage = (struct shmgc_damage){ .cause = cause, .address = address, .value = value };
}

/* A job has left its collector, and will not touch the heap again. */
void shmgc_cycle_put(struct shmgc_cycle *cycle)
{
	if (atomic_dec_and_test(&cycle->active))
		wake_up_var(&cycle->active);
}
