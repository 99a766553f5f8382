/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_RUNTIME_ROOT_H
#define SHMGC_RUNTIME_ROOT_H

#include <shmgc.h>

struct shmgc_root {
	struct shmgc_root_entry *entry;
	shmgc_heap *heap;
	uint32_t index;
	/* Guarded by heap->lock. */
	unsigned long opens;
	struct shmgc_root *next;
};

void shmgc__roots_free(shmgc_heap *heap);

#endif /* SHMGC_RUNTIME_ROOT_H */
