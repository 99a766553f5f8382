// SPDX-License-Identifier: MIT
/* A thread that is stopped inside a section stops nobody, and resumes unharmed. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/system.h"

#define HEAP_SIZE (repeats(1, 8) * MIB)
#define FLOOD (20 * HEAP_SIZE)
#define MESSAGE "awake"

enum method {
	BY_SIGNAL,
	BY_PTRACE,
	BY_FREEZER,
	BY_READ
};

struct sleeper {
	struct loops loops;
	enum method method;
	unsigned int place; /* where it publishes its loop */
	int pipe[2];
	pid_t pid;
	atomic_int tid; /* set once it is inside */
	atomic_bool resumed;
	uint64_t seed;
};

static void wait_inside(struct sleeper *sleeper, char *buffer)
{
	sleeper->tid = gettid();
	if (sleeper->method == BY_READ) {
		CHECK_EQ(read(sleeper->pipe[0], buffer, sizeof(MESSAGE)), sizeof(MESSAGE));
		CHECK(!strcmp(buffer, MESSAGE));
	}
	while (!sleeper->resumed)
		;
}

/* Only its stack refers to its own loop, and before long to the table's old ones. */
static bool sleep_in_section(shmgc_thread *t, void *arg)
{
	struct sleeper *sleeper = arg;
	struct loops *loops = &sleeper->loops;
	struct loop **table = loops_table(loops, t), *old[LOOPS_PLACES];
	struct loop *own = loop_make(loops, t, sleeper->place), *late;
	char *buffer = own ? shmgc_new_array(t, loops->bytes, sizeof(MESSAGE)) : NULL;
	uint64_t seeds[LOOPS_PLACES];

	if (!buffer)
		return false;
	sleeper->seed = own->seed;
	for (int i = 0; i < LOOPS_PLACES; i++) {
		old[i] = shmgc_load(&table[i]);
		seeds[i] = old[i]->seed;
	}

	wait_inside(sleeper, buffer);

	CHECK_EQ(loop_check(loops, own), sleeper->seed);
	for (int i = 0; i < LOOPS_PLACES; i++) {
		CHECK_EQ(loop_check(loops, old[i]), seeds[i]);
		loop_check(loops, shmgc_load(&table[i]));
	}
	/* What was frozen gets to point to what came meanwhile, and to what comes now. */
	late = MUST(loop_make(loops, t, 1));
	shmgc_store(t, &own->extra, shmgc_load(&table[sleeper->place]));
	shmgc_store(t, &own->next->extra, old[0]);
	shmgc_store(t, &own->next->next->extra, late);
	shmgc_store(t, &table[sleeper->place], own);
	return true;
}

static void run_sleeper(void *arg)
{
	struct sleeper *sleeper = arg;

	CHECK(in_section(sleeper->loops.heap, sleep_in_section, sleeper));
}

static void *sleeper_thread(void *sleeper)
{
	run_sleeper(sleeper);
	return NULL;
}

static struct sleeper *new_sleeper(struct loops *loops, enum method method)
{
	struct sleeper *sleeper = shared_memory(sizeof(*sleeper));

	sleeper->loops = *loops;
	sleeper->loops.rng = rng_stream(rng_next(&loops->rng));
	sleeper->method = method;
	sleeper->place = 1 + method;
	CHECK(!pipe(sleeper->pipe));
	return sleeper;
}

static void await_stop(pid_t pid)
{
	int status;

	CHECK(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
}

static void stop(struct sleeper *sleeper)
{
	WAIT_UNTIL(sleeper->tid);
	switch (sleeper->method) {
	case BY_SIGNAL:
		CHECK(!kill(sleeper->pid, SIGSTOP));
		await_stop(sleeper->pid);
		break;
	case BY_PTRACE:
		CHECK(!ptrace(PTRACE_SEIZE, sleeper->pid, 0, 0));
		CHECK(!ptrace(PTRACE_INTERRUPT, sleeper->pid, 0, 0));
		await_stop(sleeper->pid);
		break;
	case BY_FREEZER:
		cgroup_join("frozen", sleeper->pid);
		cgroup_write("frozen", "cgroup.freeze", "1");
		WAIT_UNTIL(cgroup_read("frozen", "cgroup.events", "frozen "));
		break;
	case BY_READ:
		await_syscall(sleeper->tid, SYS_read);
	}
}

static struct sleeper *start_and_stop(struct loops *loops, enum method method)
{
	struct sleeper *sleeper = new_sleeper(loops, method);

	sleeper->pid = spawn(run_sleeper, sleeper);
	stop(sleeper);
	return sleeper;
}

static void resume(struct sleeper *sleeper)
{
	sleeper->resumed = true;
	switch (sleeper->method) {
	case BY_SIGNAL:
		CHECK(!kill(sleeper->pid, SIGCONT));
		break;
	case BY_PTRACE:
		CHECK(!ptrace(PTRACE_DETACH, sleeper->pid, 0, 0));
		break;
	case BY_FREEZER:
		cgroup_write("frozen", "cgroup.freeze", "0");
		cgroup_remove("frozen");
		break;
	case BY_READ:
		CHECK_EQ(write(sleeper->pipe[1], MESSAGE, sizeof(MESSAGE)), sizeof(MESSAGE));
	}
	if (sleeper->pid)
		join(sleeper->pid);
}

/* Two processes share the allocation, and neither may fail. */
static void flood(struct loops *loops, uint64_t bytes)
{
	struct shmgc_heap_stats before = stats_of(loops->heap), after;
	struct worker *worker = worker_start(loops);
	uint64_t steps = 0;

	for (; (steps + worker->steps) * LOOPS_STEP_BYTES < bytes; steps++)
		CHECK(loops_step(loops));
	worker_finish(worker);

	after = stats_of(loops->heap);
	CHECK_OP(after.allocated_bytes - before.allocated_bytes, >=, bytes);
	CHECK_OP(after.frozen_cycles, >, before.frozen_cycles);
	CHECK_OP(after.young_cycles, >, before.young_cycles);
	CHECK_OP(after.moved_bytes, >, before.moved_bytes);
	CHECK_OP(after.frozen_bytes, >, 0);
	CHECK_EQ(after.evictions, 0);
	/* The allowance of a section that has ended goes before its memory does. */
	WAIT_UNTIL((after = stats_of(loops->heap), after.committed_bytes <= after.limit_bytes));
}

/* Young cycles come first, since a full one would make up for a card that was lost. */
static void check_thaw(struct loops *loops, struct sleeper *sleeper)
{
	uint64_t young = stats_of(loops->heap).young_cycles;
	shmgc_thread *t;

	for (int i = 0; i < 3; i++) {
		collect_verified(loops->heap, SHMGC_COLLECT_YOUNG);
		make_garbage(loops->heap, 64 * KIB, 256);
		loops_check(loops);
	}
	CHECK_OP(stats_of(loops->heap).young_cycles, >, young);

	t = MUST(shmgc_enter(loops->heap));
	CHECK_EQ(loop_check(loops, loops_table(loops, t)[sleeper->place]), sleeper->seed);
	shmgc_leave(t);
}

static struct loops *set_up(uint64_t *live)
{
	struct loops *loops;

	set_parameter("verify", 1);
	set_parameter("bytes_per_collector", 65536);
	loops = loops_open(new_heap(HEAP_SIZE));
	*live = loops_verify(loops);
	loops_churn(loops, 64 * KIB);
	return loops;
}

/* Once the loops that have others hanging from them are replaced, all is as it was. */
static void check_recovery(struct loops *loops, uint64_t live)
{
	struct shmgc_heap_stats stats;

	while (loops_verify(loops) != live)
		loops_churn(loops, MIB / 2);
	stats = stats_of(loops->heap);
	CHECK_EQ(stats.frozen_bytes, 0);
	CHECK_EQ(stats.limit_bytes, HEAP_SIZE);
	CHECK_EQ(stats.straggler.client, 0);
}

/* Once all have stalled, the limit has risen by what they retain and by no more. */
static void check_allowance(shmgc_heap *heap, unsigned int sections)
{
	struct shmgc_heap_stats stats;

	do {
		CHECK(!shmgc_collect(heap));
		stats = stats_of(heap);
		CHECK_OP(stats.limit_bytes, <=, HEAP_SIZE + stats.frozen_bytes);
		CHECK_OP(stats.limit_bytes, <=, (1 + sections) * HEAP_SIZE);
	} while (stats.limit_bytes < HEAP_SIZE + stats.frozen_bytes / 2);
}

static void stop_one(enum method method)
{
	uint64_t live;
	struct loops *loops = set_up(&live);
	struct sleeper *sleeper = start_and_stop(loops, method);

	flood(loops, FLOOD);
	CHECK_EQ(stats_of(loops->heap).straggler.pid, sleeper->pid);
	check_allowance(loops->heap, 1);
	resume(sleeper);
	check_thaw(loops, sleeper);
	check_recovery(loops, live);
}

static void stopped_by_signal(void)
{
	stop_one(BY_SIGNAL);
}

static void stopped_by_ptrace(void)
{
	stop_one(BY_PTRACE);
}

static void stopped_by_freezer(void)
{
	stop_one(BY_FREEZER);
}

/* Each cycle takes the mappings away from its sibling too. */
static void thread_asleep_in_read(void)
{
	uint64_t live;
	struct loops *loops = set_up(&live);
	struct sleeper *sleeper = new_sleeper(loops, BY_READ);
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, sleeper_thread, sleeper));
	stop(sleeper);
	flood(loops, FLOOD);
	CHECK_EQ(stats_of(loops->heap).straggler.tid, sleeper->tid);
	resume(sleeper);
	CHECK(!pthread_join(thread, NULL));
	check_thaw(loops, sleeper);
	check_recovery(loops, live);
}

static void three_stopped_at_different_times(void)
{
	static const int order[] = { 1, 2, 0 };
	struct sleeper *sleepers[3];
	uint64_t live;
	struct loops *loops = set_up(&live);

	for (int i = 0; i < 3; i++) {
		sleepers[i] = start_and_stop(loops, i);
		flood(loops, i < 2 ? FLOOD / 5 : FLOOD);
	}
	check_allowance(loops->heap, 3);
	for (int i = 0; i < 3; i++) {
		resume(sleepers[order[i]]);
		check_thaw(loops, sleepers[order[i]]);
		if (i < 2)
			flood(loops, FLOOD / 5);
	}
	check_recovery(loops, live);
}

static void killed_while_stopped(void)
{
	uint64_t live;
	struct loops *loops = set_up(&live);
	struct sleeper *sleeper = start_and_stop(loops, BY_SIGNAL);

	flood(loops, FLOOD);
	kill_and_join(sleeper->pid);
	WAIT_UNTIL(stats_of(loops->heap).clients == 1);
	CHECK_EQ(stats_of(loops->heap).deaths_in_section, 1);
	collect_verified(loops->heap, SHMGC_COLLECT_YOUNG);
	CHECK_EQ(loops_verify(loops), live);
	check_recovery(loops, live);
}

/* The worker is caught at any instruction, and is let go in the middle of cycles. */
static void stopped_at_random_moments(void)
{
	uint64_t live;
	struct loops *loops = set_up(&live);
	struct worker *worker = worker_start(loops);
	pid_t cycler = cycler_start(loops->heap);

	for (uint64_t i = 0; i < repeats(20, 1000) || !stats_of(loops->heap).frozen_cycles; i++) {
		worker_await_step(worker);
		usleep(rng_below(&loops->rng, 2000));
		CHECK(!kill(worker->pid, SIGSTOP));
		await_stop(worker->pid);
		loops_churn(loops, rng_below(&loops->rng, MIB / 2));
		CHECK(!kill(worker->pid, SIGCONT));
	}
	worker_finish(worker);
	kill_and_join(cycler);
	check_recovery(loops, live);
}

static void stop_in_every_section(void *heap)
{
	for (;;) {
		SHMGC_SCOPE(t, heap);

		CHECK(t && !raise(SIGSTOP));
	}
}

/* As under a breakpoint in a loop. Each stop must not inherit the garbage of those before. */
static void stopped_again_and_again(void)
{
	uint64_t live;
	struct loops *loops = set_up(&live);
	pid_t pid = spawn(stop_in_every_section, loops->heap);

	for (uint64_t i = 0; i < repeats(30, 1000); i++) {
		await_stop(pid);
		loops_churn(loops, rng_below(&loops->rng, HEAP_SIZE));
		CHECK(!kill(pid, SIGCONT));
	}
	kill_and_join(pid);
	check_recovery(loops, live);
}

static const struct test_case cases[] = {
	TEST(stopped_by_signal),
	TEST(stopped_by_ptrace),
	TEST(stopped_by_freezer),
	TEST(thread_asleep_in_read),
	TEST(three_stopped_at_different_times),
	TEST(killed_while_stopped),
	TEST(stopped_at_random_moments),
	TEST(stopped_again_and_again),
};

TEST_MAIN(cases)
