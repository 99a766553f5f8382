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
