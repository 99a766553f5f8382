/* SPDX-License-Identifier: MIT */
/* A list of numbered cells under a handle, for filling a heap with live data. */
#ifndef LIST_H
#define LIST_H

#include "test.h"

struct cell {
	struct cell *next;
	uint64_t number;
	uint64_t data[5];
};

#define CELL_BYTES (SHMGC_HEADER_SIZE + sizeof(struct cell))

struct list {
	shmgc_heap *heap;
	shmgc_type type;
	shmgc_handle head;
	uint64_t count;
	uint64_t sum; /* of the cells' numbers */
	uint64_t retries; /* after EAGAIN */
};

struct list list_new(shmgc_heap *heap);
/* Adds up to @count cells in the caller's section. Returns false, with errno, if it fell short. */
bool list_push(struct list *list, shmgc_thread *t, uint64_t count);
/* Adds cells, in sections of @batch, until there are @count or it gets ENOMEM. */
void list_grow(struct list *list, uint64_t count, uint64_t batch);
void list_drop_every_other(struct list *list);
/* Checks every cell's contents, and that none is missing. */
void list_check(const struct list *list);

/* A heap that has had young and full cycles, and has nothing left to do by itself. */
shmgc_heap *used_heap(void);

#endif /* LIST_H */
