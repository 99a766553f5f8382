/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_DEBUG_CORE_FILE_H
#define SHMGC_DEBUG_CORE_FILE_H

#include <stdbool.h>

/* The heaps on the list are mapped by the calling process, and not by the parent of a vfork(). */
void shmgc__core_file_set_owner(void);

/* Both change errno. After the second, a thread that touches a heap faults. */
bool shmgc__core_file_is_due(void);
void shmgc__core_file_prepare(void);

#endif /* SHMGC_DEBUG_CORE_FILE_H */
