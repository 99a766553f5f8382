/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_OPEN_FORK_H
#define SHMGC_OPEN_FORK_H

#include <shmgc.h>

/* Makes sure that the fork handlers are registered. Sets errno but no message. */
int shmgc__watch_forks(void);

#endif /* SHMGC_OPEN_FORK_H */
