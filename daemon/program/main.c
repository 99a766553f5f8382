// SPDX-License-Identifier: GPL-2.0
/* shmgcd: its command line, and the loop that accepts connections. */
#include <argp.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/mm.h>
#include <linux/module.h>

#include "host/kthread.h"
#include "program/address.h"
#include "server/connection.h"

#define EXIT_USAGE 2
/* How long to leave a connection waiting when there is no descriptor for it. */
#define RETRY_US 20000
/* A refill is a round trip on a socket, so a busy thread gets this many regions in advance. */
#define SPARE_REGIONS 32

enum key {
	KEY_SOCKET = 0x100,
	KEY_PARAM,
	KEY_PARENT_FD
};

const char *argp_program_version = "shmgcd " SHMGCD_VERSION;

static const char *socket_path;
static int parent_fd = -1;

static void set_parameter(char *setting, struct argp_state *state)
{
	char *value = setting, *name = strsep(&value, "=");
	const struct kernel_param *param = host_param_find(name);

	if (!param)
		argp_error(state, "there is no parameter \"%s\"; shmgcd(1) lists them", name);
	else if (!value || param->ops->set(value, param))
		argp_error(state, "\"%s\" is not a value for %s", value ?: "", name);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	char *end;

	switch (key) {
	case KEY_SOCKET:
		socket_path = text;
		return 0;
	case KEY_PARAM:
		set_parameter(text, state);
		return 0;
	case KEY_PARENT_FD:
		parent_fd = clamp(strtol(text, &end, 10), -1, INT_MAX);
		if (end == text || *end || fcntl(parent_fd, F_GETFD) < 0)
			argp_error(state, "\"%s\" is not an open descriptor", text);
		return 0;
	case ARGP_KEY_END:
		if (!socket_path)
			argp_error(state, "--socket is needed");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void parse_arguments(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "socket", KEY_SOCKET, "PATH", 0, "listen here, in a folder of mode 700" },
		{ "param", KEY_PARAM, "NAME=VALUE", 0, "set one of the module's parameters" },
		{ "parent-fd", KEY_PARENT_FD, "FD", 0,
		  "send a byte on this socket when ready; at its end, remove the folder and exit" },
		{},
	};
	static const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.doc = "Serve shared, garbage-collected heaps without the kernel module, to the programs that have PATH in SHMGC_SOCKET. See also shmgcd(1).",
	};

	argp_err_exit_status = EXIT_USAGE;
	if (argp_parse(&parser, argc, argv, 0, NULL, NULL))
		errx(EXIT_FAILURE, "cannot read the command line");
}

/* Returns a descriptor that is readable when the daemon should end. */
static int prepare_process(void)
{
	struct rlimit files;
	sigset_t endings;
	int fd;

	/* Or a message for standard error could land in a heap. */
	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	close(fd);
	if (sysconf(_SC_PAGESIZE) > PAGE_SIZE)
		errx(EXIT_FAILURE, "built for pages of up to %lu bytes; raise HOST_PAGE_SIZE",
		     PAGE_SIZE);
	if (access("/proc/self/fd", F_OK))
		err(EXIT_FAILURE, "/proc is needed");
	/* Each file and connection of every client takes one. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}

	signal(SIGPIPE, SIG_IGN);
	/* 'ulimit -f' applies to memfds. A heap that exceeds it is refused. */
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* unless it is under nohup */
		sigaddset(&endings, SIGHUP);
	sigprocmask(SIG_SETMASK, &endings, NULL);
	fd = signalfd(-1, &endings, SFD_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot wait for signals");
	return fd;
}

static void accept_connection(int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (socket < 0)
		usleep(RETRY_US);
	else if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != geteuid())
		connection_refuse(socket, -EACCES);
	else if (!peer.pid)
		connection_refuse(socket, -ESRCH);
	else
		connection_start(socket);
}

int main(int argc, char **argv)
{
	enum {
		LISTENER,
		SIGNALS,
		PARENT,
		SOURCES
	};
	struct pollfd sources[SOURCES];
	int error;

	shmgc_tunables.spare_regions = SPARE_REGIONS;
	parse_arguments(argc, argv);
	sources[SIGNALS] = (struct pollfd){ prepare_process(), POLLIN };
	sources[LISTENER] = (struct pollfd){ address_listen(socket_path, parent_fd >= 0), POLLIN };
	sources[PARENT] = (struct pollfd){ parent_fd, POLLIN };
	error = server_init();
	if (error)
		errx(EXIT_FAILURE, "cannot start: %s", strerror(-error));
	if (parent_fd >= 0)
		send(parent_fd, "", 1, MSG_NOSIGNAL);

	while (TEMP_FAILURE_RETRY(poll(sources, SOURCES, -1)) > 0) {
		if (sources[SIGNALS].revents || sources[PARENT].revents)
			return EXIT_SUCCESS;
		accept_connection(sources[LISTENER].fd);
	}
	err(EXIT_FAILURE, "cannot wait for connections");
}
