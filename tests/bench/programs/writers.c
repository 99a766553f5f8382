// SPDX-License-Identifier: MIT
/*
 * Processes put random ones of a map's 100,000 keys, with 64-byte values. With BATCHES, this one
 * meanwhile makes that many batches of 5,000 increments, and PROCESSES may be "none". The checksum
 * is the number of keys, plus the value of the batches' counters.
 *
 * usage: writers PROCESSES MILLISECONDS [BATCHES]
 */
#include "team.h"

#define KEYS 100000
#define BATCH 5000

static shmgc_handle map;

static void put(int64_t key)
{
	static const char value[64];

	require(!shmgc_map_write(heap, map, shmgc_key_int(key), value, sizeof(value)));
}

static void put_any(uint64_t *random)
{
	put(random_below(random, KEYS));
}

/* Returns the counters' value. Between batches the others have the map for @gap_ms. */
static int64_t time_batches(long count, long gap_ms)
{
	static struct shmgc_change changes[BATCH];
	double total = 0, longest = 0;
	int64_t value = 0;

	for (int i = 0; i < BATCH; i++)
		changes[i] = (struct shmgc_change){ .op = SHMGC_OP_INCR,
						    .key = shmgc_key_int(-1 - i),
						    .delta = 1 };
	for (long i = 0; i < count; i++) {
		double start = now_ns(), took;

		IN_SECTION(shmgc_map_apply(t, shmgc_handle_value(t, map), changes, BATCH) ?:
				   shmgc_as_int(t, changes[BATCH - 1].value, &value));
		took = now_ns() - start;
		total += took;
		longest = took > longest ? took : longest;
		usleep(gap_ms * 1000);
	}
	figure("batch_ms", total / count / 1e6);
	figure("longest_ms", longest / 1e6);
	return value;
}

int main(int argc, char **argv)
{
	long processes = argc > 1 && !strcmp(argv[1], "none") ? 0 : argument(argc, argv, 1, 1);
	long ms = argument(argc, argv, 2, 1000), batches = argument(argc, argv, 3, 0), checksum = 0;
	ssize_t keys = 0;

	heap_open(256 * MIB);
	map = shmgc_map_open(heap, "map", SHMGC_CREATE);
	require(map);
	for (long key = 0; key < KEYS; key++)
		put(key);
	team_start(processes, put_any);
	if (batches)
		checksum = time_batches(batches, ms / batches) - BATCH;
	else
		figure("puts_per_s", team_rate(ms));
	team_stop();
	IN_SECTION(keys = shmgc_map_count(t, shmgc_handle_value(t, map)));
	figure("checksum", checksum + keys);
	heap_report();
	return 0;
}
