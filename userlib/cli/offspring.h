/* SPDX-License-Identifier: MIT */
/* The children of this process, which as a subreaper gets all of its descendants in the end. */
#ifndef SHMGC_CLI_OFFSPRING_H
#define SHMGC_CLI_OFFSPRING_H

#include <stdbool.h>
#include <sys/types.h>

/* Ends the process if it cannot fork. */
pid_t offspring_fork(void);
/* Leaves one child to the caller: the functions below neither reap it nor end it. */
void offspring_spare(pid_t child);
/* Reaps those that have ended. Returns true, and sets *@status, if @wanted is among them. */
bool offspring_reap(pid_t wanted, int *status);
/* Ends them all, with SIGTERM and a second later with SIGKILL. SIGCHLD must be blocked. */
void offspring_end(void);
/* Waits for the child that was spared, and returns its wait status. */
int offspring_await_spared(void);

#endif /* SHMGC_CLI_OFFSPRING_H */
