// SPDX-License-Identifier: MIT
/*
 * Calling shmgc_prepare_core() before a signal dumps core. The handler takes only signals that have
 * their default action, and then has that same signal, with its details, end the process.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <shmgc.h>

#include "base/error.h"
#include "base/pages.h"
#include "base/tools.h"
#include "debug/core_file.h"
#include "debug/crash.h"

#define SIGNAL_STACK_SIZE (256 << 10)

/* These come from outside, and a program can go on after them. */
static bool is_request(int signal, const siginfo_t *info)
{
	if (signal == SIGTRAP || signal == SIGSYS)
		return info && info->si_code <= 0;
	return signal == SIGQUIT || signal == SIGXCPU || signal == SIGXFSZ;
}

/* The signal is blocked until the handler returns, so the core has the registers of the crash. */
static void die_of(int signal, siginfo_t *info, ucontext_t *context)
{
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	/* A namespace's first process dies only of a fault, and these two may not recur. */
	if (getpid() == 1 && (signal == SIGTRAP || signal == SIGSYS))
		__builtin_trap();
	if (context)
		sigdelset(&context->uc_sigmask, signal);
	if (!info || syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info))
		raise(signal);
}

static void handle_signal(int signal, siginfo_t *info, void *context)
{
	struct sigaction current;
	int saved = errno;
	bool is_ignored;

	sigaction(signal, NULL, &current);
	/* The program has saved and restored this handler with signal(). */
	if (!(current.sa_flags & SA_SIGINFO))
		info = context = NULL;
	/* A later handler may call every earlier one. And the default spares the first process. */
	if (is_request(signal, info))
		is_ignored = current.sa_sigaction != handle_signal || getpid() == 1;
	else
		is_ignored = getpid() == 1 && info && info->si_code <= 0;
	if (!is_ignored) {
		shmgc_prepare_core();
		die_of(signal, info, context);
	}
	errno = saved;
}

static void take_signal(int signal)
{
	struct sigaction action = { .sa_sigaction = handle_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(signal, &action, NULL);
}

void shmgc_prepare_core(void)
{
	int saved = errno;

	shmgc__replace_asan_shadow();
	if (shmgc__core_file_is_due()) {
		shmgc__begin_dying();
		/* A handler of the program's would take other threads' faults for the crash. */
		if (!shmgc__under_valgrind()) {
			take_signal(SIGSEGV);
			take_signal(SIGBUS);
		}
		shmgc__core_file_prepare();
	}
	errno = saved;
}

/* Without one, no handler runs when the thread's own stack has overflowed. */
static void add_signal_stack(void)
{
	stack_t stack;

	if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_DISABLE))
		return;
	stack = (stack_t){ .ss_sp = shmgc__pages_alloc(SIGNAL_STACK_SIZE),
			   .ss_size = SIGNAL_STACK_SIZE };
	/* Its lowest page is a guard. */
	if (stack.ss_sp && !mprotect(stack.ss_sp, getpagesize(), PROT_NONE))
		sigaltstack(&stack, NULL);
}

static void install_handlers(void)
{
	static const int signals[] = { SIGABRT, SIGBUS, SIGFPE,	 SIGILL,  SIGQUIT,
				       SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ };
	struct sigaction old;

	add_signal_stack();
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++) {
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			take_signal(signals[i]);
	}
}

void shmgc__watch_crashes(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	shmgc__core_file_set_owner();
	/* Valgrind would take a fault that is sent again for one of its own. */
	if (!shmgc__under_valgrind())
		pthread_once(&once, install_handlers);
}
