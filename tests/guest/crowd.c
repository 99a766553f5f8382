// SPDX-License-Identifier: MIT
/* Threads that only wait for a CPU, or sleep briefly, never raise a heap's limit. */
#include <stdatomic.h>
#include <unistd.h>

#include "lib/system.h"

#define HEAP_SIZE (64 * MIB)
#define KEYS 100
#define SECTION_NS 50000000
#define MEMBERS_MAX 128

struct crowd {
	atomic_uint ready;
	atomic_bool stop;
};

static struct crowd *crowd;

static shmgc_heap *heap;
static shmgc_handle map;
static int start[2];

static void await_start(void)
{
	char byte;

	close(start[1]);
	crowd->ready++;
	CHECK_EQ(read(start[0], &byte, 1), 0);
}

static void write_values(void *number)
{
	struct rng rng = rng_stream((uintptr_t)number);
	static const char value[16000];

	await_start();
	do {
		CHECK(!shmgc_map_write(heap, map, shmgc_key_int(rng_below(&rng, KEYS)), value,
				       sizeof(value)));
	} while (!crowd->stop);
}

static void read_slowly(bool asleep)
{
	await_start();
	while (!crowd->stop) {
		SHMGC_SCOPE(t, heap);
		uint64_t end = now_ns() + SECTION_NS;

		CHECK(t);
		if (asleep)
			sleep_ms(SECTION_NS / 1000000);
		while (now_ns() < end)
			CHECK_OP(shmgc_map_count(t, shmgc_handle_get(t, map)), >=, 0);
	}
}

static void read_busily(void *unused __attribute__((unused)))
{
	read_slowly(false);
}

static void read_asleep(void *unused __attribute__((unused)))
{
	read_slowly(true);
}

struct members {
	unsigned int writers;
	unsigned int readers;
	void (*read)(void *unused);
};

/*
 * All of it is in a cgroup of twice the size of the heap.
 * A busy host can keep a guest's CPU from running for seconds, hence the patience.
 */
static void run_crowd(void *arg)
{
	const struct members *members = arg;
	unsigned int count = members->writers + members->readers;
	struct shmgc_heap_stats stats;
	pid_t pids[MEMBERS_MAX];

	cgroup_join("crowd", 0);
	cgroup_write("crowd", "memory.max", "128M");
	heap = MUST(shmgc_open(NULL, SHMGC_CREATE,
			       &SHMGC_OPTIONS(.max_size = HEAP_SIZE, .patience_ms = 60000)));
	map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	crowd = shared_memory(sizeof(*crowd));
	CHECK(!pipe(start));
	for (uintptr_t i = 0; i < count; i++)
		pids[i] = spawn(i < members->writers ? write_values : members->read, (void *)i);
	WAIT_UNTIL(crowd->ready == count);
	close(start[1]);

	do {
		sleep_ms(10);
		stats = stats_of(heap);
		CHECK_EQ(stats.limit_bytes, HEAP_SIZE);
		CHECK_OP(stats.committed_bytes, <=, HEAP_SIZE);
	} while (stats.allocated_bytes < repeats(3, 100) * HEAP_SIZE);
	crowd->stop = true;
	for (unsigned int i = 0; i < count; i++)
		join(pids[i]);
	note("%llu cycles, %llu abandoned stops", stats.cycles, stats.abandoned_stops);
	collect_verified(heap, 0);
}

static void check_crowd(struct members members)
{
	join(spawn(run_crowd, &members));
	CHECK_EQ(cgroup_read("crowd", "memory.events", "max "), 0);
	CHECK_EQ(cgroup_read("crowd", "memory.events", "oom_kill "), 0);
	cgroup_remove("crowd");
	await_no_heaps();
}

static void many_writers(void)
{
	check_crowd((struct members){ .writers = MEMBERS_MAX });
}

static void readers_that_run_in_long_sections(void)
{
	check_crowd((struct members){ 2, 16, read_busily });
}

static void readers_that_sleep_in_sections(void)
{
	check_crowd((struct members){ 2, 16, read_asleep });
}

static const struct test_case cases[] = {
	TEST_WITHIN(many_writers, 120),
	TEST_WITHIN(readers_that_run_in_long_sections, 120),
	TEST_WITHIN(readers_that_sleep_in_sections, 120),
};

TEST_MAIN(cases)
