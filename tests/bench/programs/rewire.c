// SPDX-License-Identifier: MIT
/*
 * Fills a heap of twice MIB mebibytes with MIB of short lists. Each of STEPS replaces the second
 * cell of one list, and has that list trade its first cell with another.
 *
 * usage: rewire [MIB [STEPS]]
 */
#include "watch.h"

#define LIST_CELLS 4
#define LIST_BYTES (LIST_CELLS * 64 + 8) /* on average, with its slot */

struct cell {
	struct cell *next;
	long key;
	long values[];
};

struct lists {
	long count;
	struct cell *first[];
};

static shmgc_type cell_type;
static uint64_t random_state = 1;

/* Of 32, 48, 64, 80 or 96 bytes. NULL if the section has to be left first. */
static struct cell *new_cell(section t, long key, struct cell *next)
{
	struct cell *cell = shmgc_new_array(t, cell_type, 1 + 2 * random_below(&random_state, 5));

	require(cell || errno == EAGAIN);
	if (cell) {
		cell->key = key;
		shmgc_store(t, &cell->next, next);
	}
	return cell;
}

static void fill(long count)
{
	shmgc_type type = shmgc_define(heap,
				       SHMGC_ARRAY_TYPE(struct lists, first, SHMGC_REF(first[0])));
	section t = enter();
	struct lists *lists = shmgc_new_array(t, type, count);

	require(lists);
	lists->count = count;
	keep(t, lists);
	leave(t);
	for (long key = 0; key < count * LIST_CELLS;) {
		struct cell **first, *cell;

		t = enter();
		first = &((struct lists *)kept(t))->first[key / LIST_CELLS];
		cell = new_cell(t, key, *first);
		if (cell)
			shmgc_store(t, first, cell);
		key += !!cell;
		leave(t);
	}
}

static bool rewire(long one, long other)
{
	section t = enter();
	struct lists *lists = kept(t);
	struct cell *a = lists->first[one], *b = lists->first[other];
	struct cell *second = new_cell(t, a->next->key, a->next->next);

	if (second) {
		shmgc_store(t, &a->next, b->next);
		shmgc_store(t, &b->next, second);
		shmgc_store(t, &lists->first[one], b);
		shmgc_store(t, &lists->first[other], a);
	}
	leave(t);
	return second;
}

static long sum_keys(void)
{
	section t = enter();
	struct lists *lists = kept(t);
	long sum = 0;

	for (long i = 0; i < lists->count; i++) {
		for (struct cell *cell = lists->first[i]; cell; cell = cell->next)
			sum += cell->key;
	}
	leave(t);
	return sum;
}

int main(int argc, char **argv)
{
	long bytes = argument(argc, argv, 1, 100) * MIB, count = bytes / LIST_BYTES;
	long steps = argument(argc, argv, 2, count * LIST_CELLS * 2);
	struct watch watch;

	heap_open(2 * bytes);
	cell_type = shmgc_define(heap, SHMGC_ARRAY_TYPE(struct cell, values, SHMGC_REF(next)));
	fill(count);

	watch_start(&watch);
	for (long i = 0; i < steps; i++) {
		long one = random_below(&random_state, count);
		long other = random_below(&random_state, count);

		while (!rewire(one, other))
			;
		probe_step(watch.probe, i);
	}
	watch_report(&watch, steps);
	figure("checksum", sum_keys());
	return 0;
}
