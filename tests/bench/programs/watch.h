/* SPDX-License-Identifier: MIT */
/* Measuring the steps of a workload on shmgc: its pauses, and its stalls as a probe sees them. */
#ifndef BENCH_WATCH_H
#define BENCH_WATCH_H

#include "probe.h"
#include "tree.h"

struct watch {
	uint64_t pauses[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS];
	struct shmgc_heap_stats before;
	struct probe *probe;
	double start;
};

/* Turns the histograms in @counts into what has been added to them since. */
static inline void pauses_since(uint64_t counts[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS])
{
	uint64_t now[SHMGC_PAUSE_BUCKETS];

	for (int kind = 0; kind < SHMGC_PAUSE_KINDS; kind++) {
		require(!shmgc_get_pauses(heap, kind, now));
		for (int i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
			counts[kind][i] = now[i] - counts[kind][i];
	}
}

/* Takes the pauses of a bucket to be spread evenly over it. */
static inline double quantile_ms(const uint64_t *counts, double share)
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

static inline void report_pauses(uint64_t counts[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS])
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

static inline void visit(void)
{
	leave(enter());
}

/* The heap has been filled, and is compacted first, as the peers' are. */
static inline void watch_start(struct watch *watch)
{
	require(!shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL));
	*watch = (struct watch){ .before = heap_stats() };
	pauses_since(watch->pauses);
	watch->probe = probe_start(visit);
	watch->start = now_ns();
}

static inline void watch_report(struct watch *watch, long steps)
{
	struct shmgc_heap_stats after = heap_stats();

	figure("ns_per_step", (now_ns() - watch->start) / steps);
	probe_report(watch->probe);
	figure("traces", after.traces - watch->before.traces);
	figure("last_resorts", after.last_resorts - watch->before.last_resorts);
	figure("tenuring_cycles", after.tenuring_cycles - watch->before.tenuring_cycles);
	figure("delayed_ms", (after.delayed_ns - watch->before.delayed_ns) / 1e6);
	figure("nursery_mib", (double)after.nursery_bytes / MIB);
	pauses_since(watch->pauses);
	report_pauses(watch->pauses);
	heap_report();
}

#endif /* BENCH_WATCH_H */
