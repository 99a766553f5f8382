// SPDX-License-Identifier: MIT
/* What can be seen from outside: sysfs, histograms, system calls and the work of cycles. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/list.h"
#include "lib/loops.h"

#define FIELD(name)                                            \
	{                                                      \
#name, offsetof(struct shmgc_heap_stats, name) \
	}

static void sysfs_agrees_with_the_statistics(void)
{
	static const struct {
		const char *name;
		size_t offset;
	} fields[] = {
		FIELD(max_size),      FIELD(limit_bytes),     FIELD(committed_bytes),
		FIELD(used_bytes),    FIELD(live_bytes),      FIELD(metadata_bytes),
		FIELD(nursery_bytes), FIELD(allocated_bytes), FIELD(reclaimed_bytes),
		FIELD(moved_bytes),   FIELD(cycles),	      FIELD(young_cycles),
		FIELD(full_cycles),   FIELD(moving_cycles),   FIELD(pause_total_ns),
		FIELD(pause_max_ns),  FIELD(pause_last_ns),   FIELD(clients),
		FIELD(threads),	      FIELD(roots),	      FIELD(types),
	};
	shmgc_heap *heap = used_heap();
	struct shmgc_heap_stats stats = stats_of(heap);
	uint64_t id = shmgc_heap_id(heap);
	char path[64];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		uint64_t shown = sysfs_read("heaps/%lu/%s", id, fields[i].name), expected;

		memcpy(&expected, (char *)&stats + fields[i].offset, sizeof(expected));
		if (!shown || shown != expected)
			FAIL("%s is %lu in sysfs, and %lu", fields[i].name, shown, expected);
	}
	CHECK_EQ(stats.cycles, stats.young_cycles + stats.full_cycles);
	CHECK_EQ(stats.allocated_bytes, stats.reclaimed_bytes + stats.live_bytes);
	CHECK(stats.clients == 1 && stats.threads == 1 && stats.roots == 1 && stats.types == 2);
	CHECK_EQ(sysfs_read("abi_version"), SHMGC_ABI_VERSION);

	snprintf(path, sizeof(path), "/sys/kernel/shmgc/heaps/%lu", id);
	shmgc_close(heap);
	WAIT_UNTIL(access(path, F_OK));
}

static void histograms_hold_every_pause(void)
{
	shmgc_heap *heap = used_heap();
	struct shmgc_heap_stats stats = stats_of(heap);
	const uint64_t expected[] = { stats.young_cycles, stats.full_cycles,
				      stats.abandoned_stops };
	uint64_t counts[SHMGC_PAUSE_BUCKETS], least_us = 0, most_us = 0;
	int top = 0;

	for (unsigned int kind = 0; kind < SHMGC_PAUSE_KINDS; kind++) {
		uint64_t pauses = 0;

		CHECK(!shmgc_get_pauses(heap, kind, counts));
		for (int i = 0; i < SHMGC_PAUSE_BUCKETS; i++) {
			pauses += counts[i];
			least_us += counts[i] * SHMGC_PAUSE_FLOOR_US(i);
			most_us += counts[i] * SHMGC_PAUSE_FLOOR_US(i + 1);
			top = counts[i] && i > top ? i : top;
		}
		CHECK_EQ(pauses, expected[kind]);
	}
	CHECK_OP(stats.pause_total_ns / 1000, >=, least_us);
	CHECK_OP(stats.pause_total_ns / 1000, <, most_us);
	CHECK_OP(stats.pause_max_ns / 1000, >=, SHMGC_PAUSE_FLOOR_US(top));
	CHECK_OP(stats.pause_max_ns / 1000, <, SHMGC_PAUSE_FLOOR_US(top + 1));
	CHECK_ERRNO(shmgc_get_pauses(heap, SHMGC_PAUSE_KINDS, counts), EINVAL);
}

static _Atomic bool *may_leave;

static void stay_in_section(void *heap)
{
	SHMGC_SCOPE(t, heap);
	shmgc_root *ready = MUST(shmgc_root_open(heap, "ready", 0));

	CHECK(!shmgc_root_set(MUST(t), ready, NULL));
	while (!*may_leave)
		;
}

/* An attempt that is given up has waited for a millisecond at least. */
static void pauses_include_the_wait_for_threads(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_root *ready = MUST(shmgc_root_open(heap, "ready", SHMGC_CREATE));
	pid_t slow, cycler;

	may_leave = shared_memory(sizeof(*may_leave));
	slow = spawn(stay_in_section, heap);
	WAIT_UNTIL(shmgc_root_version(ready));
	cycler = cycler_start(heap);
	WAIT_UNTIL(stats_of(heap).abandoned_stops > 5);
	CHECK_OP(stats_of(heap).pause_total_ns, >=, 5 * 1000000);
	*may_leave = true;
	join(slow);
	kill_and_join(cycler);
	CHECK(!shmgc_collect(heap));
	CHECK_OP(stats_of(heap).pause_total_ns, >=, stats_of(heap).abandoned_stops * 1000000);
}

#define ALLOCATIONS 2000000

/* Each has a section of its own. */
static void small_allocations(void)
{
	shmgc_heap *heap = new_heap(0);
	shmgc_type bytes = bytes_type(heap);

	for (int i = 0; i < ALLOCATIONS; i++) {
		SHMGC_SCOPE(t, heap);

		CHECK(new_retrying(MUST(t), bytes, 16));
	}
	CHECK_OP(stats_of(heap).cycles, >, 0);
}

/* Runs the case above under strace. The count includes starting the program. */
static void under_one_system_call_in_a_thousand(void)
{
	char command[256], line[256];
	unsigned long calls = 0;
	FILE *summary;
	cpu_set_t here;

	/* Waking a tracer on another CPU is slow under emulation. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	CHECK(!sched_setaffinity(0, sizeof(here), &here));

	snprintf(command, sizeof(command),
		 "strace -f -c -U calls /proc/%d/exe small_allocations 2>&1 >/dev/null", getpid());
	summary = MUST(popen(command, "r"));
	while (fgets(line, sizeof(line), summary)) {
		if (strstr(line, " total"))
			calls = strtoul(line, NULL, 10);
	}
	CHECK(!pclose(summary));
	note("%lu system calls for %d allocations", calls, ALLOCATIONS);
	CHECK_OP(calls, >, 0);
	CHECK_OP(calls, <, ALLOCATIONS / 1000);
}

static uint64_t work_done(const char *counter)
{
	uint64_t sum = 0;

	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		sum += sysfs_read("collectors/%ld/%s", cpu, counter);
	return sum;
}

static void young_cycles_leave_old_data_alone(void)
{
	shmgc_heap *heap = new_heap(64 * MIB);
	struct list old = list_new(heap), young;
	uint64_t marked, flushed, cycles;

	list_grow(&old, 100000, 100);
	CHECK(!shmgc_collect(heap));
	young = list_new(heap);
	make_garbage(heap, 16 * KIB, 256);
	list_grow(&young, 100, 100);

	marked = work_done("marked_objects");
	flushed = work_done("flushed_bytes");
	cycles = stats_of(heap).young_cycles;
	CHECK(!shmgc_collect_with(heap, SHMGC_COLLECT_YOUNG, NULL));
	CHECK_EQ(stats_of(heap).young_cycles, cycles + 1);
	CHECK_EQ(work_done("marked_objects") - marked, 100);
	CHECK_OP(work_done("flushed_bytes") - flushed, <=, 100 * CELL_BYTES + 2 * KIB);
}

static const struct test_case cases[] = {
	TEST(sysfs_agrees_with_the_statistics),	   TEST(histograms_hold_every_pause),
	TEST(pauses_include_the_wait_for_threads), TEST(small_allocations),
	TEST(under_one_system_call_in_a_thousand), TEST(young_cycles_leave_old_data_alone),
};

TEST_MAIN(cases)
