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

/* Unlike in the kernel, a lock's holder can be preempted. */
static inline void host_spin(int spins)
{
	if (spins < 1000)
		cpu_relax();
	else
		sched_yield();
}

static inline int spin_trylock(spinlock_t *lock)
{
	return !atomic_read(lock) && !atomic_cmpxchg_acquire(lock, 0, 1);
}

static inline void spin_lock(spinlock_t *lock)
{
	for (int spins = 0; !spin_trylock(lock); spins++)
		host_spin(spins);
}

static inline void spin_unlock(spinlock_t *lock)
{
	atomic_set_release(lock, 0);
}

/* A writer holds @entry throughout, and a reader only to count itself. */
typedef struct {
	spinlock_t entry;
	atomic_t readers;
} rwlock_t;

static inline void rwlock_init(rwlock_t *lock)
{
	*lock = (rwlock_t){};
}

static inline void read_lock(rwlock_t *lock)
{
	spin_lock(&lock->entry);
	atomic_inc(&lock->readers);
	spin_unlock(&lock->entry);
}

static inline void read_unlock(rwlock_t *lock)
{
	atomic_add_return(-1, &lock->readers);
}

static inline void write_lock(rwlock_t *lock)
{
	spin_lock(&lock->entry);
	for (int spins = 0; atomic_read_acquire(&lock->readers); spins++)
		host_spin(spins);
}

static inline void write_unlock(rwlock_t *lock)
{
	spin_unlock(&lock->entry);
}

static inline int write_trylock(rwlock_t *lock)
{
	if (!spin_trylock(&lock->entry))
		return 0;
	if (!atomic_read_acquire(&lock->readers))
		return 1;
	spin_unlock(&lock->entry);
	return 0;
}

#endif /* HOST_LINUX_SPINLOCK_H */
