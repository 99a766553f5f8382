// SPDX-License-Identifier: MIT
/* Runs cases, each in its own processes, and prints TAP. */
#include <fnmatch.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

static glob_t parameters;
static char **first_values;

static void save_parameters(void)
{
	glob("/sys/module/shmgc/parameters/*", 0, NULL, &parameters);
	first_values = MUST(calloc(parameters.gl_pathc + 1, sizeof(*first_values)));
	for (size_t i = 0; i < parameters.gl_pathc; i++)
		first_values[i] = read_text("%s", parameters.gl_pathv[i]);
}

static void restore_parameters(void)
{
	for (size_t i = 0; i < parameters.gl_pathc; i++) {
		char *value = read_text("%s", parameters.gl_pathv[i]);

		if (strcmp(value, first_values[i]))
			write_text(parameters.gl_pathv[i], first_values[i]);
		free(value);
	}
}

static void case_process(void *arg)
{
	const struct test_case *test = arg;

	CHECK(!setpgid(0, 0));
	test->run();
}

static bool run_case(const struct test_case *test)
{
	unsigned int seconds = test->seconds * scaled(1, 20);
	pid_t pid = spawn(case_process, (void *)test);
	struct pollfd ended = { .fd = pidfd_open(pid, 0), .events = POLLIN };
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

		if (!is_chosen(test->name, argv + 1))
			continue;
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
