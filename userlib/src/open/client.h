/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_OPEN_CLIENT_H
#define SHMGC_OPEN_CLIENT_H

#include <shmgc.h>

int shmgc__attach(shmgc_heap *heap);
void shmgc__detach(shmgc_heap *heap);
/* The steps of a fork for one heap, whose locks are held. */
void shmgc__client_prepare_fork(shmgc_heap *heap);
void shmgc__client_forked(shmgc_heap *heap);
/* Maps the objects read-only, and tells the module that this client no longer writes. */
int shmgc__client_restrict(shmgc_heap *heap);

#endif /* SHMGC_OPEN_CLIENT_H */
