// SPDX-License-Identifier: MIT
/* A process that crashes in a section holds up nobody while it dumps core. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"

#define HEAP_SIZE (2 * MIB)
#define PATTERN "/proc/sys/kernel/core_pattern"
#define BALLAST (64 * MIB)

static void crash_in_section(void *heap)
{
	CHECK(mmap(NULL, BALLAST, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
	CHECK(shmgc_enter(heap));
	abort();
}

static bool is_dumping(pid_t pid)
{
	char *status = read_text("/proc/%d/status", pid);
	bool dumping = strstr(status, "CoreDumping:\t1");

	free(status);
	return dumping;
}

static void work_beside_a_dump(void *arg __attribute__((unused)))
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t live = loops_verify(loops);
	pid_t pid;

	/* Read a byte at a time, the dump outlasts the test, and its writer keeps waking up. */
	write_text(PATTERN, "|/bin/dd bs=1 of=/dev/null");
	pid = spawn(crash_in_section, loops->heap);
	WAIT_UNTIL(is_dumping(pid));
	loops_churn(loops, 3 * HEAP_SIZE);
	CHECK_EQ(loops_verify(loops), live);
	CHECK_EQ(stats_of(loops->heap).straggler.client, 0);
	CHECK_EQ(stats_of(loops->heap).frozen_bytes, 0);
	CHECK(is_dumping(pid));

	CHECK(!kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid);
}

static void others_go_on_during_a_core_dump(void)
{
	restoring(PATTERN, work_beside_a_dump);
}

static const struct test_case cases[] = {
	TEST(others_go_on_during_a_core_dump),
};

TEST_MAIN_REPEATED(cases, 5)
