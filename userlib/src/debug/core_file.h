/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_DEBUG_CORE_FILE_H
#define SHMGC_DEBUG_CORE_FILE_H

/* The heaps on the list are mapped by the calling process, and not by the parent of a vfork(). */
void shmgc__core_file_set_owner(void);

#endif /* SHMGC_DEBUG_CORE_FILE_H */
