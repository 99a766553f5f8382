// SPDX-License-Identifier: MIT
/*
 * Fills a table with MIB mebibytes of 64-byte entries, in a heap of twice that. In a scattered
 * order it replaces every third with one of 200 bytes, and removes the others. A second round
 * renews a tenth of the new ones, and removes the rest. Last it leaves the heap
 * alone, until the committed memory is near the live data or two minutes have passed.
 *
 * usage: shift [MIB]
 */
#include "table.h"
#include "watch.h"

/* A prime, so that its multiples visit every key once. */
#define STRIDE 2654435761UL

#define REST_SECONDS 120

int main(int argc, char **argv)
{
	long bytes = argument(argc, argv, 1, 100) * MIB, size = bytes / ENTRY_BYTES, step = 0;
	double live = 8 * size + (size + 29) / 30 * 200, seconds;
	struct watch watch;

	heap_open(2 * bytes);
	define_table();
	fill_table(size);

	watch_start(&watch);
	for (long every = 3; every <= 30; every *= 10) {
		for (long i = 0; i < size; i++) {
			long key = i * STRIDE % size;

			replace(key, key % every ? 0 : LARGE_ENTRY);
			probe_step(watch.probe, step++);
		}
	}
	for (seconds = 0; seconds < REST_SECONDS && heap_stats().committed_bytes > 1.5 * live;
	     seconds++)
		sleep(1);
	watch.start += seconds * 1e9;
	watch_report(&watch, step);
	figure("rest_s", seconds);
	figure("committed_over_live", heap_stats().committed_bytes / live);
	figure("checksum", count_table());
	return 0;
}
