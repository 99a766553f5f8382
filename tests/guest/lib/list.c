// SPDX-License-Identifier: MIT
#include "list.h"

struct list list_new(shmgc_heap *heap)
{
	SHMGC_SCOPE(t, heap);

	return (struct list){
		.heap = heap,
		.type = MUST(shmgc_define(heap, SHMGC_TYPE(struct cell, SHMGC_REF(next)))),
		.head = MUST(shmgc_hold(MUST(t), NULL)),
	};
}

bool list_push(struct list *list, shmgc_thread *t, uint64_t count)
{
	struct cell *head = shmgc_handle_get(t, list->head), *cell;

	for (; count && (cell = shmgc_new(t, list->type)); count--) {
		cell->number = head ? head->number + 1 : 1;
		for (size_t i = 0; i < ARRAY_SIZE(cell->data); i++)
			cell->data[i] = cell->number << i;
		shmgc_store(t, &cell->next, head);
		head = cell;
		list->count++;
		list->sum += cell->number;
	}
	CHECK(!shmgc_handle_set(t, list->head, head));
	return !count;
}

void list_grow(struct list *list, uint64_t count, uint64_t batch)
{
	while (list->count < count) {
		SHMGC_SCOPE(t, list->heap);
		uint64_t left = count - list->count;

		if (list_push(list, MUST(t), left < batch ? left : batch))
			continue;
		if (errno == ENOMEM)
			return;
		CHECK_EQ(errno, EAGAIN);
		list->retries++;
	}
}

void list_drop_every_other(struct list *list)
{
	SHMGC_SCOPE(t, list->heap);
	struct cell *cell = shmgc_handle_get(MUST(t), list->head);

	for (; cell && cell->next; cell = cell->next) {
		list->count--;
		list->sum -= cell->next->number;
		shmgc_store(t, &cell->next, cell->next->next);
	}
}

void list_check(const struct list *list)
{
	SHMGC_SCOPE(t, list->heap);
	uint64_t count = 0, sum = 0;

	for (struct cell *cell = shmgc_handle_get(MUST(t), list->head); cell; cell = cell->next) {
		CHECK(!cell->next || cell->next->number < cell->number);
		for (size_t i = 0; i < ARRAY_SIZE(cell->data); i++)
			CHECK_EQ(cell->data[i], cell->number << i);
		count++;
		sum += cell->number;
	}
	CHECK_EQ(count, list->count);
	CHECK_EQ(sum, list->sum);
}

shmgc_heap *used_heap(void)
{
	const struct shmgc_options options = SHMGC_OPTIONS(.max_size = 4 * MIB,
							   .min_size = 4 * MIB);
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &options));
	struct list list = list_new(heap);

	MUST(shmgc_root_open(heap, "root", SHMGC_CREATE));
	list_grow(&list, 10000, 100);
	make_garbage(heap, 4 * MIB, 256);
	list_drop_every_other(&list);
	CHECK(!shmgc_collect(heap));
	CHECK_EQ(stats_of(heap).live_bytes, 5000 * CELL_BYTES);
	return heap;
}
