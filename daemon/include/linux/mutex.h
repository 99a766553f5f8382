/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_MUTEX_H
#define HOST_LINUX_MUTEX_H

#include <pthread.h>

#include <linux/atomic.h>

/*
 * The kernel hands a mutex to a waiter that has been overtaken, and glibc does not. Collectors rely
 * on that: they take the GC lock again after each step, sooner than a waiter can wake up. So after
 * this many times, mutex_trylock() fails until a waiter has had its turn.
 */
#define MUTEX_OVERTAKES_MAX 4

struct mutex {
	pthread_mutex_t mutex;
	pthread_t owner;
	atomic_t waiters;
	unsigned int overtakes; /* changed only by the owner */
};

#define DEFINE_MUTEX(name) struct mutex name = { .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP }

/* Adaptive, since the kernel's mutexes also spin before they sleep. */
static inline void mutex_init(struct mutex *lock)
{
	*lock = (struct mutex){ .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
}

static inline void mutex_lock(struct mutex *lock)
{
	atomic_inc(&lock->waiters);
	pthread_mutex_lock(&lock->mutex);
	atomic_dec(&lock->waiters);
	WRITE_ONCE(lock->overtakes, 0);
	WRITE_ONCE(lock->owner, pthread_self());
}

static inline int mutex_trylock(struct mutex *lock)
{
	if (READ_ONCE(lock->overtakes) >= MUTEX_OVERTAKES_MAX ||
	    pthread_mutex_trylock(&lock->mutex))
		return 0;
	if (atomic_read(&lock->waiters))
		WRITE_ONCE(lock->overtakes, lock->overtakes + 1);
	WRITE_ONCE(lock->owner, pthread_self());
	return 1;
}

static inline int mutex_lock_killable(struct mutex *lock)
{
	mutex_lock(lock);
	return 0;
}

static inline bool mutex_is_locked(struct mutex *lock)
{
	if (pthread_mutex_trylock(&lock->mutex))
		return true;
	pthread_mutex_unlock(&lock->mutex);
	return false;
}

static inline void mutex_unlock(struct mutex *lock)
{
	WRITE_ONCE(lock->owner, 0);
	pthread_mutex_unlock(&lock->mutex);
}

#ifdef CONFIG_LOCKDEP
#define lockdep_assert(condition) ((void)WARN_ON_ONCE(!(condition)))
#define lockdep_assert_held(lock) ((void)WARN_ON_ONCE(READ_ONCE((lock)->owner) != pthread_self()))
#else
#define lockdep_assert(condition) ((void)sizeof(condition))
#define lockdep_assert_held(lock) ((void)(lock))
#endif

#endif /* HOST_LINUX_MUTEX_H */
