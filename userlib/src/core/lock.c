// SPDX-License-Identifier: MIT
/*
 * Keeping the library's state whole across fork(), whatever the order of the fork handlers.
 *
 * The child needs that state, and the kernel's copy of it, as they are at the system call. Holding
 * the locks from the prepare handler on would ensure that, but handlers that were registered before
 * the library's run in between. They may call the library, or wait for a thread that does.
 *
 * So the prepare handler makes the copy, sets shmgc__fork_state and releases the locks. A thread
 * that wants one then waits for the fork to end. If that takes long, the fork may be waiting for
 * this very thread, which therefore overtakes it: it holds off the system call, discards the copy,
 * does its work, and makes a new copy. The length of the wait matters only to speed.
 *
 * Without holdoff.h, the system call could copy the descriptors and the memory at different points
 * of the overtaker's work.
 */
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "core/holdoff.h"
#include "core/lock.h"

/* How long the first thread waits before it overtakes a fork, and how long later ones do. */
#define FIRST_WAIT_NS 10000000
#define LATER_WAIT_NS 100000

enum shmgc__fork_state shmgc__fork_state;

/* Held by the thread that forks, from the prepare handler to the parent handler. */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static const struct shmgc__fork_steps *fork_steps;
static pthread_t forking_thread;
static pid_t forking_process;
static bool was_overtaken;

/* @depth is the number of the library's locks that the overtaker holds. */
static pthread_t overtaker;
static unsigned int depth;

static bool is_self(const pthread_t *thread)
{
	return pthread_equal(__atomic_load_n(thread, __ATOMIC_RELAXED), pthread_self());
}

bool shmgc__is_forking_thread(void)
{
	return shmgc__is_forking() && is_self(&forking_thread);
}

void shmgc__fork_begin(void)
{
	shmgc__holdoff_begin(&fork_lock);
}

void shmgc__fork_prepare(const struct shmgc__fork_steps *steps)
{
	fork_steps = steps;
	__atomic_store_n(&forking_thread, pthread_self(), __ATOMIC_RELAXED);
	__atomic_store_n(&forking_process, getpid(), __ATOMIC_RELAXED);
	__atomic_store_n(&was_overtaken, false, __ATOMIC_RELAXED);
	steps->copy();
	__atomic_store_n(&shmgc__fork_state, SHMGC__FORK_PREPARED, __ATOMIC_RELEASE);
}

void shmgc__fork_ready(void)
{
	shmgc__holdoff_ready();
}

static void end_in_parent(void)
{
	fork_steps->discard();
	__atomic_store_n(&shmgc__fork_state, SHMGC__FORK_NONE, __ATOMIC_RELEASE);
}

void shmgc__fork_end_in_parent(void)
{
	shmgc__holdoff_end_in_parent(end_in_parent);
	pthread_mutex_unlock(&fork_lock);
}

/* An earlier child handler may have started threads, so several may get here. One does the work. */
static void start_child_once(void)
{
	enum shmgc__fork_state expected = SHMGC__FORK_PREPARED;
	int saved = errno;

	if (__atomic_compare_exchange_n(&shmgc__fork_state, &expected, SHMGC__FORK_STARTING_CHILD,
					false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
		pthread_mutex_init(&fork_lock, NULL);
		shmgc__holdoff_reset();
		fork_steps->start_child();
		__atomic_store_n(&shmgc__fork_state, SHMGC__FORK_NONE, __ATOMIC_RELEASE);
	}
	while (__atomic_load_n(&shmgc__fork_state, __ATOMIC_ACQUIRE) == SHMGC__FORK_STARTING_CHILD)
		sched_yield();
	errno = saved;
}

void shmgc__fork_end_in_child(void)
{
	start_child_once();
	shmgc__holdoff_end_in_child();
}

void shmgc__finish_fork_slow(void)
{
	if (getpid() != __atomic_load_n(&forking_process, __ATOMIC_RELAXED))
		start_child_once();
}

/* Returns false if the fork has not ended in time, or cannot since this thread is making it. */
static bool await_fork(void)
{
	uint64_t wait = __atomic_load_n(&was_overtaken, __ATOMIC_RELAXED) ? LATER_WAIT_NS :
									    FIRST_WAIT_NS;
	struct timespec until;

	/* musl has no pthread_mutex_clocklock(), and ThreadSanitizer may not know it. */
	clock_gettime(CLOCK_REALTIME, &until);
	wait += until.tv_nsec;
	until = (struct timespec){ until.tv_sec + wait / 1000000000, wait % 1000000000 };
	if (is_self(&forking_thread) || pthread_mutex_timedlock(&fork_lock, &until))
		return false;
	pthread_mutex_unlock(&fork_lock);
	return true;
}

/* Makes this thread the overtaker, unless the fork has ended meanwhile. */
static void overtake(void)
{
	if (!shmgc__holdoff_acquire(shmgc__is_forking))
		return;
	__atomic_store_n(&overtaker, pthread_self(), __ATOMIC_RELAXED);
	__atomic_store_n(&was_overtaken, true, __ATOMIC_RELAXED);
	fork_steps->discard();
}

void shmgc__lock_slow(pthread_mutex_t *lock)
{
	while (!is_self(&overtaker)) {
		shmgc__finish_fork();
		if (!shmgc__is_forking()) {
			pthread_mutex_lock(lock);
			if (!shmgc__is_forking())
				return;
			pthread_mutex_unlock(lock);
		}
		if (!await_fork())
			overtake();
	}
	pthread_mutex_lock(lock);
	depth++;
}

void shmgc__unlock_slow(pthread_mutex_t *lock)
{
	int saved = errno;

	pthread_mutex_unlock(lock);
	if (!is_self(&overtaker) || --depth)
		return;
	fork_steps->copy();
	__atomic_store_n(&overtaker, 0, __ATOMIC_RELAXED);
	shmgc__holdoff_release();
	errno = saved;
}
