// SPDX-License-Identifier: MIT
/*
 * One thread only swaps random entries of a table of MIB mebibytes, in a heap of twice that.
 * Another makes an entry in each of STEPS, and keeps it for long enough to become old.
 *
 * usage: shuffle [MIB [STEPS]]
 */
#include "table.h"
#include "watch.h"

#define KEPT_ENTRIES (1 << 18)

static atomic_long swaps;
static atomic_bool done;

static void *swap_until_done(void *unused)
{
	uint64_t random = 1;

	for (long count = 1; !done; count++) {
		section t = enter();
		struct table *table = kept(t);
		struct entry **a = &table->entries[random_below(&random, table->size)];
		struct entry **b = &table->entries[random_below(&random, table->size)];
		struct entry *entry = *a;

		shmgc_store(t, a, *b);
		shmgc_store(t, b, entry);
		leave(t);
		atomic_store_explicit(&swaps, count, memory_order_relaxed);
	}
	return NULL;
}

static long sum_keys(void)
{
	section t = enter();
	struct table *table = kept(t);
	long sum = 0;

	for (long i = 0; i < table->size; i++)
		sum += table->entries[i]->key;
	leave(t);
	return sum;
}

int main(int argc, char **argv)
{
	long bytes = argument(argc, argv, 1, 100) * MIB, size = bytes / ENTRY_BYTES;
	long steps = argument(argc, argv, 2, 2 * size), alone;
	shmgc_handle recent;
	struct watch watch;
	pthread_t shuffler;
	double start;

	heap_open(2 * bytes);
	define_table();
	fill_table(size);
	recent = new_table(KEPT_ENTRIES);

	watch_start(&watch);
	if (pthread_create(&shuffler, NULL, swap_until_done, NULL))
		die("cannot start the shuffler");
	sleep(1);
	alone = swaps;
	start = now_ns();
	watch.start = start;
	watch.probe->step_at = start;
	for (long i = 0; i < steps; i++) {
		replace_in(recent, i % KEPT_ENTRIES, SMALL_ENTRY);
		probe_step(watch.probe, i);
	}
	figure("shuffler_slowdown", alone * (now_ns() - start) / 1e9 / (swaps - alone));
	watch_report(&watch, steps);
	done = true;
	pthread_join(shuffler, NULL);
	figure("checksum", sum_keys());
	return 0;
}
