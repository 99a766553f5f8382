// SPDX-License-Identifier: MIT
/*
 * Fills a table with MIB mebibytes, in a heap of twice that. Then replaces a random entry in each
 * of STEPS, and makes a short-lived tree of 31 nodes. Reports the pauses and stalls of those steps.
 * With BALLAST, the heap also has that many handles, and twice MIB more in idle regions.
 *
 * usage: young [MIB [STEPS [BALLAST]]]
 */
#include "table.h"
#include "watch.h"

static void add_ballast(long bytes, long handles)
{
	section t = enter();
	struct entry *entry = shmgc_new_array(t, entry_type, SMALL_ENTRY);

	while (handles--)
		require(entry && shmgc_hold(t, entry));
	leave(t);
	require(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE | SHMGC_SET_MIN_SIZE,
				   &SHMGC_OPTIONS(.max_size = bytes, .min_size = bytes)));
}

int main(int argc, char **argv)
{
	long bytes = argument(argc, argv, 1, 100) * MIB, size = bytes / ENTRY_BYTES;
	long steps = argument(argc, argv, 2, 3 * size), count = 0;
	struct watch watch;
	uint64_t random = 1;

	heap_open(2 * bytes);
	define_table();
	if (argc > 3)
		add_ballast(4 * bytes, argument(argc, argv, 3, 0));
	fill_table(size);

	watch_start(&watch);
	for (long i = 0; i < steps; i++) {
		count += tree_churn(tree_nodes(4));
		replace(random_below(&random, size), SMALL_ENTRY);
		probe_step(watch.probe, i);
	}
	watch_report(&watch, steps);
	figure("checksum", count + count_table());
	return 0;
}
