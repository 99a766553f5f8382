// SPDX-License-Identifier: MIT
/* Over a thousand signals a second, with a handler that does not restart calls, break none. */
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "lib/loops.h"

#define HEAP_SIZE (2 * MIB)

static volatile sig_atomic_t received;

static void count(int signal __attribute__((unused)))
{
	received++;
}

static void start_signals(void)
{
	struct itimerval often = { { .tv_usec = 600 }, { .tv_usec = 600 } };

	CHECK(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count }, NULL));
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
}

static void work_in_child(void *loops)
{
	start_signals();
	loops_churn(loops, 256 * KIB);
}

static void pass_around(shmgc_heap *heap)
{
	static const char text[] = "{\"a key\":[1,\"a string of some length\"]}";
	shmgc_channel *channel = MUST(shmgc_channel_open(heap, "channel", SHMGC_CREATE, 1));
	shmgc_handle handle = MUST(shmgc_json_parse(heap, text, sizeof(text) - 1, NULL));
	shmgc_handle map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	struct shmgc_ticket ticket;
	char copy[sizeof(text)];
	shmgc_thread *t;

	CHECK(!shmgc_send(channel, handle, 0, SHMGC_FOREVER, 0));
	CHECK_ERRNO(shmgc_send(channel, handle, 0, shmgc_deadline_after(5000000), 0), ETIMEDOUT);
	CHECK(!shmgc_receive(channel, 0, SHMGC_FOREVER, 0, &handle, NULL));
	t = MUST(shmgc_enter(heap));
	CHECK(!shmgc_ticket_issue(t, shmgc_handle_get(t, handle), 0, 0, &ticket));
	shmgc_leave(t);
	CHECK_ERRNO(shmgc_receive(channel, 0, shmgc_deadline_after(5000000), 0, &handle, NULL),
		    ETIMEDOUT);
	shmgc_channel_close(channel);
	shmgc_close(MUST(shmgc_ticket_redeem(&ticket, 0, &handle)));
	shmgc_pin_close(MUST(shmgc_pin_new(heap, 4096, 4096)));

	CHECK(!shmgc_map_write(heap, map, shmgc_key_int(1),
			       MUST(shmgc_json_format(heap, handle, 0)), sizeof(text)));
	CHECK_EQ(shmgc_map_read(heap, map, shmgc_key_int(1), copy, sizeof(copy)), sizeof(text));
	CHECK(!strcmp(copy, text) && !shmgc_root_unlink(heap, "map"));
}

static void make_every_kind_of_call(int fd)
{
	struct loops *loops = loops_open(MUST(shmgc_open_fd(fd, 0)));
	shmgc_watch *watch = MUST(shmgc_watch_open(loops->root));
	uint64_t seed, cycles, cursor = 0;
	shmgc_handle handle = loop_hold(loops, 0, &seed);
	struct shmgc_client_info client;

	loops_churn(loops, HEAP_SIZE);
	CHECK(!shmgc_reserve(loops->heap, HEAP_SIZE / 4));
	cycles = stats_of(loops->heap).full_cycles;
	loops_verify(loops);
	CHECK_OP(stats_of(loops->heap).full_cycles, >, cycles);
	CHECK_EQ(loop_check_held(loops, handle), seed);
	CHECK_EQ(shmgc_client_next(loops->heap, &cursor, &client), 1);
	CHECK_ERRNO(shmgc_watch_wait(watch, shmgc_deadline_after(10000000), 0, NULL), ETIMEDOUT);
	pass_around(loops->heap);
	join(spawn(work_in_child, loops));
	shmgc_watch_close(watch);
	shmgc_close(loops->heap);

	shmgc_close(MUST(shmgc_open("signals", SHMGC_CREATE | SHMGC_EXCLUSIVE,
				    &SHMGC_OPTIONS(.min_size = MIB))));
	CHECK(!shmgc_unlink("signals"));
}

static void every_call_survives(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t live = loops_verify(loops);
	struct worker *worker = worker_start(loops);
	pid_t cycler = cycler_start(loops->heap);
	int fd = shmgc_export_fd(loops->heap, 0);
	uint64_t start = now_ns();

	shmgc_close(loops->heap);
	start_signals();
	while (received < (sig_atomic_t)scaled(1000, 60000))
		make_every_kind_of_call(fd);
	note("%.0f signals a second", received * 1e9 / (now_ns() - start));
	kill_and_join(cycler);
	worker_finish(worker);
	CHECK_EQ(loops_verify(loops_open(MUST(shmgc_open_fd(fd, 0)))), live);
}

/* However often it is interrupted, it waits for one cycle. */
static void interrupted_collect_resumes(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t interruptions = 0, resume = 0;

	start_signals();
	while (interruptions < 20) {
		uint64_t cycles = stats_of(loops->heap).cycles;

		for (; shmgc_collect_with(loops->heap, SHMGC_COLLECT_VERIFY, &resume);
		     interruptions++)
			CHECK_EQ(errno, EINTR);
		CHECK_EQ(stats_of(loops->heap).cycles, cycles + 1);
	}
}

static void a_watch_is_interrupted_when_asked(void)
{
	shmgc_watch *watch =
		MUST(shmgc_watch_open(shmgc_root_open(new_heap(MIB), "a", SHMGC_CREATE)));

	start_signals();
	CHECK_ERRNO(shmgc_watch_wait(watch, SHMGC_FOREVER, SHMGC_INTERRUPTIBLE, NULL), EINTR);
	CHECK_ERRNO(shmgc_watch_wait(watch, 0, SHMGC_CREATE, NULL), EINVAL);
}

static const struct test_case cases[] = {
	TEST(every_call_survives),
	TEST(interrupted_collect_resumes),
	TEST(a_watch_is_interrupted_when_asked),
};

TEST_MAIN(cases)
