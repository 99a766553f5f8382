/* SPDX-License-Identifier: GPL-2.0 */
/* The client descriptor. */
#ifndef _SHMGC_CLIENT_FILE_H
#define _SHMGC_CLIENT_FILE_H

#include "core/heap.h"

struct file *shmgc_client_file(struct shmgc_heap *heap, u32 flags);

#endif /* _SHMGC_CLIENT_FILE_H */
