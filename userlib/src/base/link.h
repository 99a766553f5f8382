/* SPDX-License-Identifier: MIT */
/* Connections to shmgcd. All of this takes no lock, and is safe in signal handlers and forks. */
#ifndef SHMGC_BASE_LINK_H
#define SHMGC_BASE_LINK_H

#include <stdbool.h>

#include "wire.h"

struct shmgc__link;

/* The daemon's socket, or NULL if this process uses the module. */
const char *shmgc__link_path(void);
/* A call has succeeded, so this process stays with its host. */
void shmgc__link_settle(void);

/* A connection for one call, and its socket, or NULL with errno. Fills in who is calling. */
struct shmgc__link *shmgc__link_take(struct shmgc__wire_request *request, int *socket);
void shmgc__link_give(struct shmgc__link *link, bool is_broken);

#endif /* SHMGC_BASE_LINK_H */
