/* SPDX-License-Identifier: MIT */
/* Processes that work on one table together, on the CPUs in turn, until told to stop. */
#ifndef BENCH_TEAM_H
#define BENCH_TEAM_H

#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tree.h"

#define TEAM_MAX 64
#define STEPS 64 /* between two looks at the flag */

struct team {
	atomic_bool stop;
	struct {
		_Alignas(128) atomic_long steps;
	} members[TEAM_MAX];
};

static struct team *team;

static inline void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		die("cannot map shared memory");
	return memory;
}

static inline long team_steps(void)
{
	long steps = 0;

	for (int i = 0; i < TEAM_MAX; i++)
		steps += team->members[i].steps;
	return steps;
}

/* In so short a run the scheduler may otherwise leave all the members on their parent's CPU. */
static inline void take_cpu(long member)
{
	cpu_set_t allowed, own;
	int cpu = -1;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		die("cannot read the affinity");
	for (long left = member % CPU_COUNT(&allowed); left >= 0;) {
		cpu++;
		left -= !!CPU_ISSET(cpu, &allowed);
	}
	CPU_ZERO(&own);
	CPU_SET(cpu, &own);
	if (sched_setaffinity(0, sizeof(own), &own))
		die("cannot set the affinity");
}

/* Returns once every member has taken some steps. */
static inline void team_start(long count, void (*step)(uint64_t *random))
{
	if (count > TEAM_MAX)
		die("too many processes");
	team = shared_memory(sizeof(*team));
	fflush(stdout);
	for (long i = 0; i < count; i++) {
		uint64_t random = (i + 1) * 0x9e3779b97f4a7c15;
		pid_t pid = fork();

		if (pid < 0)
			die("cannot fork");
		if (pid)
			continue;
		take_cpu(i);
		for (; !team->stop; team->members[i].steps += STEPS)
			for (int n = 0; n < STEPS; n++)
				step(&random);
		_exit(0);
	}
	for (long i = 0; i < count; i++)
		while (!team->members[i].steps)
			usleep(1000);
}

/* The team's steps in a second, measured over @ms after a fifth as long to settle. */
static inline double team_rate(long ms)
{
	double start;
	long before;

	usleep(ms * 200);
	start = now_ns();
	before = team_steps();
	usleep(ms * 1000);
	return (team_steps() - before) * 1e9 / (now_ns() - start);
}

static inline void team_stop(void)
{
	int status;

	team->stop = true;
	while (wait(&status) > 0)
		if (status)
			die("a process has failed");
}

/* Runs @call, which has the section @t, again for as long as it fails with EAGAIN. */
#define IN_SECTION(call)                    \
	for (bool done_ = false; !done_;) { \
		section t = enter();        \
		done_ = (call) >= 0;        \
		if (!done_)                 \
			require_retry();    \
		leave(t);                   \
	}

#endif /* BENCH_TEAM_H */
