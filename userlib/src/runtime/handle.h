/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_RUNTIME_HANDLE_H
#define SHMGC_RUNTIME_HANDLE_H

#include <shmgc.h>

void shmgc__handles_free(shmgc_heap *heap);
/* A handle that holds NULL, for the kernel to fill. Needs no section. 0 on failure. */
shmgc_handle shmgc__handle_new(shmgc_heap *heap);
/*
 * Call this after the kernel has filled a handle. A fork that has already copied the handles then
 * either ends first or copies them again.
 */
void shmgc__handle_filled(shmgc_heap *heap);
/* A live handle's index in the kernel's table, or -1 with ESTALE. Takes no lock. */
long shmgc__handle_index(shmgc_heap *heap, shmgc_handle handle);
/* Fails if the handle at @index holds a bundle (runtime/bundle.h), which no other process can use. */
int shmgc__need_shareable(shmgc_heap *heap, uint32_t index);

#endif /* SHMGC_RUNTIME_HANDLE_H */
