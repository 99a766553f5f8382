/* SPDX-License-Identifier: MIT */
/* Parcels: byte objects whose contents follow from a seed, to pin and to pass around. */
#ifndef PARCEL_H
#define PARCEL_H

#include "raw.h"

void fill_bytes(void *bytes, size_t size, uint64_t seed);
void check_bytes(const void *bytes, size_t size, uint64_t seed);

/* Garbage comes first, so that a cycle has cause to move the parcel. */
shmgc_handle new_parcel(shmgc_heap *heap, size_t size, uint64_t seed);
/* Returns where the parcel was, and leaves the handle. */
void *check_parcel(shmgc_heap *heap, shmgc_handle handle, size_t size, uint64_t seed);

/* Runs a young cycle and a full one that moves all it can, and overwrites what they freed. */
void churn(shmgc_heap *heap);

/* Attaches without the library to a heap from shmgc_export_fd(), with a table of handles. */
__u64 *raw_attach_handles(struct raw_client *client, int heap_fd, uint32_t flags);

#endif /* PARCEL_H */
