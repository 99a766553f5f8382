// SPDX-License-Identifier: MIT
/* What docs/guarantees.md says of shmgcd where it differs from the module, or has to work for it. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../guest/lib/list.h"
#include "../guest/lib/loops.h"

struct progress {
	volatile bool ready;
	volatile bool may_go_on;
	volatile uint64_t client;
	volatile pid_t tid;
};

static struct loops *loops;
static struct progress *progress;

static void set_up(unsigned int policy)
{
	loops = loops_open(MUST(shmgc_open(NULL, SHMGC_CREATE,
					   &SHMGC_OPTIONS(.max_size = 4 * MIB, .patience_ms = 50,
							  .policy = policy))));
	progress = shared_memory(sizeof(*progress));
}

static void wait_for_parent(void)
{
	progress->client = shmgc_client_id(loops->heap);
	progress->ready = true;
	WAIT_UNTIL(progress->may_go_on);
}

static pid_t start(void (*work)(void *arg), void *arg)
{
	pid_t pid = spawn(work, arg);

	WAIT_UNTIL(progress->ready);
	return pid;
}

static void finish(pid_t pid)
{
	progress->may_go_on = true;
	join(pid);
}

/* With @close_all, the daemon sees every one of its sockets end. */
static void linger_in_section(void *close_all)
{
	SHMGC_SCOPE(t, loops->heap);
	struct loop *loop = MUST(loop_make(loops, MUST(t), 1));
	uint64_t seed = loop->seed;

	if (close_all)
		closefrom(3);
	wait_for_parent();
	CHECK_EQ(loop_check(loops, loop), seed);
	_exit(0);
}

static void check_held_up_by(pid_t pid)
{
	char name[64];

	while (loops_step(loops))
		;
	snprintf(name, sizeof(name), "thread %d (differences) of process %d ", pid, pid);
	CHECK(errno == ENOMEM && strstr(shmgc_error(), name));
	CHECK_OP(stats_of(loops->heap).committed_bytes, <=, 4 * MIB);
}

static void a_stopped_section_is_named_and_resumes_unharmed(void)
{
	pid_t pid;

	set_up(0);
	pid = start(linger_in_section, NULL);
	CHECK(!kill(pid, SIGSTOP));
	check_held_up_by(pid);
	CHECK(!kill(pid, SIGCONT));
	finish(pid);
	loops_churn(loops, 8 * MIB);
	loops_verify(loops);
}

static void closing_every_descriptor_does_not_end_a_section(void)
{
	pid_t pid;

	set_up(0);
	pid = start(linger_in_section, "close");
	check_held_up_by(pid);
	finish(pid);
	CHECK_EQ(stats_of(loops->heap).clients, 1);
}

static void stop_with_a_handle(void *unused __attribute__((unused)))
{
	uint64_t seed;
	shmgc_handle handle = loop_hold(loops, 1, &seed);

	raise(SIGSTOP);
	CHECK_EQ(loop_check_held(loops, handle), seed);
}

static void a_stop_outside_sections_blocks_nobody(void)
{
	pid_t pid;

	set_up(0);
	pid = spawn(stop_with_a_handle, NULL);
	CHECK_EQ(waitpid(pid, NULL, WUNTRACED), pid);
	loops_churn(loops, 16 * MIB);
	loops_verify(loops);
	CHECK(!kill(pid, SIGCONT));
	join(pid);
}

static void outlive_eviction(void *unused __attribute__((unused)))
{
	CHECK(loops_step(loops));
	wait_for_parent();
	CHECK_ERRNO(!shmgc_enter(loops->heap), ENOTCONN);
	CHECK(strstr(shmgc_error(), "evicted"));
}

static void eviction_spares_a_process_without_pointers(void)
{
	pid_t pid;

	set_up(0);
	pid = start(outlive_eviction, NULL);
	CHECK(!shmgc_evict(loops->heap, progress->client));
	finish(pid);
}

static void linger_with_a_pin(void *unused __attribute__((unused)))
{
	CHECK(shmgc_pin_new(loops->heap, 100, 8));
	wait_for_parent();
}

/* The victim has no mappings when the call returns, since its memory is reused at once. */
static void check_eviction_kills(void (*work)(void *arg))
{
	pid_t pid;

	set_up(0);
	pid = start(work, NULL);
	CHECK(!shmgc_evict(loops->heap, progress->client));
	CHECK(!*read_text("/proc/%d/maps", pid));
	join_killed(pid, SIGKILL);
	loops_verify(loops);
}

static void *linger_as_a_thread(void *unused __attribute__((unused)))
{
	progress->tid = gettid();
	linger_in_section(NULL);
	return NULL;
}

static void linger_with_two_threads(void *unused __attribute__((unused)))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, linger_as_a_thread, NULL));
	pthread_join(thread, NULL);
}

/* A debugger at its prompt does not reap the threads, so their process does not end. */
static void eviction_does_not_wait_for_a_debugger(void)
{
	pid_t pid;

	set_up(0);
	pid = start(linger_with_two_threads, NULL);
	CHECK(!ptrace(PTRACE_SEIZE, progress->tid, NULL, NULL));
	CHECK(!shmgc_evict(loops->heap, progress->client));
	CHECK_EQ(waitpid(progress->tid, NULL, __WALL), progress->tid);
	join_killed(pid, SIGKILL);
}

static void eviction_kills_a_process_in_a_section(void)
{
	check_eviction_kills(linger_in_section);
}

static void eviction_kills_a_process_with_a_pin(void)
{
	check_eviction_kills(linger_with_a_pin);
}

static void the_policy_evicts_a_stopped_section(void)
{
	pid_t pid;

	set_up(SHMGC_POLICY_EVICT);
	pid = spawn_stopped_in_section(loops->heap);
	loops_churn(loops, 16 * MIB);
	join_killed(pid, SIGKILL);
}

static void a_caller_is_refused_rather_than_killed(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_heap *owner = MUST(shmgc_open_fd(shmgc_export_fd(heap, 0), SHMGC_NO_ATTACH));
	shmgc_pin *pin = MUST(shmgc_pin_new(heap, 100, 8));
	shmgc_thread *t;

	CHECK_ERRNO(shmgc_reset(owner), EDEADLK);
	shmgc_pin_close(pin);
	t = MUST(shmgc_enter(heap));
	CHECK_ERRNO(shmgc_evict(owner, shmgc_client_id(heap)), EDEADLK);
	CHECK(strstr(shmgc_error(), "would have to kill"));
	shmgc_leave(t);
	CHECK(!shmgc_reset(owner));
	CHECK_ERRNO(!shmgc_enter(heap), ENOTCONN);
}

static void closing_and_dying_show_at_once(void)
{
	shmgc_heap *view;
	int fd;

	set_up(0);
	fd = shmgc_export_fd(loops->heap, 0);
	view = MUST(shmgc_open_fd(fd, SHMGC_NO_ATTACH));
	shmgc_close(loops->heap);
	for (int i = 0; i < 200; i++) {
		shmgc_heap *heap = MUST(shmgc_open_fd(fd, 0));

		kill_and_join(spawn_stopped_in_section(heap));
		CHECK_EQ(stats_of(view).clients, 1);
		shmgc_close(heap);
		CHECK_EQ(stats_of(view).clients, 0);
	}
}

static void keep_sending(void *channel)
{
	shmgc_handle handle = MUST(shmgc_json_parse(loops->heap, "[]", 2, NULL));

	progress->ready = true;
	for (;;)
		CHECK(!shmgc_send(channel, handle, 0, SHMGC_FOREVER, 0));
}

/* There are two, since during a pause the end of one client has to wait for that of the other. */
static void check_killed_senders(void (*send)(void *channel), pid_t daemon_to_stop)
{
	for (int i = 0; i < 50; i++) {
		shmgc_channel *channel = MUST(shmgc_channel_open(loops->heap, "c", SHMGC_CREATE,
								 SHMGC_CHANNEL_CAPACITY_MAX));
		pid_t senders[2];
		int length;

		for (size_t j = 0; j < ARRAY_SIZE(senders); j++) {
			progress->ready = false;
			senders[j] = start(send, channel);
		}
		if (daemon_to_stop) {
			CHECK(!kill(daemon_to_stop, SIGSTOP));
			WAIT_UNTIL(strstr(read_text("/proc/%d/stat", daemon_to_stop), ") T "));
		}
		kill_and_join(senders[0]);
		kill_and_join(senders[1]);
		CHECK(!daemon_to_stop || !kill(daemon_to_stop, SIGCONT));

		length = shmgc_channel_length(channel, NULL);
		CHECK(!shmgc_collect(loops->heap));
		CHECK_EQ(shmgc_channel_length(channel, NULL), length);
		shmgc_channel_close(channel);
		CHECK(!shmgc_channel_unlink(loops->heap, "c"));
	}
}

static pid_t find_daemon(void)
{
	int fd = shmgc_export_fd(loops->heap, 0);
	socklen_t size = sizeof(struct ucred);
	struct ucred daemon;

	CHECK(!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &size) && !close(fd));
	return daemon.pid;
}

static void a_dead_senders_unread_request_is_dropped(void)
{
	set_up(0);
	check_killed_senders(keep_sending, find_daemon());
}

/* Without the fork handlers, the child keeps its parent's connections open. */
static void leave_a_child(void)
{
	if (syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL))
		return;
	WAIT_UNTIL(progress->may_go_on);
	_exit(0);
}

static void leave_a_child_and_send(void *channel)
{
	leave_a_child();
	keep_sending(channel);
}

static void a_child_does_not_hide_a_senders_death(void)
{
	set_up(0);
	check_killed_senders(leave_a_child_and_send, find_daemon());
	progress->may_go_on = true;
}

/* In each of these calls, the daemon asks the caller for the type's description. */
static void leave_a_child_and_define(void *unused __attribute__((unused)))
{
	leave_a_child();
	progress->ready = true;
	for (;;)
		bytes_type(loops->heap);
}

static void nobody_waits_for_a_dead_callers_answer(void)
{
	set_up(0);
	check_killed_senders(leave_a_child_and_define, find_daemon());
	progress->may_go_on = true;
}

static void nothing_arrives_from_a_sender_that_died_in_a_pause(void)
{
	shmgc_heap *heap = new_heap(64 * MIB);
	struct list list = list_new(heap);
	pid_t cycler;

	progress = shared_memory(sizeof(*progress));
	loops = loops_open(heap);
	list_grow(&list, 200000, 1000);
	cycler = cycler_start(heap);
	check_killed_senders(keep_sending, 0);
	kill_and_join(cycler);
}

static int keep_address_space(void *unused __attribute__((unused)))
{
	return pause();
}

static void share_memory_and_linger(void *arg)
{
	static char stack[64 * KIB] __attribute__((aligned(16)));

	progress->tid = clone(keep_address_space, stack + sizeof(stack),
			      CLONE_VM | CLONE_PARENT | SIGCHLD, NULL);
	linger_with_a_pin(arg);
}

static void evict_client(void *unused __attribute__((unused)))
{
	shmgc_evict(loops->heap, progress->client);
	FAIL("the eviction has not waited for its victim's mappings");
}

/* The evictor's call runs for as long as another process keeps the victim's address space. */
static void an_orphaned_call_is_awaited_but_not_for_ever(void)
{
	pid_t victim, evictor;
	uint64_t before;

	set_up(0);
	victim = start(share_memory_and_linger, NULL);
	evictor = spawn(evict_client, NULL);
	join_killed(victim, SIGKILL);
	before = now_ns();
	kill_and_join(evictor);
	CHECK(shmgc_channel_open(loops->heap, "c", SHMGC_CREATE, 0));
	CHECK_OP(now_ns() - before, >=, 100 * 1000 * 1000);
	kill_and_join(progress->tid);
}

static bool hold_more(shmgc_thread *t, void *bytes)
{
	void *object = shmgc_new_array(t, loops->bytes, (uintptr_t)bytes);

	return object && shmgc_hold(t, object);
}

static void fill_the_heap(void *unused __attribute__((unused)))
{
	while (in_section(loops->heap, hold_more, (void *)(8 * KIB)))
		;
	raise(SIGSTOP);
}

static void a_killed_process_makes_room_at_once(void)
{
	for (int i = 0; i < 30; i++) {
		pid_t pid;

		set_up(0);
		pid = spawn(fill_the_heap, NULL);
		CHECK_EQ(waitpid(pid, NULL, WUNTRACED), pid);
		CHECK_ERRNO(!in_section(loops->heap, hold_more, (void *)MIB), ENOMEM);
		kill_and_join(pid);
		CHECK(in_section(loops->heap, hold_more, (void *)MIB));
		shmgc_close(loops->heap);
	}
}

static void spare_buffers_are_clear_and_end_with_a_cycle(void)
{
	shmgc_heap *heap = new_heap(64 * MIB);
	shmgc_type type = bytes_type(heap);
	shmgc_thread *t = NULL;

	for (int with_spares = 0; with_spares < 20000 || !t->spare; with_spares += !!t->spare) {
		unsigned char *bytes;

		t = MUST(shmgc_enter(heap));
		bytes = MUST(new_retrying(t, type, 1000));
		CHECK(!bytes[0] && !memcmp(bytes, bytes + 1, 999));
		memset(bytes, 0xfe, 1000);
		shmgc_leave(t);
	}
	collect_verified(heap, 0);
	CHECK(!t->spare && !t->end);
}

static bool is_readable(shmgc_channel *channel)
{
	return poll(&(struct pollfd){ .fd = shmgc_channel_fd(channel), .events = POLLIN }, 1, 0);
}

static void stale_readiness_ends_with_the_next_call(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_channel *first = MUST(shmgc_channel_open(heap, "c", SHMGC_CREATE, 0));
	shmgc_channel *second = MUST(shmgc_channel_open(heap, "c", 0, 0));
	shmgc_handle handle = MUST(shmgc_json_parse(heap, "[]", 2, NULL));

	CHECK(!is_readable(second) && !shmgc_send(first, handle, 0, 0, 0) && is_readable(second));
	CHECK(!shmgc_receive(first, SHMGC_ANY_TAG, 0, 0, &handle, NULL) && !is_readable(first));
	CHECK_ERRNO(shmgc_receive(second, SHMGC_ANY_TAG, 0, 0, &handle, NULL), ETIMEDOUT);
	CHECK(!is_readable(second));
}

static void write_to(void *address)
{
	*(volatile char *)address = 1;
}

static void read_and_try_to_write(void *unused __attribute__((unused)))
{
	struct shmgc_heap_info info;

	CHECK(!shmgc_make_read_only(loops->heap) && !shmgc_get_info(loops->heap, &info));
	loops_check(loops);
	CHECK_ERRNO(mprotect((void *)info.base, getpagesize(), PROT_READ | PROT_WRITE), EACCES);
	join_killed(spawn(write_to, (void *)info.base), SIGSEGV);
}

static void a_reader_cannot_write_by_mistake(void)
{
	set_up(0);
	join(spawn(read_and_try_to_write, NULL));
}

static void system_calls_reach_pins_in_the_checking_mode(void)
{
	shmgc_heap *heap;
	char *bytes;
	int ends[2];

	CHECK(!setenv("SHMGC_DEBUG", "1", 1) && !pipe(ends));
	heap = new_heap(4 * MIB);
	bytes = shmgc_pin_address(MUST(shmgc_pin_new(heap, 100 * KIB, 8)));
	make_garbage(heap, 100 * KIB, KIB);
	CHECK_EQ(write(ends[1], "abc", 4), 4);
	CHECK_EQ(read(ends[0], bytes + 90 * KIB, 4), 4);
	CHECK(!strcmp(bytes + 90 * KIB, "abc"));
}

static const struct test_case cases[] = {
	TEST(a_stopped_section_is_named_and_resumes_unharmed),
	TEST(closing_every_descriptor_does_not_end_a_section),
	TEST(a_stop_outside_sections_blocks_nobody),
	TEST(eviction_spares_a_process_without_pointers),
	TEST(eviction_kills_a_process_in_a_section),
	TEST(eviction_kills_a_process_with_a_pin),
	TEST(eviction_does_not_wait_for_a_debugger),
	TEST(the_policy_evicts_a_stopped_section),
	TEST(a_caller_is_refused_rather_than_killed),
	TEST(closing_and_dying_show_at_once),
	TEST(a_dead_senders_unread_request_is_dropped),
	TEST(nothing_arrives_from_a_sender_that_died_in_a_pause),
	TEST(a_child_does_not_hide_a_senders_death),
	TEST(nobody_waits_for_a_dead_callers_answer),
	TEST(an_orphaned_call_is_awaited_but_not_for_ever),
	TEST(a_killed_process_makes_room_at_once),
	TEST(spare_buffers_are_clear_and_end_with_a_cycle),
	TEST(stale_readiness_ends_with_the_next_call),
	TEST(a_reader_cannot_write_by_mistake),
	TEST(system_calls_reach_pins_in_the_checking_mode),
};

TEST_MAIN(cases)
