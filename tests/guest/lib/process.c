// SPDX-License-Identifier: MIT
/* Worker processes. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

#define CORE_DUMPED 0x80 /* in a wait status */

pid_t spawn(void (*work)(void *arg), void *arg)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (!pid) {
		work(arg);
		_exit(0);
	}
	return pid;
}

static void stop_in_section(void *heap)
{
	CHECK(shmgc_enter(heap) && !raise(SIGSTOP));
}

pid_t spawn_stopped_in_section(shmgc_heap *heap)
{
	pid_t pid = spawn(stop_in_section, heap);
	int status;

	CHECK_EQ(waitpid(pid, &status, WUNTRACED), pid);
	CHECK(WIFSTOPPED(status));
	return pid;
}

static void run_in_section(void *heap)
{
	stop_in_section(heap);
	for (;;)
		sleep_ms(1);
}

pid_t spawn_running_in_section(shmgc_heap *heap)
{
	pid_t pid = spawn(run_in_section, heap);

	CHECK_EQ(waitpid(pid, NULL, WUNTRACED), pid);
	CHECK(!kill(pid, SIGCONT));
	return pid;
}

/* A wait status is 0 after a clean exit, and the signal's number after a death. */
void join_killed(pid_t pid, int signal)
{
	int status;

	CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), pid);
	if ((status & ~CORE_DUMPED) == signal)
		return;
	if (WIFSIGNALED(status))
		FAIL("process %d died of signal %d", pid, WTERMSIG(status));
	FAIL("process %d exited with %d", pid, WEXITSTATUS(status));
}

void join(pid_t pid)
{
	join_killed(pid, 0);
}

void kill_and_join(pid_t pid)
{
	CHECK(!kill(pid, SIGKILL));
	join_killed(pid, SIGKILL);
}

void stop_child(pid_t pid)
{
	CHECK(!kill(pid, SIGSTOP) && waitpid(pid, NULL, WUNTRACED) == pid);
}

void restoring(const char *path, void (*work)(void *arg))
{
	char *before = read_text("%s", path);
	pid_t pid = spawn(work, NULL);
	siginfo_t ended;

	CHECK(!waitid(P_PID, pid, &ended, WEXITED | WNOWAIT));
	write_text(path, before);
	free(before);
	join(pid);
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}
