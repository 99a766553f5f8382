/* SPDX-License-Identifier: GPL-2.0 */
/* The heap descriptor. Its open mode is the access right. */
#ifndef _SHMGC_HEAP_FILE_H
#define _SHMGC_HEAP_FILE_H

#include "core/heap.h"

struct file *shmgc_heap_file(struct shmgc_heap *heap, bool writable);

#endif /* _SHMGC_HEAP_FILE_H */
