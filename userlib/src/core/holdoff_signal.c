// SPDX-License-Identifier: MIT
/*
 * musl exports none of the locks that its fork() takes. So the overtaker parks the forking thread
 * in a signal handler, which runs before the system call or after it, but never during it.
 *
 * The signal is SIGURG, which does nothing by default. The handler is installed only until it has
 * begun to run, and only when a fork is overtaken.
 */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/holdoff.h"

#ifndef __GLIBC__

#include <linux/futex.h>

/* The overtaker takes it from RUNNING to ASKED and on to RELEASED, and the handler does the rest. */
enum parking {
	RUNNING,
	ASKED,
	PARKED,
	RELEASED,
};

/* Held by the overtaker. It keeps the parent handler out, and so the forking thread alive. */
static pthread_mutex_t overtake_lock = PTHREAD_MUTEX_INITIALIZER;
static int parking;
static pid_t forker;
static bool was_blocked;
static struct sigaction programs_action;

static void set_parking(enum parking next)
{
	__atomic_store_n(&parking, next, __ATOMIC_RELEASE);
	syscall(SYS_futex, &parking, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void wait_while(enum parking state)
{
	while (__atomic_load_n(&parking, __ATOMIC_ACQUIRE) == (int)state)
		syscall(SYS_futex, &parking, FUTEX_WAIT_PRIVATE, state, NULL);
}

static void pass_to_program(int signal, siginfo_t *info, void *context)
{
	if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN)
		return;
	if (programs_action.sa_flags & SA_SIGINFO)
		programs_action.sa_sigaction(signal, info, context);
	else
		programs_action.sa_handler(signal);
}

/* The overtaker's signal may have been merged with one of the program's. */
static void park(int signal, siginfo_t *info, void *context)
{
	int saved = errno;
	bool is_asked = gettid() == forker && __atomic_load_n(&parking, __ATOMIC_ACQUIRE) == ASKED;

	if (is_asked) {
		set_parking(PARKED);
		wait_while(PARKED);
		set_parking(RUNNING);
	}
	errno = saved;
	if (!is_asked || info->si_code != SI_TKILL)
		pass_to_program(signal, info, context);
}

/* Returns whether the signal was blocked. */
static bool set_blocked(bool blocked)
{
	sigset_t set, old;

	sigemptyset(&set);
	sigaddset(&set, SIGURG);
	pthread_sigmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &set, &old);
	return sigismember(&old, SIGURG);
}

/* The thread must not be parked while it holds locks that the overtaker needs. */
void shmgc__holdoff_begin(pthread_mutex_t *fork_lock)
{
	pthread_mutex_lock(fork_lock);
	was_blocked = set_blocked(true);
	forker = gettid();
}

void shmgc__holdoff_ready(void)
{
	set_blocked(false);
}

void shmgc__holdoff_end_in_parent(void (*end)(void))
{
	pthread_mutex_lock(&overtake_lock);
	set_blocked(was_blocked);
	end();
	pthread_mutex_unlock(&overtake_lock);
}

void shmgc__holdoff_end_in_child(void)
{
	set_blocked(was_blocked);
}

/* An overtaker may have been waiting for the system call to return. */
void shmgc__holdoff_reset(void)
{
	struct sigaction current;

	pthread_mutex_init(&overtake_lock, NULL);
	parking = RUNNING;
	if (!sigaction(SIGURG, NULL, &current) && current.sa_sigaction == park)
		sigaction(SIGURG, &programs_action, NULL);
}

static void park_forker(void)
{
	struct sigaction action = { .sa_sigaction = park,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };

	sigfillset(&action.sa_mask);
	sigaction(SIGURG, NULL, &programs_action);
	sigaction(SIGURG, &action, NULL);
	set_parking(ASKED);
	syscall(SYS_tgkill, getpid(), forker, SIGURG);
	wait_while(ASKED);
	sigaction(SIGURG, &programs_action, NULL);
}

bool shmgc__holdoff_acquire(bool (*is_forking)(void))
{
	int saved = errno;

	pthread_mutex_lock(&overtake_lock);
	if (!is_forking()) {
		pthread_mutex_unlock(&overtake_lock);
		return false;
	}
	if (gettid() != forker)
		park_forker();
	errno = saved;
	return true;
}

void shmgc__holdoff_release(void)
{
	if (gettid() != forker) {
		set_parking(RELEASED);
		wait_while(RELEASED);
	}
	pthread_mutex_unlock(&overtake_lock);
}

#endif /* !__GLIBC__ */
