// SPDX-License-Identifier: MIT
/* Runs cases, each in its own processes, and prints TAP. */
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

static void case_process(void *arg)
{
	const struct test_case *test = arg;

	CHECK(!setpgid(0, 0));
	test->run();
}

static void unlink_all(void *unused __attribute__((unused)))
{
	struct shmgc_heap_info info;
	uint64_t cursor = 0;

	while (shmgc_heap_next(&cursor, 0, &info) > 0)
		CHECK(!shmgc_unlink_id(info.id));
}

static bool run_case(const struct test_case *test)
{
	unsigned int seconds = test->seconds * scaled(1, 20);
	pid_t pid = spawn(case_process, (void *)test);
	struct pollfd ended = { .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
	int status;

	CHECK(ended.fd >= 0);
	if (poll(&ended, 1, seconds * 1000) != 1)
		note("still running after %u s", seconds);
	close(ended.fd);

	kill(-pid, SIGKILL);
	CHECK_EQ(waitpid(pid, &status, 0), pid);
	while (waitpid(-pid, NULL, 0) > 0)
		;
	if (WIFSIGNALED(status))
		note("died of signal %d, with seed %llu", WTERMSIG(status),
		     (unsigned long long)test_seed());
	restore_parameters();
	if (on_daemon())
		join(spawn(unlink_all, NULL));
	return !status;
}

static bool is_chosen(const char *name, char **patterns)
{
	if (!*patterns)
		return true;
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}

void test_main(const struct test_case *cases, size_t count, size_t rounds, int argc, char **argv)
{
	unsigned int ran = 0, failed = 0;

	/* Orphans come here, so that none outlasts its case. */
	CHECK(argc > 0 && !prctl(PR_SET_CHILD_SUBREAPER, 1));
	save_parameters();

	for (size_t i = 0; i < rounds * count; i++) {
		const struct test_case *test = &cases[i % count];
		uint64_t start = now_ns();
		bool passed;

		if (!is_chosen(test->name, argv + 1) || (test->only_on_daemon && !on_daemon()))
			continue;
		if (test->needs && on_daemon()) {
			note("%s is for the module, since it needs %s", test->name, test->needs);
			continue;
		}
		passed = run_case(test);
		failed += !passed;
		dprintf(STDOUT_FILENO, "%s %u %s # %.1f s\n", passed ? "ok" : "not ok", ++ran,
			test->name, (now_ns() - start) / 1e9);
	}
	if (!ran)
		FAIL("no case has such a name");
	dprintf(STDOUT_FILENO, "1..%u\n", ran);
	exit(!!failed);
}
