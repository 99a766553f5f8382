// SPDX-License-Identifier: MIT
/* Watches. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/system.h"

static shmgc_heap *heap;
static shmgc_root *root;

static void set_up(void)
{
	heap = new_heap(MIB);
	root = MUST(shmgc_root_open(heap, "table", SHMGC_CREATE));
}

static void publish(void *ref)
{
	SHMGC_SCOPE(t, heap);

	CHECK(t && !shmgc_root_set(t, root, ref));
}

static void *published(void)
{
	SHMGC_SCOPE(t, heap);

	return shmgc_root_get(MUST(t), root);
}

static void await_change(void *watching)
{
	shmgc_watch *watch;
	uint64_t version;

	CHECK(!shmgc_make_read_only(heap));
	watch = MUST(shmgc_watch_open(root));
	CHECK_ERRNO(shmgc_watch_wait(watch, 0, 0, NULL), ETIMEDOUT);
	*(volatile bool *)watching = true;
	CHECK(!shmgc_watch_wait(watch, SHMGC_FOREVER, 0, &version));
	CHECK(version == 2 && published() == SHMGC_TRUE);
	CHECK_ERRNO(shmgc_watch_read(watch, NULL), ETIMEDOUT);
}

static void wake_every_reader(void)
{
	pid_t readers[3];

	set_up();
	publish(SHMGC_FALSE);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		volatile bool *watching = shared_memory(sizeof(*watching));

		readers[i] = spawn(await_change, (void *)watching);
		/* On shmgcd, earlier calls wait in ppoll() too. */
		WAIT_UNTIL(*watching);
		await_syscall(readers[i], SYS_ppoll);
	}
	publish(SHMGC_TRUE);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		join(readers[i]);
}

static void publish_traced(void *ref)
{
	SHMGC_SCOPE(t, heap);

	CHECK(t && !ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	kill(getpid(), SIGSTOP);
	shmgc_root_set(t, root, ref);
	pause();
}

static void await_trap(pid_t pid)
{
	int status;

	CHECK(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
}

static void step(pid_t pid)
{
	CHECK(!ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL));
	await_trap(pid);
}

/*
 * Kills a publisher at each instruction from its store to its wake-up, or at
 * a few in the short form. Only a wake-up makes epoll look at a descriptor again.
 */
static void survive_the_publisher(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);
	unsigned int steps = 0;
	shmgc_watch *watch;
	bool woken;

	set_up();
	watch = MUST(shmgc_watch_open(root));
	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, shmgc_watch_fd(watch), &event));
	publish(NULL); /* binds the symbols, which would take many steps */
	do {
		void *ref = (void *)(2UL * steps + 1);
		pid_t publisher = spawn(publish_traced, ref);

		CHECK(!shmgc_watch_read(watch, NULL));
		await_trap(publisher);
		CHECK_EQ(epoll_wait(epoll, &event, 1, 0), 0);
		while (published() != ref)
			step(publisher);
		for (unsigned int i = 0; i < steps && !epoll_wait(epoll, &event, 1, 0); i++)
			step(publisher);
		woken = epoll_wait(epoll, &event, 1, 0);
		CHECK(steps || !woken);
		kill_and_join(publisher);
		CHECK_EQ(epoll_wait(epoll, &event, 1, 10000), 1);
		steps += scaled(30, 1);
	} while (!woken);
}

static const struct test_case cases[] = { TEST(wake_every_reader), TEST(survive_the_publisher) };

TEST_MAIN(cases)
