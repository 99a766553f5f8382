// SPDX-License-Identifier: MIT
/*
 * Replays a generated trace against a cache and against exact LRU of as many entries, and counts
 * their misses. Each miss is followed by a put. The checksum is the number of requests.
 *
 *   scans  Zipf with an exponent of 0.9 over 100,000 keys, and a tenth of the requests in scans of
 *          2,000 keys that never come again
 *   drift  the same without scans, but every 100 requests a new key becomes the most popular
 *
 * usage: hits scans|drift ENTRIES REQUESTS
 */
#include <math.h>

#include "team.h"

#define KEYS 100000
#define EXPONENT 0.9
#define SCAN 2000
#define DRIFT 100

static double weight_below[KEYS];
static shmgc_handle cache;

static long zipf(uint64_t *random)
{
	double point = weight_below[KEYS - 1] * random_below(random, 1UL << 40) / (1UL << 40);
	long low = 0, high = KEYS - 1;

	while (low < high) {
		long middle = (low + high) / 2;

		if (weight_below[middle] < point)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A ring in the order of use, through link 0. A key's link is the one after its number. */
struct link {
	long newer, older;
	bool present;
};

static struct link *links;

static void lru_remove(long at)
{
	links[links[at].newer].older = links[at].older;
	links[links[at].older].newer = links[at].newer;
	links[at].present = false;
}

static bool lru_misses(long key, long *room)
{
	bool missed = !links[++key].present;

	if (!missed)
		lru_remove(key);
	else if (*room)
		--*room;
	else
		lru_remove(links[0].newer);
	links[key] = (struct link){ 0, links[0].older, true };
	links[links[0].older].newer = key;
	links[0].older = key;
	return missed;
}

static int request(section t, long key)
{
	shmgc_value table = shmgc_handle_value(t, cache);

	if (shmgc_map_get(t, table, shmgc_key_int(key)))
		return 0;
	return shmgc_map_put(t, table, shmgc_key_int(key), SHMGC_NULL) ?: 1;
}

/* Every entry has the same charge, so the first tells what bound holds @entries. */
static int fit_bound(section t, long entries)
{
	shmgc_value table = shmgc_handle_value(t, cache);
	struct shmgc_cache_stats stats;

	if (request(t, 0) < 0 || shmgc_cache_get_stats(t, table, &stats))
		return -1;
	return shmgc_map_clear(t, table) ?:
					   shmgc_cache_configure(t, table, entries * stats.bytes, 0);
}

int main(int argc, char **argv)
{
	long room = argument(argc, argv, 2, 10000), requests = argument(argc, argv, 3, 2000000);
	bool drifts = argc > 1 && !strcmp(argv[1], "drift");
	long ours = 0, exact = 0, done = 0;
	uint64_t random = 1;

	if (!drifts && (argc < 2 || strcmp(argv[1], "scans")))
		die("usage: hits scans|drift ENTRIES REQUESTS");
	for (long i = 0; i < KEYS; i++)
		weight_below[i] = (i ? weight_below[i - 1] : 0) + pow(i + 1, -EXPONENT);
	links = calloc(KEYS + requests + 1, sizeof(*links));
	heap_open(256 * MIB);
	cache = shmgc_cache_open(heap, "cache", SHMGC_CREATE, MIB, 0);
	require(links && cache);
	IN_SECTION(fit_bound(t, room));

	for (; done < requests; done++) {
		long key = zipf(&random);
		int missed = 0;

		if (drifts)
			key = KEYS - 1 - key + done / DRIFT;
		else if (done / SCAN % 10 == 9)
			key = KEYS + done;
		exact += lru_misses(key, &room);
		IN_SECTION(missed = request(t, key));
		ours += missed;
	}
	figure("misses_percent", 100.0 * ours / done);
	figure("lru_misses_percent", 100.0 * exact / done);
	figure("checksum", done);
	return 0;
}
