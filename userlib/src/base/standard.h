/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_BASE_STANDARD_H
#define SHMGC_BASE_STANDARD_H

#include <shmgc.h>

/*
 * Moves a new descriptor above 2 if it is not there, and returns its number. On failure it is
 * closed, and errno is EMFILE. A negative @fd is returned as it is.
 */
int shmgc__avoid_standard_fds(int fd);

#endif /* SHMGC_BASE_STANDARD_H */
