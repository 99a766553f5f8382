/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_SPINLOCK_H
#define HOST_LINUX_SPINLOCK_H

#include <sched.h>

#include <linux/sched.h>

typedef atomic_t spinlock_t;

static inline void spin_lock_init(spinlock_t *lock)
{
	atomic_set(lock, 0);
}

/* Unlike in the kernel, the holder can be preempted. */
static inline void spin_lock(spinlock_t *lock)
{
	for (int spins = 0; atomic_read(lock) || atomic_cmpxchg_acquire(lock, 0, 1); spins++) {
		if (spins < 1000)
			cpu_relax();
		else
			sched_yield();
	}
}

static inline void spin_unlock(spinlock_t *lock)
{
	atomic_set_release(lock, 0);
}

#endif /* HOST_LINUX_SPINLOCK_H */
