// SPDX-License-Identifier: GPL-2.0
/* The clock, wait queues and threads. The collector's fuzzer has simulated ones instead. */
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/futex.h>
#include <linux/kthread.h>
#include <linux/sizes.h>
#include <linux/wait.h>

/* Guards the listeners of every queue. */
static pthread_mutex_t listeners_lock = PTHREAD_MUTEX_INITIALIZER;

u64 ktime_get_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

int host_sleep_soundly(wait_queue_head_t *queue, u32 wakes, u64 deadline)
{
	struct timespec until = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC };
	long failed;

	__atomic_fetch_add(&queue->sleepers, 1, __ATOMIC_SEQ_CST);
	failed = syscall(SYS_futex, &queue->wakes, FUTEX_WAIT_BITSET_PRIVATE, wakes,
			 deadline == U64_MAX ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
	__atomic_fetch_sub(&queue->sleepers, 1, __ATOMIC_RELAXED);
	return !failed || errno != ETIMEDOUT;
}

/* Whoever starts to sleep or to listen at the same time is seen here, or sees the new count. */
void wake_up_all(wait_queue_head_t *queue)
{
	__atomic_fetch_add(&queue->wakes, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&queue->sleepers, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &queue->wakes, FUTEX_WAKE_PRIVATE, INT_MAX);
	if (!__atomic_load_n(&queue->listeners, __ATOMIC_SEQ_CST))
		return;

	pthread_mutex_lock(&listeners_lock);
	for (struct host_listener *listener = queue->listeners; listener; listener = listener->next)
		listener->wake(listener);
	pthread_mutex_unlock(&listeners_lock);
}

void host_listen(struct host_listener *listener, wait_queue_head_t *queue)
{
	pthread_mutex_lock(&listeners_lock);
	listener->queue = queue;
	listener->next = queue->listeners;
	/* Pairs with the increment in wake_up_all(). */
	smp_store_mb(queue->listeners, listener);
	pthread_mutex_unlock(&listeners_lock);
}

void host_stop_listening(struct host_listener *listener)
{
	struct host_listener **link = &listener->queue->listeners;

	pthread_mutex_lock(&listeners_lock);
	while (*link != listener)
		link = &(*link)->next;
	WRITE_ONCE(*link, listener->next);
	pthread_mutex_unlock(&listeners_lock);
}

int host_thread_start(void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	pthread_t thread;
	int err;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, SZ_1M);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return err ? -ENOMEM : 0;
}
