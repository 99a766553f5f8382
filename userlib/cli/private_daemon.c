// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "offspring.h"
#include "private_daemon.h"

/* A socket's path has little more than 100 bytes. */
#define TMPDIR_MAX 80
#define LIFELINE_FD 3

static char *joined(const char *left, const char *right)
{
	char *text;

	return allocated(asprintf(&text, "%s%s", left, right) < 0 ? NULL : text);
}

static char *make_folder(void)
{
	const char *parent = getenv("TMPDIR");
	char *folder;

	if (!parent || *parent != '/' || strlen(parent) > TMPDIR_MAX)
		parent = "/tmp";
	folder = joined(parent, "/shmgc-XXXXXX");
	if (!mkdtemp(folder))
		die(STATUS_RUN_FAILED, "cannot make a folder for the socket in %s: %s; set TMPDIR",
		    parent, strerror(errno));
	return folder;
}

/* SHMGC_DAEMON, or the shmgcd beside this program, or the one in PATH. */
static char *find_program(void)
{
	char *chosen = getenv("SHMGC_DAEMON"), self[PATH_MAX] = "", *beside;

	if (chosen && *chosen)
		return chosen;
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) <= 0)
		return "shmgcd";
	*strrchr(self, '/') = 0;
	beside = joined(self, "/shmgcd");
	return access(beside, X_OK) ? "shmgcd" : beside;
}

static _Noreturn void become_daemon(const char *socket, int lifeline, char *const *parameters,
				    size_t count)
{
	char **arguments = allocated(calloc(count + 4, sizeof(*arguments)));
	int null;

	arguments[0] = find_program();
	arguments[1] = joined("--socket=", socket);
	arguments[2] = "--parent-fd=3";
	for (size_t i = 0; i < count; i++)
		arguments[3 + i] = joined("--param=", parameters[i]);

	/* Signals from the terminal are for the command, which may need its heaps to handle them. */
	setsid();
	/* It keeps only standard error, so that it holds none of the command's pipes open. */
	dup2(lifeline, LIFELINE_FD);
	fcntl(LIFELINE_FD, F_SETFD, 0);
	closefrom(LIFELINE_FD + 1);
	null = open("/dev/null", O_RDWR);
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	execvp(arguments[0], arguments);
	die(STATUS_RUN_FAILED, "cannot run %s: %s; install the package shmgcd", arguments[0],
	    strerror(errno));
}

void private_daemon_start(struct private_daemon *daemon, char *const *parameters, size_t count)
{
	int ends[2];
	char ready;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		die(STATUS_RUN_FAILED, "cannot make a socket: %s", strerror(errno));
	/* Above the standard descriptors, which the caller may have closed. */
	daemon->lifeline = fcntl(ends[0], F_DUPFD_CLOEXEC, LIFELINE_FD);
	close(ends[0]);
	daemon->folder = make_folder();
	daemon->socket = joined(daemon->folder, "/socket");

	pid = fork();
	if (!pid)
		become_daemon(daemon->socket, ends[1], parameters, count);
	close(ends[1]);
	if (pid < 0)
		complain("cannot start a process: %s", strerror(errno));
	else
		offspring_spare(pid);
	if (pid < 0 || read(daemon->lifeline, &ready, 1) != 1) {
		private_daemon_stop(daemon);
		exit(STATUS_RUN_FAILED);
	}
}

bool private_daemon_stop(struct private_daemon *daemon)
{
	int status;

	close(daemon->lifeline);
	status = offspring_await_spared();
	/* The daemon removes these itself, unless it is killed. */
	unlink(daemon->socket);
	rmdir(daemon->folder);
	free(daemon->socket);
	free(daemon->folder);

	if (WIFSIGNALED(status))
		complain("shmgcd was ended by a signal (%s), and its heaps were lost",
			 strsignal(WTERMSIG(status)));
	else if (status)
		complain("shmgcd failed, with status %d", WEXITSTATUS(status));
	return !status;
}
