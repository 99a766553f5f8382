/* SPDX-License-Identifier: MIT */
/*
 * The library's locks, and what they do while the process forks. See lock.c.
 */
#ifndef SHMGC_CORE_LOCK_H
#define SHMGC_CORE_LOCK_H

#include <pthread.h>

#include <shmgc.h>

#include "base/compiler.h"

/* What a fork does with the state that the locks guard. Each step has that state to itself. */
struct shmgc__fork_steps {
	/* Makes the kernel's copy of the state for the child, and undoes that. */
	void (*copy)(void);
	void (*discard)(void);
	/* In the child: initializes each lock anew, and takes over the copy. */
	void (*start_child)(void);
};

enum shmgc__fork_state {
	SHMGC__FORK_NONE,
	SHMGC__FORK_PREPARED,
	SHMGC__FORK_STARTING_CHILD,
};

extern __attribute__((__visibility__("hidden"))) enum shmgc__fork_state shmgc__fork_state;

static inline bool shmgc__is_forking(void)
{
	return unlikely(__atomic_load_n(&shmgc__fork_state, __ATOMIC_ACQUIRE));
}

SHMGC_COLD_ void shmgc__lock_slow(pthread_mutex_t *lock);
SHMGC_COLD_ void shmgc__unlock_slow(pthread_mutex_t *lock);
SHMGC_COLD_ void shmgc__finish_fork_slow(void);

static inline void shmgc__lock(pthread_mutex_t *lock)
{
	/* A child may inherit the lock as taken, so look before waiting for it, and again after. */
	if (!shmgc__is_forking()) {
		pthread_mutex_lock(lock);
		if (!shmgc__is_forking())
			return;
		pthread_mutex_unlock(lock);
	}
	shmgc__lock_slow(lock);
}

/* Takes the lock only if that needs no waiting. */
static inline bool shmgc__try_lock(pthread_mutex_t *lock)
{
	if (shmgc__is_forking() || pthread_mutex_trylock(lock))
		return false;
	if (!shmgc__is_forking())
		return true;
	pthread_mutex_unlock(lock);
	return false;
}

/* Keeps errno. */
static inline void shmgc__unlock(pthread_mutex_t *lock)
{
	if (shmgc__is_forking())
		shmgc__unlock_slow(lock);
	else
		pthread_mutex_unlock(lock);
}

/* Starts a child whose fork handler has not run yet. For calls that take no lock first. */
static inline void shmgc__finish_fork(void)
{
	if (shmgc__is_forking())
		shmgc__finish_fork_slow();
}

/* Whether the calling thread is between the library's handlers of its own fork. */
bool shmgc__is_forking_thread(void);

/* The parts of the fork handlers, in order. The second needs every lock held, and the third none. */
void shmgc__fork_begin(void);
void shmgc__fork_prepare(const struct shmgc__fork_steps *steps);
void shmgc__fork_ready(void);
void shmgc__fork_end_in_parent(void);
void shmgc__fork_end_in_child(void);

#endif /* SHMGC_CORE_LOCK_H */
