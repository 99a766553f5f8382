// SPDX-License-Identifier: MIT
/* What tracepoints show: the phases of a cycle, and that an idle module does not run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/list.h"

#define TRACING "/sys/kernel/tracing/instances/shmgc-test"

static void start_tracing(void)
{
	rmdir(TRACING);
	CHECK(!mkdir(TRACING, 0700));
}

static char *end_tracing(void)
{
	char *trace = read_text(TRACING "/trace");

	CHECK(!rmdir(TRACING));
	return trace;
}

static void tracepoints_follow_the_phases(void)
{
	static const char *const phases[] = {
		"stop", "mark", "plan", "compact", "flush", "finish"
	};
	shmgc_heap *heap = used_heap();
	struct shmgc_heap_stats stats;
	char line[128], *trace;

	start_tracing();
	write_text(TRACING "/events/shmgc/enable", "1");
	CHECK(!shmgc_collect(heap));
	trace = end_tracing();
	stats = stats_of(heap);

	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		snprintf(line, sizeof(line), "shmgc_phase: heap=%lu cycle=%llu phase=%s\n",
			 shmgc_heap_id(heap), stats.cycles, phases[i]);
		trace = strstr(trace, line);
		if (!trace)
			FAIL("the phase %s is missing or out of order", phases[i]);
	}
	snprintf(line, sizeof(line), "shmgc_pause: heap=%lu kind=full ns=%llu\n",
		 shmgc_heap_id(heap), stats.pause_last_ns);
	CHECK(strstr(trace, line));
}

static void tracepoints_follow_a_trace(void)
{
	static const char *const states[] = { "marking", "sweeping", "evacuating", "idle" };
	shmgc_heap *heap = used_heap();
	char line[128], *trace;

	start_tracing();
	write_text(TRACING "/events/shmgc/shmgc_trace/enable", "1");
	set_parameter("trace_always", 1);
	CHECK(!shmgc_collect(heap));
	trace = end_tracing();

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		snprintf(line, sizeof(line), "shmgc_trace: heap=%lu state=%s\n",
			 shmgc_heap_id(heap), states[i]);
		trace = strstr(trace, line);
		if (!trace)
			FAIL("the state %s is missing or out of order", states[i]);
	}
}

/* Whether a collector is woken, or a work item of the module runs, in @ms. */
static bool module_stirs(unsigned int ms, shmgc_heap *collected)
{
	char *trace;
	bool stirs;

	start_tracing();
	write_text(TRACING "/events/sched/sched_wakeup/enable", "1");
	write_text(TRACING "/events/workqueue/workqueue_execute_start/enable", "1");
	if (collected)
		CHECK(!shmgc_collect(collected));
	sleep_ms(ms);
	trace = end_tracing();
	stirs = strstr(trace, "comm=shmgc") || strstr(trace, "[shmgc]");
	free(trace);
	return stirs;
}

/* A heap's work item runs each second while it has work, so a longer silence is final. */
static void an_idle_module_does_not_run(void)
{
	shmgc_heap *heap = used_heap();

	CHECK(module_stirs(0, heap));
	while (module_stirs(1500, NULL))
		;
}

static const struct test_case cases[] = {
	TEST(tracepoints_follow_the_phases),
	TEST(tracepoints_follow_a_trace),
	TEST_WITHIN(an_idle_module_does_not_run, 30),
};

TEST_MAIN(cases)
