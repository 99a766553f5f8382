/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_OPEN_FORK_H
#define SHMGC_OPEN_FORK_H

#include <shmgc.h>

/* Fails unless the fork handlers are registered. An earlier constructor may need them already. */
int shmgc__watch_forks(void);

#endif /* SHMGC_OPEN_FORK_H */
