// SPDX-License-Identifier: MIT
/*
 * glibc has a lock for its list of streams. In a process with several threads, fork() takes that
 * after the last prepare handler, and releases it before the first parent or child handler.
 */
#include "core/holdoff.h"

#ifdef __GLIBC__

/* glibc exports these, and has no header for them. The lock is recursive. */
void _IO_list_lock(void);
void _IO_list_unlock(void);

/* The overtaker holds the lock of the streams, and then this, which keeps the parent handler out. */
static pthread_mutex_t overtake_lock = PTHREAD_MUTEX_INITIALIZER;

void shmgc__holdoff_begin(pthread_mutex_t *fork_lock)
{
	/*
	 * fflush(NULL) holds this lock while it waits for a stream, whose holder may call the
	 * library. Wait for such a flush now, while that call can still go ahead.
	 */
	_IO_list_lock();
	_IO_list_unlock();
	pthread_mutex_lock(fork_lock);
}

void shmgc__holdoff_ready(void)
{
}

void shmgc__holdoff_end_in_parent(void (*end)(void))
{
	pthread_mutex_lock(&overtake_lock);
	end();
	pthread_mutex_unlock(&overtake_lock);
}

void shmgc__holdoff_end_in_child(void)
{
}

void shmgc__holdoff_reset(void)
{
}

bool shmgc__holdoff_acquire(bool (*is_forking)(void))
{
	_IO_list_lock();
	pthread_mutex_lock(&overtake_lock);
	if (is_forking())
		return true;
	shmgc__holdoff_release();
	return false;
}

void shmgc__holdoff_release(void)
{
	pthread_mutex_unlock(&overtake_lock);
	_IO_list_unlock();
}

#endif /* __GLIBC__ */
