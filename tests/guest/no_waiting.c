// SPDX-License-Identifier: MIT
/*
 * Calls that do not wait for a pause.
 *
 * The pause is a verified cycle over a long list. The collectors' counts of messages show that it
 * began before the call and had not ended after it. If it was too short to tell, the list is made
 * longer. A call that waits for the pause never passes, however long that is.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/parcel.h"
#include "lib/system.h"

#define NODES_MIN (64 * KIB)
#define NODES_MAX (8 * MIB)

/* Shared between the test and the child that makes the call. */
struct stage {
	size_t nodes;
	atomic_bool ready, go, done;
	uint64_t finishes; /* before the pause */
};

static struct stage *stage;
static shmgc_heap *heap;

static bool add_nodes(shmgc_thread *t, void *root)
{
	for (int i = 0; i < 1024; i++) {
		shmgc_value next = shmgc_root_get(t, root) ?: shmgc_int(t, 0);
		shmgc_value node = shmgc_list(t, &next, 1);

		if (!node || shmgc_root_publish(t, root, node))
			return false;
	}
	return true;
}

static void add_to_list(size_t nodes)
{
	shmgc_root *root = MUST(shmgc_root_open(heap, "list", SHMGC_CREATE));

	for (size_t i = 0; i < nodes; i += 1024)
		CHECK(in_section(heap, add_nodes, root));
}

static void run_cycles(void *arg __attribute__((unused)))
{
	for (;;)
		CHECK(!shmgc_collect_with(heap, SHMGC_COLLECT_VERIFY, NULL));
}

/* Each worker of a cycle is sent one start and one finish. */
static void await_pause(void)
{
	uint64_t starts;

	do {
		sleep_ms(1);
		starts = sysfs_read("messages/start");
		stage->finishes = sysfs_read("messages/finish");
	} while (starts <= stage->finishes);
}

static bool still_paused(void)
{
	return sysfs_read("messages/finish") == stage->finishes;
}

static void await_go(void)
{
	stage->ready = true;
	WAIT_UNTIL(stage->go);
}

static _Noreturn void report_done(void)
{
	stage->done = true;
	for (;;)
		pause();
}

/*
 * Has a child run @act during a pause. If @kill, the end of the child is part of what is timed.
 * If @drops_all, the very next cycle must reclaim all that the child held.
 */
static void during_a_pause(void (*act)(void *arg), bool kill, bool drops_all)
{
	bool in_time = false;

	stage = shared_memory(sizeof(*stage));
	heap = new_heap(GIB);
	for (size_t nodes = NODES_MIN; !in_time; nodes *= 2) {
		pid_t cycler, child;
		uint64_t live;

		CHECK_OP(nodes, <=, NODES_MAX);
		add_to_list(nodes - stage->nodes);
		*stage = (struct stage){ .nodes = nodes };
		live = live_bytes(heap);

		child = spawn(act, NULL);
		WAIT_UNTIL(stage->ready);
		cycler = spawn(run_cycles, NULL);
		await_pause();
		stage->go = true;
		WAIT_UNTIL(stage->done);
		if (kill)
			kill_and_join(child);
		in_time = still_paused();

		if (drops_all) {
			CHECK_EQ(live_bytes(heap), live);
			CHECK_EQ(stats_of(heap).pins, 0);
		}
		kill_and_join(cycler);
		if (!kill)
			kill_and_join(child);
	}
	note("the list had %zu nodes", stage->nodes);
	shmgc_close(heap);
	await_no_heaps();
}

static void *try_to_enter(void *arg __attribute__((unused)))
{
	shmgc_thread *t = shmgc_try_enter(heap);

	if (t) {
		CHECK(!still_paused());
		shmgc_leave(t);
	} else {
		CHECK_EQ(errno, EAGAIN);
	}
	return NULL;
}

/* The second thread shows that the first has not left anything to wait for. */
static void start_threads(void *arg __attribute__((unused)))
{
	pthread_t thread;

	await_go();
	for (int i = 0; i < 2; i++) {
		CHECK(!pthread_create(&thread, NULL, try_to_enter, NULL));
		CHECK(!pthread_join(thread, NULL));
	}
	report_done();
}

static void a_new_thread_tries_to_enter_and_exits(void)
{
	during_a_pause(start_threads, false, false);
}

static atomic_int blocked_tid;

/* Waits for the pause with the client locked in the kernel. */
static void *give_up_writing(void *arg __attribute__((unused)))
{
	blocked_tid = gettid();
	CHECK(!shmgc_make_read_only(heap));
	return NULL;
}

/* Waits for the pause with the library's list of heaps locked. */
static void *fork_a_child(void *arg __attribute__((unused)))
{
	blocked_tid = gettid();
	if (!fork())
		_exit(0);
	return NULL;
}

static bool is_in_ioctl(pid_t tid)
{
	char path[40];
	long number = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	file = fopen(path, "re");
	if (file) {
		(void)!fscanf(file, "%ld", &number);
		fclose(file);
	}
	return number == SYS_ioctl;
}

/* The thread knows another heap, so its first entry also looks through the list of heaps. */
static void enter_beside(void *(*blocker)(void *arg))
{
	shmgc_heap *other = new_heap(MIB);
	pthread_t thread;

	shmgc_leave(MUST(shmgc_enter(other)));
	await_go();
	CHECK(!pthread_create(&thread, NULL, blocker, NULL));
	WAIT_UNTIL(is_in_ioctl(blocked_tid) || !still_paused());
	try_to_enter(NULL);
	report_done();
}

static void enter_beside_restriction(void *arg __attribute__((unused)))
{
	enter_beside(give_up_writing);
}

static void enter_beside_fork(void *arg __attribute__((unused)))
{
	enter_beside(fork_a_child);
}

static void trying_does_not_wait_for_a_thread_that_does(void)
{
	during_a_pause(enter_beside_restriction, false, false);
	during_a_pause(enter_beside_fork, false, false);
}

static void close_the_heap(void *arg __attribute__((unused)))
{
	new_parcel(heap, 64 * KIB, 1);
	await_go();
	shmgc_close(heap);
	report_done();
}

static void closing(void)
{
	during_a_pause(close_the_heap, false, true);
}

/* The root and the channel have no names, so they go with their descriptors. */
static void hold_some_of_everything(void *arg __attribute__((unused)))
{
	shmgc_root *root = MUST(shmgc_root_open(heap, "root", SHMGC_CREATE));
	shmgc_channel *channel = MUST(shmgc_channel_open(heap, "channel", SHMGC_CREATE, 4));
	shmgc_pin *pin = MUST(shmgc_pin_new(heap, 64 * KIB, 8));
	shmgc_handle message = new_parcel(heap, 64 * KIB, 1);
	shmgc_thread *t = MUST(shmgc_enter(heap));

	CHECK(!shmgc_root_set(t, root, shmgc_pin_object(pin)));
	shmgc_leave(t);
	CHECK(shmgc_watch_open(root));
	CHECK(!shmgc_send(channel, message, 0, SHMGC_FOREVER, 0));
	CHECK(!shmgc_root_unlink(heap, "root") && !shmgc_channel_unlink(heap, "channel"));
	await_go();
	report_done();
}

static void being_killed(void)
{
	during_a_pause(hold_some_of_everything, true, true);
}

static void collect_alone(void *arg)
{
	heap = new_heap(GIB);
	add_to_list(stage->nodes);
	stage->ready = true;
	run_cycles(arg);
}

static void being_killed_as_the_last_user(void)
{
	bool in_time = false;

	stage = shared_memory(sizeof(*stage));
	for (size_t nodes = NODES_MIN; !in_time; nodes *= 2) {
		pid_t child;

		CHECK_OP(nodes, <=, NODES_MAX);
		*stage = (struct stage){ .nodes = nodes };
		child = spawn(collect_alone, NULL);
		WAIT_UNTIL(stage->ready);
		await_pause();
		kill_and_join(child);
		in_time = still_paused();
		await_no_heaps();
	}
}

static const struct test_case cases[] = {
	TEST(a_new_thread_tries_to_enter_and_exits),
	TEST(trying_does_not_wait_for_a_thread_that_does),
	TEST(closing),
	TEST(being_killed),
	TEST(being_killed_as_the_last_user),
};

TEST_MAIN_REPEATED(cases, 20)
