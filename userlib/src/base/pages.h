/* SPDX-License-Identifier: MIT */
/* Private memory straight from the kernel, for code that must not call malloc(). */
#ifndef SHMGC_BASE_PAGES_H
#define SHMGC_BASE_PAGES_H

#include <stddef.h>

/* Zeroed memory, or NULL with errno set to ENOMEM. */
void *shmgc__pages_alloc(size_t size);
/* Accepts NULL. */
void shmgc__pages_free(void *memory, size_t size);

#endif /* SHMGC_BASE_PAGES_H */
