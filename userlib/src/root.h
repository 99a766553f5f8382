/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_SRC_ROOT_H
#define SHMGC_SRC_ROOT_H

#include "internal.h"

struct shmgc_root {
	struct shmgc_root_entry *entry;
	shmgc_heap *heap;
	uint32_t index;
	/* Guarded by heap->lock. */
	unsigned long opens;
	struct shmgc_root *next;
};

#endif /* SHMGC_SRC_ROOT_H */
