// SPDX-License-Identifier: MIT
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "offspring.h"

#define GRACE_NS NS_PER_SECOND
/* An orphan is adopted without a signal, so the children are looked for this often. */
#define LOOK_NS (NS_PER_SECOND / 20)

static pid_t spared;
static int spared_status;

pid_t offspring_fork(void)
{
	pid_t pid = fork();

	if (pid < 0)
		die(STATUS_RUN_FAILED, "cannot start a process: %s", strerror(errno));
	return pid;
}

void offspring_spare(pid_t child)
{
	spared = child;
}

bool offspring_reap(pid_t wanted, int *status)
{
	bool found = false;
	int ended;
	pid_t pid;

	while ((pid = waitpid(-1, &ended, WNOHANG)) > 0) {
		if (pid == wanted) {
			*status = ended;
			found = true;
		} else if (pid == spared) {
			spared = 0;
			spared_status = ended;
		}
	}
	return found;
}

int offspring_await_spared(void)
{
	if (spared)
		TEMP_FAILURE_RETRY(waitpid(spared, &spared_status, 0));
	spared = 0;
	return spared_status;
}

/* The process that a file /proc/PID/stat describes, if it is a child of this one; otherwise 0. */
static pid_t child_at(const char *path)
{
	FILE *file = fopen(path, "re");
	char text[256] = "", *name_end;
	siginfo_t unused;
	int pid, parent;

	if (!file)
		return 0;
	(void)!fread(text, 1, sizeof(text) - 1, file);
	fclose(file);
	name_end = strrchr(text, ')');
	if (!name_end || sscanf(text, "%d", &pid) != 1 ||
	    sscanf(name_end, ") %*c %d", &parent) != 1 || parent != getpid())
		return 0;
	/* The kernel confirms it, since /proc may belong to another PID namespace. */
	return waitid(P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT) ? 0 : pid;
}

/* Returns how many children have got the signal, which may be 0. */
static size_t signal_children(int signal)
{
	size_t count = 0;
	glob_t processes;

	if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &processes))
		return 0;
	for (size_t i = 0; i < processes.gl_pathc; i++) {
		pid_t child = child_at(processes.gl_pathv[i]);

		count += child && child != spared && !kill(child, signal);
	}
	globfree(&processes);
	return count;
}

void offspring_end(void)
{
	uint64_t deadline = shmgc_deadline_after(GRACE_NS);
	int signal = SIGTERM;
	sigset_t ended;

	sigemptyset(&ended);
	sigaddset(&ended, SIGCHLD);
	while (signal_children(signal)) {
		sigtimedwait(&ended, NULL, &(struct timespec){ .tv_nsec = LOOK_NS });
		offspring_reap(0, NULL);
		signal = shmgc_deadline_after(0) < deadline ? 0 : SIGKILL;
	}
}
