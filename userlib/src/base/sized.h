/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_BASE_SIZED_H
#define SHMGC_BASE_SIZED_H

#include <shmgc.h>

/* Copies a struct to a caller that may know fewer or more of its fields. */
void shmgc__copy_out(void *to, size_t to_size, const void *from, size_t from_size);
/*
 * Copies a caller's struct, which starts with its size, or fails. It may be as old as version 1.0,
 * when it had @first_size bytes, and what it lacks is zeroed. If it is newer, the rest must be 0.
 */
int shmgc__copy_in(void *to, size_t size, size_t first_size, const void *from, const char *what);

#endif /* SHMGC_BASE_SIZED_H */
