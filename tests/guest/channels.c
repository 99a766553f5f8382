// SPDX-License-Identifier: MIT
/* Channels. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/parcel.h"
#include "lib/system.h"

static shmgc_heap *heap;
static shmgc_channel *channel;

static void set_up(uint32_t capacity)
{
	heap = new_heap(16 * MIB);
	channel = MUST(shmgc_channel_open(heap, "jobs", SHMGC_CREATE, capacity));
}

static void send_parcel(uint64_t seed, int32_t tag)
{
	shmgc_handle handle = new_parcel(heap, 100 + seed, seed);

	CHECK(!shmgc_send(channel, handle, tag, SHMGC_FOREVER, 0));
	CHECK(!shmgc_drop(heap, handle));
}

static struct shmgc_status receive_parcel(uint64_t seed, int32_t tag)
{
	struct shmgc_status status;
	shmgc_handle handle = 0;

	CHECK(!shmgc_receive(channel, tag, SHMGC_FOREVER, 0, &handle, &status));
	CHECK(status.bytes == 100 + seed && !status.error && !status.cancelled);
	check_parcel(heap, handle, 100 + seed, seed);
	CHECK(!shmgc_drop(heap, handle));
	return status;
}

static void receive_fails(uint64_t deadline, unsigned int flags, int error)
{
	struct shmgc_status status;
	shmgc_handle handle = 0;

	CHECK_ERRNO(shmgc_receive(channel, SHMGC_ANY_TAG, deadline, flags, &handle, &status),
		    error);
	CHECK(!handle && !status.source && !status.bytes && status.tag == SHMGC_ANY_TAG);
	CHECK(status.error == error && status.cancelled == (error == ECANCELED));
}

static void receiver(void *seed)
{
	receive_parcel((uintptr_t)seed, SHMGC_ANY_TAG);
}

static void sender(void *seed)
{
	send_parcel((uintptr_t)seed, 0);
}

static pid_t spawn_blocked(void (*work)(void *arg), uintptr_t arg)
{
	pid_t pid = spawn(work, (void *)arg);

	await_syscall(pid, SYS_ioctl);
	return pid;
}

static void keep_order_within_a_tag(void)
{
	set_up(0);
	for (int i = 0; i < 9; i++)
		send_parcel(i, i % 3);
	churn(heap);
	CHECK_EQ(stats_of(heap).messages, 9);
	for (int i = 2; i < 9; i += 3)
		CHECK_EQ(receive_parcel(i, 2).source, shmgc_client_id(heap));
	CHECK_ERRNO(shmgc_receive(channel, 2, 0, 0, &(shmgc_handle){ 0 }, NULL), ETIMEDOUT);
	for (int i = 0; i < 9; i += 1 + i % 3)
		CHECK_EQ(receive_parcel(i, SHMGC_ANY_TAG).tag, i % 3);
	CHECK_EQ(live_bytes(heap), 0);
}

static void keep_deadlines_and_bounds(void)
{
	uint64_t deadline;
	shmgc_handle handle;

	set_up(2);
	handle = new_parcel(heap, 100, 0);
	deadline = shmgc_deadline_after(30000000);
	receive_fails(deadline, 0, ETIMEDOUT);
	CHECK_OP(now_ns(), >=, deadline);
	CHECK(!shmgc_send(channel, handle, 0, 0, 0) && !shmgc_send(channel, handle, 0, 0, 0));
	deadline = shmgc_deadline_after(30000000);
	CHECK_ERRNO(shmgc_send(channel, handle, 0, deadline, 0), ETIMEDOUT);
	CHECK_OP(now_ns(), >=, deadline);
	CHECK_EQ(stats_of(heap).messages, 2);
}

static void time_out(void *unused __attribute__((unused)))
{
	receive_fails(shmgc_deadline_after(10000000), 0, ETIMEDOUT);
}

/* By the host's clock, the child's deadline is a day away. */
static void use_the_callers_clock(void)
{
	set_up(1);
	CHECK(!unshare(CLONE_NEWTIME));
	write_text("/proc/self/timens_offsets", "monotonic 86400 0");
	join(spawn(time_out, NULL));
}

static void refuse_misuse(void)
{
	shmgc_heap *other = new_heap(MIB);
	shmgc_handle handle, kept;
	shmgc_thread *t;

	set_up(1);
	kept = handle = new_parcel(heap, 100, 0);
	CHECK_ERRNO(shmgc_send(channel, handle, SHMGC_ANY_TAG, 0, 0), EINVAL);
	CHECK_ERRNO(shmgc_receive(channel, -2, 0, 0, &handle, NULL), EINVAL);
	CHECK_ERRNO(shmgc_send(channel, handle + 2, 0, 0, 0), ESTALE);
	CHECK_ERRNO(shmgc_send(NULL, handle, 0, 0, 0), EINVAL);
	t = MUST(shmgc_enter(other));
	CHECK_ERRNO(shmgc_try_send(t, channel, SHMGC_TRUE, 0), EINVAL);
	shmgc_leave(t);

	t = MUST(shmgc_enter(heap));
	receive_fails(SHMGC_FOREVER, 0, EDEADLK);
	CHECK_ERRNO(shmgc_send(channel, handle, 0, SHMGC_FOREVER, 0), EDEADLK);
	CHECK_ERRNO(shmgc_try_send(t, channel, &handle, 0), EFAULT);
	CHECK_ERRNO(shmgc_try_send(t, channel, NULL, 0), EINVAL);
	CHECK_ERRNO(shmgc_try_send(t, channel, shmgc_string(t, "\xff"), 0), EILSEQ);
	CHECK(!shmgc_try_send(t, channel, SHMGC_TRUE, 0));
	CHECK_ERRNO(shmgc_try_send(t, channel, SHMGC_TRUE, 0), ETIMEDOUT);
	CHECK(!shmgc_receive(channel, 0, 0, 0, &handle, NULL));
	CHECK(handle == kept && shmgc_handle_get(t, handle) == SHMGC_TRUE);
	shmgc_leave(t);
}

static void have_names(void)
{
	struct shmgc_channel_info info;
	uint32_t cursor = 0;

	set_up(5);
	CHECK_ERRNO(!shmgc_channel_open(heap, "jobs", SHMGC_CREATE | SHMGC_EXCLUSIVE, 0), EEXIST);
	CHECK_ERRNO(!shmgc_channel_open(heap, "none", 0, 0), ENOENT);
	CHECK_ERRNO(!shmgc_channel_open(heap, "big", SHMGC_CREATE, SHMGC_CHANNEL_CAPACITY_MAX + 1),
		    EINVAL);
	send_parcel(1, 0);
	send_parcel(2, 0);
	shmgc_channel_close(channel);
	CHECK_EQ(shmgc_channel_next(heap, &cursor, &info), 1);
	CHECK(!strcmp(info.name, "jobs") && info.capacity == 5 && info.messages == 2);
	CHECK_EQ(shmgc_channel_next(heap, &cursor, &info), 0);

	channel = MUST(shmgc_channel_open(heap, "jobs", 0, 0));
	CHECK(!shmgc_channel_unlink(heap, "jobs"));
	CHECK_ERRNO(shmgc_channel_unlink(heap, "jobs"), ENOENT);
	CHECK_EQ(shmgc_channel_next(heap, &(uint32_t){ 0 }, &info), 0);
	receive_parcel(1, 0);
	shmgc_channel_close(channel);
	CHECK_EQ(stats_of(heap).messages, 0);
	CHECK_EQ(live_bytes(heap), 0);

	channel = MUST(shmgc_channel_open(heap, "jobs", SHMGC_CREATE, 0));
	send_parcel(3, 0);
	CHECK(!shmgc_make_read_only(heap));
	CHECK_ERRNO(!shmgc_channel_open(heap, "new", SHMGC_CREATE, 0), EROFS);
	CHECK_ERRNO(shmgc_channel_unlink(heap, "jobs"), EROFS);
	shmgc_channel_close(channel);
	shmgc_close(heap);
	await_no_heaps();
}

static void work_with_epoll(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int readable = epoll_create1(0), writable = epoll_create1(0);

	set_up(2);
	CHECK(!epoll_ctl(readable, EPOLL_CTL_ADD, shmgc_channel_fd(channel), &event));
	CHECK(!epoll_ctl(writable, EPOLL_CTL_ADD, shmgc_channel_fd(channel), &event));
	event.events = EPOLLOUT;
	CHECK(!epoll_ctl(writable, EPOLL_CTL_MOD, shmgc_channel_fd(channel), &event));
	CHECK_EQ(epoll_wait(readable, &event, 1, 0), 0);
	join(spawn(sender, (void *)1));
	CHECK_EQ(epoll_wait(readable, &event, 1, 0), 1);
	CHECK(!shmgc_channel_poll_tag(channel, 7));
	CHECK_EQ(epoll_wait(readable, &event, 1, 0), 0);
	send_parcel(2, 7);
	CHECK_EQ(epoll_wait(readable, &event, 1, 0), 1);
	CHECK_EQ(epoll_wait(writable, &event, 1, 0), 0);
	receive_parcel(2, 7);
	CHECK_EQ(epoll_wait(writable, &event, 1, 0), 1);
	CHECK_EQ(epoll_wait(readable, &event, 1, 0), 0);
	CHECK(!shmgc_channel_cancel(channel));
	CHECK_EQ(epoll_wait(readable, &event, 1, 0), 1);
}

static void *cancel_main_thread(void *unused __attribute__((unused)))
{
	await_syscall(getpid(), SYS_ioctl);
	CHECK(!shmgc_channel_cancel(channel) && !shmgc_channel_resume(channel));
	return NULL;
}

static void can_be_cancelled(void)
{
	pthread_t thread;
	pid_t child;

	set_up(1);
	receive_fails(0, 0, ETIMEDOUT);
	child = spawn_blocked(receiver, 1);
	CHECK(!pthread_create(&thread, NULL, cancel_main_thread, NULL));
	receive_fails(SHMGC_FOREVER, 0, ECANCELED);
	CHECK(!pthread_join(thread, NULL));
	send_parcel(1, 0);
	join(child);

	send_parcel(2, 0);
	CHECK(!shmgc_channel_cancel(channel));
	receive_fails(0, 0, ECANCELED);
	CHECK_ERRNO(shmgc_send(channel, new_parcel(heap, 1, 0), 0, SHMGC_FOREVER, 0), ECANCELED);
	CHECK(!shmgc_channel_resume(channel));
	receive_parcel(2, 0);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int unused __attribute__((unused)))
{
	alarms++;
}

static void outwait_signals(void)
{
	uint64_t deadline;

	set_up(1);
	signal(SIGALRM, count_alarm);
	ualarm(10000, 10000);
	receive_fails(SHMGC_FOREVER, SHMGC_INTERRUPTIBLE, EINTR);
	deadline = shmgc_deadline_after(100000000);
	receive_fails(deadline, 0, ETIMEDOUT);
	CHECK(now_ns() >= deadline && alarms > 1);
}

/* The victims are first in the queue, and are signalled just before the wake-up. */
static void pass_over_dead_and_stopped_receivers(void)
{
	pid_t killed, stopped, last;

	set_up(1);
	killed = spawn_blocked(receiver, 99);
	stopped = spawn_blocked(receiver, 2);
	last = spawn_blocked(receiver, 1);
	CHECK(!kill(killed, SIGKILL));
	stop_child(stopped);
	send_parcel(1, 0);
	join(last);
	join_killed(killed, SIGKILL);
	send_parcel(2, 0);
	churn(heap);
	CHECK(!kill(stopped, SIGCONT));
	join(stopped);
	CHECK_EQ(live_bytes(heap), 0);
}

static void pass_over_dead_and_stopped_senders(void)
{
	pid_t killed, stopped, last;

	set_up(1);
	join(spawn(sender, (void *)1));
	killed = spawn_blocked(sender, 99);
	stopped = spawn_blocked(sender, 3);
	last = spawn_blocked(sender, 2);
	CHECK(!kill(killed, SIGKILL));
	stop_child(stopped);
	receive_parcel(1, 0);
	join(last);
	join_killed(killed, SIGKILL);
	churn(heap);
	receive_parcel(2, 0);
	receive_fails(0, 0, ETIMEDOUT);
	CHECK(!kill(stopped, SIGCONT));
	receive_parcel(3, 0);
	join(stopped);
	CHECK_EQ(live_bytes(heap), 0);
}

#define SERIALS 1000000

/* A message's tag is its serial number. */
struct ledger {
	int32_t next; /* the first that no sender has started on */
	unsigned char sent[SERIALS];
	unsigned char received[SERIALS];
};

static struct ledger *ledger;

static void send_until_killed(void *arg)
{
	for (;;) {
		int32_t serial = __atomic_fetch_add(&ledger->next, 1, __ATOMIC_RELAXED);

		if (serial >= SERIALS)
			pause();
		CHECK(!shmgc_send(channel, (shmgc_handle)arg, serial, SHMGC_FOREVER, 0));
		ledger->sent[serial] = 1;
	}
}

static bool note_message(uint64_t deadline, shmgc_handle *handle)
{
	struct shmgc_status status;

	if (shmgc_receive(channel, SHMGC_ANY_TAG, deadline, 0, handle, &status))
		return false;
	CHECK(!__atomic_fetch_add(&ledger->received[status.tag], 1, __ATOMIC_RELAXED));
	check_parcel(heap, *handle, 100, 0);
	return true;
}

static void receive_until_killed(void *unused __attribute__((unused)))
{
	for (shmgc_handle handle = 0;;)
		CHECK(note_message(SHMGC_FOREVER, &handle));
}

/* A killed receiver takes with it at most the one message that it had in its handle. */
static void kill_at_random(bool stop_first)
{
	static void (*const roles[])(void *) = { send_until_killed, receive_until_killed };
	unsigned int dead_receivers = 2, unseen = 0, seen = 0;
	struct rng rng = rng_stream(0);
	shmgc_handle handle;
	pid_t workers[4];

	set_up(4);
	ledger = shared_memory(sizeof(*ledger));
	handle = new_parcel(heap, 100, 0);
	for (int i = 0; i < 4; i++)
		workers[i] = spawn(roles[i % 2], (void *)handle);
	for (unsigned int round = 0; round < repeats(16, 2000); round++) {
		int i = rng_below(&rng, 4);

		sleep_ms(rng_below(&rng, 20));
		CHECK(!stop_first || !kill(workers[i], SIGSTOP));
		collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
		CHECK(!kill(workers[i], SIGCONT));
		kill_and_join(workers[i]);
		dead_receivers += i % 2;
		workers[i] = spawn(roles[i % 2], (void *)handle);
	}
	for (int i = 0; i < 4; i++)
		kill_and_join(workers[i]);
	while (note_message(0, &handle))
		;
	for (int32_t serial = 0; serial < ledger->next && serial < SERIALS; serial++) {
		unseen += ledger->sent[serial] && !ledger->received[serial];
		seen += ledger->received[serial];
	}
	note("%u messages seen, %u held by %u killed receivers", seen, unseen, dead_receivers);
	CHECK(seen && unseen <= dead_receivers && !stats_of(heap).messages);
}

static void survive_random_kills(void)
{
	kill_at_random(true);
}

static void survive_kills_without_stops(void)
{
	kill_at_random(false);
}

static void wait_until_evicted(void *unused __attribute__((unused)))
{
	CHECK_ERRNO(shmgc_receive(channel, 1, SHMGC_FOREVER, 0, &(shmgc_handle){ 0 }, NULL),
		    ENOTCONN);
}

static void are_emptied_by_a_reset(void)
{
	struct shmgc_channel_info info;
	pid_t child;

	set_up(1);
	send_parcel(1, 0);
	child = spawn_blocked(wait_until_evicted, 0);
	CHECK(!shmgc_reset(heap));
	join(child);
	CHECK_EQ(shmgc_channel_next(heap, &(uint32_t){ 0 }, &info), 1);
	CHECK(!info.messages && !stats_of(heap).messages);
}

struct sample {
	int32_t pair[2];
	int16_t flag;
	double value;
};

struct series {
	int64_t start;
	struct sample samples[];
};

static void count_items_and_elements(void)
{
	/* Bytes, and the items and basic elements that they make as samples; -1 is EDOM. */
	static const int counts[][3] = {
		{ 0, 0, 0 },   { 2, -1, -1 },  { 4, -1, 1 }, { 10, -1, 3 },
		{ 16, -1, 3 }, { 20, -1, -1 }, { 48, 2, 8 }, { 56, -1, 10 },
	};
	shmgc_type sample, series;
	struct shmgc_status status;
	shmgc_thread *t;

	set_up(1);
	sample =
		MUST(shmgc_define(heap, SHMGC_TYPE(struct sample, SHMGC_ARRAY(SHMGC_KIND_I32, pair),
						   SHMGC_I16(flag), SHMGC_F64(value))));
	series = MUST(shmgc_define(heap, SHMGC_ARRAY_TYPE(struct series, samples, SHMGC_I64(start),
							  SHMGC_I16(samples[0].flag),
							  SHMGC_F64(samples[0].value))));
	t = MUST(shmgc_enter(heap));
	CHECK(!shmgc_try_send(t, channel, MUST(new_retrying(t, series, 5)), 0));
	shmgc_leave(t);
	CHECK(!shmgc_receive(channel, 0, 0, 0, &(shmgc_handle){ 0 }, &status));
	CHECK_EQ(status.bytes, sizeof(struct series) + 5 * sizeof(struct sample));
	CHECK_EQ(shmgc_status_items(&status, series), 5);
	CHECK_EQ(shmgc_status_elements(&status, series), 11);
	status.bytes = 4;
	CHECK_ERRNO(shmgc_status_items(&status, series) < 0, EDOM);
	CHECK_ERRNO(shmgc_status_elements(&status, series) < 0, EDOM);

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		status.bytes = counts[i][0];
		CHECK_EQ(shmgc_status_items(&status, sample), counts[i][1]);
		CHECK_EQ(shmgc_status_elements(&status, sample), counts[i][2]);
	}
}

static const struct test_case cases[] = {
	TEST(keep_order_within_a_tag),
	TEST(keep_deadlines_and_bounds),
	MODULE_TEST(use_the_callers_clock, "time namespaces"),
	TEST(refuse_misuse),
	TEST(have_names),
	TEST(work_with_epoll),
	TEST(can_be_cancelled),
	TEST(outwait_signals),
	TEST(pass_over_dead_and_stopped_receivers),
	TEST(pass_over_dead_and_stopped_senders),
	MODULE_TEST(survive_random_kills, "cycles around a stopped section"),
	DAEMON_TEST(survive_kills_without_stops),
	TEST(are_emptied_by_a_reset),
	TEST(count_items_and_elements),
};

TEST_MAIN(cases)
