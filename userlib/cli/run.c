// SPDX-License-Identifier: MIT
/*
 * shmgc run: a command and all that it starts, beside a private shmgcd.
 *
 * This process only passes on signals and the exit status. The work is done by its child, the
 * keeper, which is in a process group of its own. So when this process or its whole group is
 * killed, the keeper is left to end the others. The daemon in turn ends when the keeper does.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "offspring.h"
#include "private_daemon.h"

static sigset_t awaited, original_mask;
static struct sigaction original_sigchld;

static void block_signals(void)
{
	static const int passed_on[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGABRT,
					 SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		sigaddset(&awaited, passed_on[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&awaited, number);
	sigprocmask(SIG_BLOCK, &awaited, &original_mask);
	/* If it were ignored, children would leave no status. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &original_sigchld);
}

/* The terminal's signals have reached the command too, but a hang-up may have come only here. */
static bool should_pass_on(const siginfo_t *signal)
{
	return signal->si_signo != SIGCHLD &&
	       (signal->si_code != SI_KERNEL || signal->si_signo == SIGHUP ||
		signal->si_signo == SIGALRM);
}

/* Passes signals to @child until it ends, or @parent does. Returns a wait status. */
static int supervise(pid_t child, pid_t parent)
{
	siginfo_t signal;
	int status;

	while (!offspring_reap(child, &status)) {
		if (parent && getppid() != parent)
			return W_EXITCODE(0, SIGKILL);
		if (sigwaitinfo(&awaited, &signal) > 0 && should_pass_on(&signal))
			kill(child, signal.si_signo);
	}
	return status;
}

static _Noreturn void exit_like(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));
	/* A core dump of this process would only hide the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(status));
	exit(128 + WTERMSIG(status)); /* as process 1, which its own signals do not end */
}

static pid_t start_command(char **command, const char *socket)
{
	pid_t keeper = getpid(), pid = offspring_fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != keeper)
		_exit(STATUS_RUN_FAILED);
	sigaction(SIGCHLD, &original_sigchld, NULL);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	if (!setenv("SHMGC_SOCKET", socket, 1))
		execvp(command[0], command);
	die(errno == ENOENT ? STATUS_NO_COMMAND : STATUS_CANNOT_RUN, "cannot run %s: %s",
	    command[0], strerror(errno));
}

static _Noreturn void keep(const struct request *request, pid_t parent)
{
	struct private_daemon daemon;
	pid_t command;
	int status;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGCHLD);
	private_daemon_start(&daemon, request->parameters, request->parameter_count);
	command = start_command(request->operands, daemon.socket);
	setpgid(0, 0);
	/* From the background, a message could stop this process, or end it. */
	signal(SIGTTOU, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);

	status = supervise(command, parent);
	offspring_end();
	if (!private_daemon_stop(&daemon) && !status)
		exit(STATUS_RUN_FAILED);
	exit_like(status);
}

enum status run_run(const struct request *request)
{
	pid_t self = getpid(), keeper;

	block_signals();
	keeper = offspring_fork();
	if (!keeper)
		keep(request, self);
	exit_like(supervise(keeper, 0));
}
