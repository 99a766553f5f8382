// SPDX-License-Identifier: MIT
#include "cells.h"

struct list_table {
	uint64_t unused;
	struct cell *lists[];
};

struct cell **lists_slot(shmgc_thread *t, struct lists *lists, size_t index)
{
	struct list_table *table = MUST(shmgc_root_get(t, lists->root));

	return &table->lists[index];
}

static struct cell *new_list(shmgc_thread *t, struct lists *lists)
{
	struct cell *list = NULL, *cell;

	for (int i = 0; i < LIST_LENGTH; i++, list = cell) {
		cell = shmgc_new_array(t, lists->cell,
				       lists->fill + rng_below(&lists->rng, lists->spread + 1));
		if (!cell)
			return NULL;
		cell->id = rng_next(&lists->rng) | 1;
		cell->next_id = list ? list->id : 0;
		for (size_t word = 0; word < shmgc_length(cell); word++)
			cell->fill[word] = cell->id + word;
		shmgc_store(t, &cell->next, list);
	}
	return list;
}

void lists_renew(struct lists *lists, size_t index)
{
	struct cell *list;

	do {
		SHMGC_SCOPE(t, lists->heap);

		list = new_list(MUST(t), lists);
		if (list)
			shmgc_store(t, lists_slot(t, lists, index), list);
		else
			CHECK_EQ(errno, EAGAIN);
	} while (!list);
}

void lists_drop(struct lists *lists, size_t index)
{
	SHMGC_SCOPE(t, lists->heap);

	shmgc_store(t, lists_slot(MUST(t), lists, index), NULL);
}

void lists_swap(struct lists *lists)
{
	SHMGC_SCOPE(t, lists->heap);
	struct cell **a = lists_slot(MUST(t), lists, rng_below(&lists->rng, lists->count));
	struct cell **b = lists_slot(t, lists, rng_below(&lists->rng, lists->count));
	struct cell *list = shmgc_load(a);

	shmgc_store(t, a, shmgc_load(b));
	shmgc_store(t, b, list);
	cells_check(lists, list);
}

void lists_churn(struct lists *lists, unsigned int steps)
{
	while (steps--) {
		lists_renew(lists, rng_below(&lists->rng, lists->count));
		lists_swap(lists);
	}
}

shmgc_heap *new_tracing_heap(uint64_t max_size)
{
	shmgc_heap *heap = new_heap(max_size);

	CHECK(!shmgc_set_options(heap, SHMGC_SET_PAUSE_GOAL,
				 &SHMGC_OPTIONS(.pause_goal_us = max_size / (128 * KIB))));
	return heap;
}

struct lists lists_create(shmgc_heap *heap, size_t count)
{
	struct lists lists = {
		.heap = heap,
		.root = MUST(shmgc_root_open(heap, "lists", SHMGC_CREATE)),
		.cell = MUST(
			shmgc_define(heap, SHMGC_ARRAY_TYPE(struct cell, fill, SHMGC_REF(next)))),
		.count = count,
		.spread = 8,
		.rng = rng_stream(0),
	};
	shmgc_type table = MUST(shmgc_define(heap, SHMGC_ARRAY_TYPE(struct list_table, lists,
								    SHMGC_REF(lists[0]))));
	shmgc_thread *t = MUST(shmgc_enter(heap));

	CHECK(!shmgc_root_set(t, lists.root, new_retrying(t, table, count)));
	shmgc_leave(t);
	for (size_t i = 0; i < count; i++)
		lists_renew(&lists, i);
	return lists;
}

uint64_t cells_check(struct lists *lists, const struct cell *list)
{
	int length = 0;

	for (const struct cell *cell = list; cell; cell = cell->next, length++) {
		CHECK(shmgc_is(cell, lists->cell) && length < LIST_LENGTH);
		CHECK_EQ(cell->next_id, cell->next ? cell->next->id : 0);
		for (size_t word = 0; word < shmgc_length(cell); word++)
			CHECK_EQ(cell->fill[word], cell->id + word);
	}
	CHECK(!list || length == LIST_LENGTH);
	return list ? list->id : 0;
}

size_t lists_check(struct lists *lists)
{
	size_t found = 0;

	for (size_t i = 0; i < lists->count; i++) {
		SHMGC_SCOPE(t, lists->heap);

		found += !!cells_check(lists, shmgc_load(lists_slot(MUST(t), lists, i)));
	}
	return found;
}
