/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_OPEN_CLIENT_H
#define SHMGC_OPEN_CLIENT_H

#include <shmgc.h>

int shmgc__attach(shmgc_heap *heap);
/* Gets a new descriptor of the client, which lives on in its mappings. */
int shmgc__client_recover(shmgc_heap *heap);
void shmgc__detach(shmgc_heap *heap);
/* In a child: maps the client that it has been given, or notes the @error for which it has none. */
void shmgc__client_forked(shmgc_heap *heap, int error);
/* Maps the objects read-only, and tells the module that this client no longer writes. */
int shmgc__client_restrict(shmgc_heap *heap);

#endif /* SHMGC_OPEN_CLIENT_H */
