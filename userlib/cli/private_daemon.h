/* SPDX-License-Identifier: MIT */
/* A shmgcd with its socket in a new folder, which lasts until it is stopped or this process ends. */
#ifndef SHMGC_CLI_PRIVATE_DAEMON_H
#define SHMGC_CLI_PRIVATE_DAEMON_H

#include <stdbool.h>
#include <sys/types.h>

/* The daemon ends when @lifeline is closed. */
struct private_daemon {
	char *folder;
	char *socket;
	int lifeline;
};

/* Each parameter is NAME=VALUE. Ends the process if the daemon does not start. */
void private_daemon_start(struct private_daemon *daemon, char *const *parameters, size_t count);
/* Returns false, and says why, if the daemon has failed. */
bool private_daemon_stop(struct private_daemon *daemon);

#endif /* SHMGC_CLI_PRIVATE_DAEMON_H */
