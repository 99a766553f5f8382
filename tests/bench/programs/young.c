// SPDX-License-Identifier: MIT
/*
 * Fills a table with MIB mebibytes, in a heap of twice that. Then replaces random
 * entries, twice as many as there are, and makes a short-lived tree of
 * 31 nodes with each. Reports the pauses and stalls of the second part.
 * With BALLAST, the heap also has that many handles, and twice MIB more in idle regions.
 *
 * usage: young [MIB [BALLAST]]
 */
#include "probe.h"
#include "tree.h"

#define ENTRY_BYTES 72 /* with its header and its slot */

struct entry {
	long key;
	long values[6];
};

struct table {
	long size;
	struct entry *entries[];
};

static shmgc_type entry_type;

static void replace(long key)
{
	struct entry *entry;

	do {
		section t = enter();
		struct table *table = kept(t);

		entry = shmgc_new(t, entry_type);
		require(entry || errno == EAGAIN);
		if (entry) {
			entry->key = key;
			shmgc_store(t, &table->entries[key], entry);
		}
		leave(t);
	} while (!entry);
}

static void add_ballast(long bytes, long handles)
{
	section t = enter();
	struct entry *entry = shmgc_new(t, entry_type);

	while (handles--)
		require(entry && shmgc_hold(t, entry));
	leave(t);
	require(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE | SHMGC_SET_MIN_SIZE,
				   &SHMGC_OPTIONS(.max_size = bytes, .min_size = bytes)));
}

static void fill_table(long size)
{
	shmgc_type type =
		shmgc_define(heap, SHMGC_ARRAY_TYPE(struct table, entries, SHMGC_REF(entries[0])));
	section t = enter();
	struct table *table = shmgc_new_array(t, type, size);

	require(table);
	table->size = size;
	keep(t, table);
	leave(t);
	for (long key = 0; key < size; key++)
		replace(key);
	require(!shmgc_collect(heap));
}

static long count_table(void)
{
	section t = enter();
	struct table *table = kept(t);
	long count = 0;

	for (long key = 0; key < table->size; key++)
		count += table->entries[key]->key == key;
	leave(t);
	return count;
}

/* Turns the histograms in @counts into what has been added to them since. */
static void pauses_since(uint64_t counts[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS])
{
	uint64_t now[SHMGC_PAUSE_BUCKETS];

	for (int kind = 0; kind < SHMGC_PAUSE_KINDS; kind++) {
		require(!shmgc_get_pauses(heap, kind, now));
		for (int i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
			counts[kind][i] = now[i] - counts[kind][i];
	}
}

/* Takes the pauses of a bucket to be spread evenly over it. */
static double quantile_ms(const uint64_t *counts, double share)
{
	double rank = 0, low, high;
	int i;

	for (i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
		rank += counts[i];
	if (!rank)
		return 0;
	for (rank *= share, i = 0; rank > counts[i]; i++)
		rank -= counts[i];
	low = SHMGC_PAUSE_FLOOR_US(i);
	high = SHMGC_PAUSE_FLOOR_US(i + 1);
	return (low + (high - low) * rank / counts[i]) / 1000;
}

static void report_pauses(uint64_t counts[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS])
{
	uint64_t all[SHMGC_PAUSE_BUCKETS] = {};

	for (int kind = 0; kind < SHMGC_PAUSE_KINDS; kind++) {
		for (int i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
			all[i] += counts[kind][i];
	}
	if (!quantile_ms(counts[SHMGC_PAUSE_YOUNG], 1))
		die("there was no young cycle");
	figure("p50_ms", quantile_ms(counts[SHMGC_PAUSE_YOUNG], 0.5));
	figure("p99_ms", quantile_ms(counts[SHMGC_PAUSE_YOUNG], 0.99));
	figure("p999_ms", quantile_ms(all, 0.999));
	figure("longest_ms", quantile_ms(all, 1));
}

static void visit(void)
{
	leave(enter());
}

int main(int argc, char **argv)
{
	uint64_t counts[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS] = {}, random = 1;
	long bytes = argument(argc, argv, 1, 100) * MIB, size = bytes / ENTRY_BYTES;
	long steps = 2 * size, count = 0;
	struct shmgc_heap_stats before;
	struct probe probe;
	double start;

	heap_open(2 * bytes);
	entry_type = shmgc_define(heap, SHMGC_TYPE(struct entry, SHMGC_I64(key)));
	if (argc > 2)
		add_ballast(4 * bytes, argument(argc, argv, 2, 0));
	fill_table(size);
	pauses_since(counts);

	before = heap_stats();
	probe_start(&probe, visit);
	start = now_ns();
	for (long i = 0; i < steps; i++) {
		count += tree_churn(tree_nodes(4));
		replace(random_below(&random, size));
		probe_step(&probe, i);
	}
	figure("ns_per_step", (now_ns() - start) / steps);
	probe_report(&probe);
	figure("traces", heap_stats().traces - before.traces);
	figure("last_resorts", heap_stats().full_cycles - before.full_cycles);
	figure("delayed_ms", (heap_stats().delayed_ns - before.delayed_ns) / 1e6);
	pauses_since(counts);
	report_pauses(counts);
	figure("nursery_mib", (double)heap_stats().nursery_bytes / MIB);
	figure("checksum", count + count_table());
	heap_report();
	return 0;
}
