// SPDX-License-Identifier: MIT
/* Clients across fork and exec, and threads that end without tidying up. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/system.h"

#define HEAP_SIZE (4 * MIB)

static struct loops *loops;
static uint64_t live; /* with nothing but the table */
static shmgc_handle handle;
static uint64_t seed;

struct orphan {
	atomic_int child;
	atomic_bool may_bind;
	atomic_bool bound;
	atomic_bool may_end;
};

static struct orphan *orphan;
static bool binding_is_late;

static void set_up(void)
{
	orphan = shared_memory(sizeof(*orphan));
	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	loops = loops_open(new_heap(HEAP_SIZE));
	live = loops_verify(loops);
}

static void check_all_released(void)
{
	WAIT_UNTIL(stats_of(loops->heap).clients == 1);
	CHECK_EQ(loops_verify(loops), live);
	CHECK_EQ(stats_of(loops->heap).frozen_bytes, 0);
	WAIT_UNTIL(stats_of(loops->heap).threads == 1);
}

/* Runs before the library's handler, in a child whose parent holds a handle. */
static void delay_binding(void)
{
	WAIT_UNTIL(!binding_is_late || !handle || orphan->may_bind);
}

BEFORE_LIBRARIES(register_handler)
{
	CHECK(!pthread_atfork(NULL, NULL, delay_binding));
}

static void use_inherited_handle(void *arg __attribute__((unused)))
{
	CHECK_EQ(loop_check_held(loops, handle), seed);
	orphan->bound = true;
	WAIT_UNTIL(orphan->may_end);
	CHECK_EQ(loop_check_held(loops, handle), seed);
}

static void fork_and_exit(void *arg __attribute__((unused)))
{
	uint64_t other;

	handle = loop_hold(loops, 1, &seed);
	orphan->child = spawn(use_inherited_handle, NULL);
	loop_hold(loops, 0, &other);
}

static void parent_exits_at_once(void)
{
	uint64_t with_handle, other;
	shmgc_handle same_size;

	binding_is_late = true;
	set_up();
	same_size = loop_hold(loops, 1, &other);
	with_handle = loops_verify(loops);
	CHECK(!shmgc_drop(loops->heap, same_size));

	join(spawn(fork_and_exit, NULL));
	WAIT_UNTIL(stats_of(loops->heap).clients == 2);
	loops_churn(loops, HEAP_SIZE);
	CHECK_EQ(loops_verify(loops), with_handle);

	orphan->may_bind = true;
	WAIT_UNTIL(orphan->bound);
	CHECK_EQ(loops_verify(loops), with_handle);
	orphan->may_end = true;
	join(orphan->child);
	check_all_released();
}

static void work_as_alice(void *arg __attribute__((unused)))
{
	become(ALICE);
	CHECK_EQ(loop_check_held(loops, handle), seed);
	loops_churn(loops, 64 * KIB);
	CHECK_EQ(loop_check_held(loops, handle), seed);
	CHECK(!shmgc_drop(loops->heap, handle));
	CHECK_ERRNO(shmgc_evict(loops->heap, shmgc_client_id(loops->heap)), EPERM);
}

static void *hold_and_drop(void *arg)
{
	struct worker *worker = arg;
	uint64_t own;

	for (; !worker->stop; worker->steps++) {
		shmgc_handle held = loop_hold(&worker->loops, 1, &own);

		CHECK(loops_step(&worker->loops));
		CHECK_EQ(loop_check_held(&worker->loops, held), own);
		CHECK(!shmgc_drop(worker->loops.heap, held));
	}
	return NULL;
}

static void fork_among_threads_and_drop_privileges(void)
{
	struct worker *workers[2];
	pthread_t threads[2];

	set_up();
	handle = loop_hold(loops, 1, &seed);
	for (int i = 0; i < 2; i++) {
		workers[i] = worker_new(loops);
		CHECK(!pthread_create(&threads[i], NULL, hold_and_drop, workers[i]));
		worker_await_step(workers[i]);
	}
	for (uint64_t i = 0; i < repeats(10, 1000); i++)
		join(spawn(work_as_alice, NULL));
	for (int i = 0; i < 2; i++) {
		workers[i]->stop = true;
		CHECK(!pthread_join(threads[i], NULL));
	}
	CHECK_EQ(loop_check_held(loops, handle), seed);
	CHECK(!shmgc_drop(loops->heap, handle));
	check_all_released();
}

static void use_inherited_section(void *t)
{
	CHECK(!shmgc_in_section(loops->heap));
	CHECK_ERRNO(!shmgc_new(t, loops->link), ENOTCONN);
	shmgc_leave(t);
	loops_churn(loops, HEAP_SIZE);
}

static void fork_inside_a_section(void)
{
	shmgc_thread *t;
	struct loop *loop;

	set_up();
	t = MUST(shmgc_enter(loops->heap));
	loop = MUST(loop_make(loops, t, 1));
	seed = loop->seed;
	join(spawn(use_inherited_section, t));
	CHECK_EQ(loop_check(loops, loop), seed);
	shmgc_leave(t);
	check_all_released();
}

static void hold_and_enter(void)
{
	uint64_t own;

	loop_hold(loops, 0, &own);
	CHECK(loop_make(loops, MUST(shmgc_enter(loops->heap)), 1));
}

/* The library does not see this child, which so keeps the client's descriptor. */
static void leave_descriptor_behind(void)
{
	pid_t pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	CHECK(pid >= 0);
	while (!pid)
		pause();
	orphan->child = pid;
}

static void exec_in_section(void *arg __attribute__((unused)))
{
	hold_and_enter();
	leave_descriptor_behind();
	execl("/bin/sleep", "sleep", "1000", NULL);
	FAIL("cannot run sleep");
}

static void exec_ends_the_client(void)
{
	pid_t pid;

	set_up();
	pid = spawn(exec_in_section, NULL);
	WAIT_UNTIL(orphan->child);
	check_all_released();
	kill_and_join(pid);
	kill_and_join(orphan->child);
}

static void exit_in_section(void *arg __attribute__((unused)))
{
	hold_and_enter();
	leave_descriptor_behind();
}

static void exit_ends_the_client(void)
{
	set_up();
	join(spawn(exit_in_section, NULL));
	check_all_released();
	CHECK_EQ(stats_of(loops->heap).deaths_in_section, 1);
	kill_and_join(orphan->child);
}

/* Its child shares the address space until it runs the program. */
static void posix_spawn_keeps_the_client(void)
{
	pid_t pid;

	set_up();
	handle = loop_hold(loops, 1, &seed);
	CHECK(!posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, environ));
	join(pid);
	loops_verify(loops);
	CHECK_EQ(loop_check_held(loops, handle), seed);
	CHECK_EQ(stats_of(loops->heap).clients, 1);
}

enum ending {
	RETURN,
	CANCEL,
	VANISH
};

static void *end_in_section(void *ending)
{
	shmgc_thread *t = MUST(shmgc_enter(loops->heap));

	/* Each round's cycle freezes what the one before has left, so the heap can fill up. */
	while (!loop_make(loops, t, 1)) {
		CHECK_EQ(errno, EAGAIN);
		shmgc_leave(t);
		t = MUST(shmgc_enter(loops->heap));
	}
	orphan->bound = true;
	while ((uintptr_t)ending == CANCEL)
		pause();
	if ((uintptr_t)ending == VANISH)
		syscall(SYS_exit, 0);
	return NULL;
}

static void end_threads(enum ending ending)
{
	set_up();
	for (uint64_t i = 0; i < repeats(5, 5000); i++) {
		pthread_t thread;
		void *result;

		orphan->bound = false;
		CHECK(!pthread_create(&thread, NULL, end_in_section, (void *)ending));
		WAIT_UNTIL(orphan->bound);
		collect_verified(loops->heap, SHMGC_COLLECT_YOUNG);
		if (ending == CANCEL)
			CHECK(!pthread_cancel(thread));
#ifndef __GLIBC__
		/* musl cannot join a thread that has gone behind its back. */
		if (ending == VANISH) {
			WAIT_UNTIL(pthread_kill(thread, 0));
			continue;
		}
#endif
		CHECK(!pthread_join(thread, &result));
		CHECK(result == (ending == CANCEL ? PTHREAD_CANCELED : NULL));
	}
	/* A joined thread may not be quite dead yet. */
	WAIT_UNTIL(loops_verify(loops) == live);
	CHECK_EQ(stats_of(loops->heap).frozen_bytes, 0);
}

static void thread_returns_in_a_section(void)
{
	end_threads(RETURN);
	CHECK_EQ(stats_of(loops->heap).threads, 1);
}

static void thread_is_cancelled_in_a_section(void)
{
	end_threads(CANCEL);
	CHECK_EQ(stats_of(loops->heap).threads, 1);
}

static void thread_exits_without_destructors(void)
{
	end_threads(VANISH);
}

static void *call_until_cancelled(void *arg)
{
	struct worker *worker = arg;

	CHECK(!pthread_cancel(pthread_self()));
	shmgc_close(MUST(shmgc_open(NULL, SHMGC_CREATE, NULL)));
	shmgc_root_close(MUST(shmgc_root_open(loops->heap, "other", SHMGC_CREATE)));
	loops_churn(&worker->loops, HEAP_SIZE);
	CHECK(!shmgc_collect(loops->heap));
	worker->steps++;
	pthread_testcancel();
	return NULL;
}

static void calls_are_not_cancellation_points(void)
{
	struct worker *worker;
	pthread_t thread;
	void *result;

	set_up();
	worker = worker_new(loops);
	CHECK(!pthread_create(&thread, NULL, call_until_cancelled, worker));
	CHECK(!pthread_join(thread, &result));
	CHECK(result == PTHREAD_CANCELED && worker->steps);
	check_all_released();
}

static const struct test_case cases[] = {
	TEST(parent_exits_at_once),
	MODULE_TEST(fork_among_threads_and_drop_privileges, "root"),
	MODULE_TEST(fork_inside_a_section, "cycles around a sleeping section"),
	TEST(exec_ends_the_client),
	TEST(exit_ends_the_client),
	TEST(posix_spawn_keeps_the_client),
	TEST(thread_returns_in_a_section),
	MODULE_TEST(thread_is_cancelled_in_a_section, "cycles around a sleeping section"),
	TEST(thread_exits_without_destructors),
	TEST(calls_are_not_cancellation_points),
};

TEST_MAIN(cases)
