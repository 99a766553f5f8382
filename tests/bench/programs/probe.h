/* SPDX-License-Identifier: MIT */
/* Stalls as they are seen from outside the collector. The Java programs measure the same. */
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define PROBE_PERIOD_NS 1000000

/* The clock is read once in this many steps of the writer. */
#define PROBE_STEPS 64

struct probe {
	pthread_t thread;
	pid_t child;
	void (*visit)(void);
	atomic_bool stop;
	double stall_ns;
	double step_at;
	double slowest_step_ns;
};

/* Wakes each millisecond and visits the heap. The stall is how much longer that takes. */
static inline void *probe_run(void *arg)
{
	struct probe *probe = arg;

	probe->visit();
	for (double before = now_ns(), after; !probe->stop; before = after) {
		nanosleep(&(struct timespec){ .tv_nsec = PROBE_PERIOD_NS }, NULL);
		probe->visit();
		after = now_ns();
		if (after - before - PROBE_PERIOD_NS > probe->stall_ns)
			probe->stall_ns = after - before - PROBE_PERIOD_NS;
	}
	return NULL;
}

/* It is a thread or, if PROBE_PROCESS is set, a child of fork(). */
static inline struct probe *probe_start(void (*visit)(void))
{
	struct probe *probe = mmap(NULL, sizeof(*probe), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	if (probe == MAP_FAILED)
		die("cannot map the probe's figures");
	probe->visit = visit;
	if (getenv("PROBE_PROCESS")) {
		child = fork();
		if (!child) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			_exit(!!probe_run(probe));
		}
		if (child < 0)
			die("cannot fork the probe");
		probe->child = child;
	} else if (pthread_create(&probe->thread, NULL, probe_run, probe)) {
		die("cannot start the probe");
	}
	probe->step_at = now_ns();
	return probe;
}

/* The writer has done its step number @step. */
static inline void probe_step(struct probe *probe, long step)
{
	double now;

	if (step % PROBE_STEPS)
		return;
	now = now_ns();
	if (now - probe->step_at > probe->slowest_step_ns)
		probe->slowest_step_ns = now - probe->step_at;
	probe->step_at = now;
}

static inline void probe_report(struct probe *probe)
{
	int status = 0;

	probe->stop = true;
	if (probe->child ? waitpid(probe->child, &status, 0) < 0 || status :
			   pthread_join(probe->thread, NULL))
		die("the probe has failed");
	figure("stall_ms", probe->stall_ns / 1e6);
	figure("slowest_step_ms", probe->slowest_step_ns / 1e6);
}

#endif /* BENCH_PROBE_H */
