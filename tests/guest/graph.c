// SPDX-License-Identifier: MIT
/* Random graphs against their models, under cycles of every kind. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/graph.h"

#define HEAP_SIZE (24 * MIB)
#define BUDGET (384 * KIB)
#define STEPS_PER_ROUND 12
#define THREADS_MAX 4

static const unsigned int cycle_kinds[] = {
	SHMGC_COLLECT_YOUNG,   SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_SHUFFLE, 0, SHMGC_COLLECT_YOUNG,
	SHMGC_COLLECT_SHUFFLE,
};

/* In shared memory. */
struct run {
	shmgc_heap *heap;
	unsigned int threads; /* in each process */
	unsigned int rounds;
	unsigned int flags; /* added to each cycle's */
	unsigned int numbers;
	pthread_barrier_t together;
	struct graph_counts total;
};

static void *work(void *arg)
{
	struct run *run = arg;
	unsigned int number = __atomic_fetch_add(&run->numbers, 1, __ATOMIC_RELAXED);
	struct graph *graph = graph_open(run->heap, number, BUDGET);
	struct graph_counts counts;

	pthread_barrier_wait(&run->together);
	for (unsigned int round = 0; round < run->rounds; round++) {
		unsigned int kind = cycle_kinds[(round + number) % ARRAY_SIZE(cycle_kinds)];

		/* One cycle serves all who wait, and is young only if each of them allows it. */
		if (round == run->rounds / 2) {
			pthread_barrier_wait(&run->together);
			kind = SHMGC_COLLECT_YOUNG;
		}
		for (int i = 0; i < STEPS_PER_ROUND; i++)
			graph_step(graph);
		CHECK(!shmgc_collect_with(run->heap, kind | run->flags, NULL));
	}

	counts = graph_counts(graph);
	__atomic_fetch_add(&run->total.bytes, counts.bytes, __ATOMIC_RELAXED);
	__atomic_fetch_add(&run->total.comparisons, counts.comparisons, __ATOMIC_RELAXED);
	__atomic_fetch_add(&run->total.moves, counts.moves, __ATOMIC_RELAXED);
	__atomic_fetch_add(&run->total.adoptions, counts.adoptions, __ATOMIC_RELAXED);
	graph_close(graph);
	return NULL;
}

static void run_threads(void *arg)
{
	struct run *run = arg;
	pthread_t threads[THREADS_MAX];

	for (unsigned int i = 0; i < run->threads; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, run));
	for (unsigned int i = 0; i < run->threads; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

/* A busy host can keep a guest's CPU from running for seconds, hence the patience. */
static shmgc_heap *patient_heap(unsigned int policy)
{
	return MUST(shmgc_open(NULL, SHMGC_CREATE,
			       &SHMGC_OPTIONS(.max_size = HEAP_SIZE, .patience_ms = 60000,
					      .policy = policy)));
}

/* This process is one of the @processes. Returns the heap's statistics. */
static struct shmgc_heap_stats run_graphs(struct run plan, unsigned int processes)
{
	struct run *run = shared_memory(sizeof(*run));
	pthread_barrierattr_t shared;
	struct shmgc_heap_stats stats;
	pid_t others[processes];

	*run = plan;
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&run->together, &shared, processes * run->threads);

	for (unsigned int i = 1; i < processes; i++)
		others[i] = spawn(run_threads, run);
	run_threads(run);
	for (unsigned int i = 1; i < processes; i++)
		join(others[i]);

	stats = stats_of(run->heap);
	note("%llu young, %llu full and %llu moving cycles; %lu comparisons found %lu moves",
	     stats.young_cycles, stats.full_cycles, stats.moving_cycles, run->total.comparisons,
	     run->total.moves);
	note("%llu KiB allocated, %lu KiB live at the end, %lu gifts adopted",
	     stats.allocated_bytes >> 10, run->total.bytes >> 10, run->total.adoptions);
	CHECK_OP(stats.full_cycles, >, 0);
	CHECK_OP(run->total.moves, >, 1000);
	CHECK_OP(run->total.adoptions, >, 0);

	collect_verified(run->heap, 0);
	CHECK_EQ(stats_of(run->heap).live_bytes, GRAPH_BOARD_BYTES);
	shmgc_close(run->heap);
	return stats;
}

/* After a full cycle, the heap holds exactly what the model reaches. */
static void threads_one(void)
{
	shmgc_heap *heap = patient_heap(0);
	struct graph *graph = graph_open(heap, 0, BUDGET);

	for (unsigned int round = 0; round < repeats(15, 1000); round++) {
		unsigned int kind = cycle_kinds[round % ARRAY_SIZE(cycle_kinds)];

		for (int i = 0; i < STEPS_PER_ROUND; i++)
			graph_step(graph);
		graph_compare(graph);
		collect_verified(heap, kind);
		if (!(kind & SHMGC_COLLECT_YOUNG))
			CHECK_EQ(stats_of(heap).live_bytes, graph_counts(graph).bytes);
	}
	CHECK_OP(stats_of(heap).young_cycles, >, 0);
	graph_close(graph);
	shmgc_close(heap);
}

/* Without the verifier, which could hide a fault by what it leaves in the mark bits. */
static void threads_four(void)
{
	struct run run = { .heap = patient_heap(0), .threads = 4, .rounds = repeats(10, 500) };

	CHECK_OP(run_graphs(run, 1).young_cycles, >, 0);
}

static void threads_without_young_cycles(void)
{
	struct run run = { .threads = 2, .rounds = repeats(5, 300), .flags = SHMGC_COLLECT_VERIFY };

	run.heap = patient_heap(SHMGC_POLICY_NO_YOUNG);
	CHECK_EQ(run_graphs(run, 1).young_cycles, 0);
}

static void run_processes(bool verify)
{
	struct run run = { .threads = 2, .rounds = repeats(5, 300) };

	set_parameter("bytes_per_collector", 64 * KIB);
	set_parameter("verify", verify);
	run.heap = patient_heap(0);
	CHECK_OP(run_graphs(run, 3).young_cycles, >, 0);
}

static void processes_verified(void)
{
	run_processes(true);
}

static const char *const messages[] = {
	"start",       "marked",     "mark_done", "confirm",	"confirmed",
	"large_query", "large_info", "compact",	  "move",	"compact_done",
	"flush",       "map_query",  "map_info",  "flush_done", "finish",
};

enum {
	MARKED,
	MOVED,
	RING_FULL,
	COUNTERS
};

#define CPUS_MAX 64

struct work {
	uint64_t sent[ARRAY_SIZE(messages)];
	uint64_t done[COUNTERS][CPUS_MAX];
};

static void read_work(struct work *work, long cpus)
{
	static const char *const names[] = { "marked_objects", "moved_objects", "ring_full" };

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
		work->sent[i] = sysfs_read("messages/%s", messages[i]);
	for (int counter = 0; counter < COUNTERS; counter++) {
		for (long cpu = 0; cpu < cpus; cpu++)
			work->done[counter][cpu] = sysfs_read("collectors/%ld/%s", cpu,
							      names[counter]);
	}
}

/* With eight CPUs every message is needed, and rings of up to four messages fill. */
static void processes(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN), busy[COUNTERS] = {};
	long ring_size = atol(read_parameter("ring_size"));
	struct work before, after;

	CHECK_OP(cpus, <=, CPUS_MAX);
	read_work(&before, cpus);
	run_processes(false);
	read_work(&after, cpus);

	for (int counter = 0; counter < COUNTERS; counter++) {
		for (long cpu = 0; cpu < cpus; cpu++)
			busy[counter] += after.done[counter][cpu] > before.done[counter][cpu];
	}
	note("of %ld collectors, %ld marked, %ld moved and %ld met a full ring of %ld", cpus,
	     busy[MARKED], busy[MOVED], busy[RING_FULL], ring_size);
	CHECK_OP(busy[MARKED], >, cpus / 2);
	CHECK_OP(busy[MOVED], >, cpus / 2);
	if (cpus < 8)
		return;

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		note("%s: %lu", messages[i], after.sent[i] - before.sent[i]);
		CHECK_OP(after.sent[i], >, before.sent[i]);
	}
	CHECK(ring_size > 4 || busy[RING_FULL]);
}

/* Those named threads_* use neither fork nor sysfs. */
static const struct test_case cases[] = {
	TEST(threads_one),
	TEST(threads_four),
	TEST(threads_without_young_cycles),
	TEST_WITHIN(processes, 150),
	TEST_WITHIN(processes_verified, 150),
};

TEST_MAIN(cases)
