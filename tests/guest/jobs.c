// SPDX-License-Identifier: MIT
/* Acknowledged receives, and a channel's length. */
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/parcel.h"
#include "lib/system.h"

#define WORKERS 3
#define JOBS_MAX 100000

static shmgc_heap *heap;
static shmgc_channel *channel;
static shmgc_handle handle;
static struct shmgc_status status;

static void set_up(uint32_t capacity)
{
	heap = new_heap(16 * MIB);
	channel = MUST(shmgc_channel_open(heap, "jobs", SHMGC_CREATE, capacity));
}

static void tear_down(void)
{
	shmgc_channel_close(channel);
	shmgc_close(heap);
	await_no_heaps();
}

/* A job's number is its tag, and the seed of its bytes. */
static int send_job(int32_t number, uint64_t deadline)
{
	shmgc_handle parcel = new_parcel(heap, 100, number);
	int result = shmgc_send(channel, parcel, number, deadline, 0);

	CHECK(!shmgc_drop(heap, parcel));
	return result;
}

static shmgc_receipt take_next(int32_t tag)
{
	shmgc_receipt receipt = MUST(shmgc_take(channel, tag, SHMGC_FOREVER, 0, &handle, &status));

	check_parcel(heap, handle, 100, status.tag);
	return receipt;
}

static shmgc_receipt take(int32_t number, uint32_t deliveries)
{
	shmgc_receipt receipt = take_next(SHMGC_ANY_TAG);

	CHECK_EQ(status.tag, number);
	CHECK_EQ(status.deliveries, deliveries);
	return receipt;
}

static bool has(int messages, uint32_t jobs)
{
	uint32_t found;

	return shmgc_channel_length(channel, &found) == messages && found == jobs;
}

static void are_kept_until_acknowledged(void)
{
	shmgc_receipt receipt;

	set_up(1);
	CHECK(has(0, 0) && !send_job(1, 0) && has(1, 0));
	receipt = take(1, 1);
	CHECK(has(0, 1) && !shmgc_drop(heap, handle));
	handle = 0;
	churn(heap);
	CHECK(!shmgc_give_up(channel, receipt) && has(1, 0));
	CHECK(!shmgc_put_back(channel, take(1, 2)));
	receipt = take(1, 2);
	CHECK_EQ(status.source, shmgc_client_id(heap));
	CHECK(!shmgc_channel_cancel(channel) && !shmgc_acknowledge(channel, receipt) && has(0, 0));
	CHECK(!shmgc_drop(heap, handle));
	CHECK_EQ(live_bytes(heap), 0);
	tear_down();
}

static void return_to_their_places(void)
{
	struct pollfd room = { .events = POLLOUT };
	shmgc_receipt receipts[3];

	set_up(2);
	for (int i = 0; i < 3; i++) {
		CHECK(!send_job(i, 0));
		receipts[i] = take(i, 1);
	}
	CHECK(!send_job(3, 0) && !send_job(4, 0) && !shmgc_put_back(channel, take_next(4)));
	for (int i = 1; i < 4; i++)
		CHECK(!shmgc_give_up(channel, receipts[i % 3]));
	CHECK(has(5, 0));
	CHECK_ERRNO(send_job(5, 0), ETIMEDOUT);
	room.fd = shmgc_channel_fd(channel);
	CHECK_EQ(poll(&room, 1, 0), 0);
	for (int i = 0; i < 5; i++) {
		CHECK(!shmgc_receive(channel, SHMGC_ANY_TAG, 0, 0, &handle, &status));
		CHECK(status.tag == i && status.deliveries == 1U + (i < 3));
	}
}

static uint64_t receive(int32_t tag)
{
	uint64_t sequence;

	CHECK(!shmgc_receive_numbered(channel, tag, 0, 0, &handle, &status, &sequence));
	check_parcel(heap, handle, 100, status.tag);
	return sequence;
}

static void unreceive_as(void *reader)
{
	uint64_t sequence;

	CHECK(!reader || !shmgc_make_read_only(heap));
	sequence = receive(SHMGC_ANY_TAG);
	CHECK(!shmgc_unreceive(channel, handle, &status, sequence));
	CHECK(!shmgc_put_back(channel, take(0, 1)));
	CHECK_EQ(status.source == shmgc_client_id(heap), !!reader);
}

static void are_not_needed_to_undo_a_receive(void)
{
	uint64_t sequence;

	set_up(3);
	CHECK(!send_job(0, 0) && !send_job(1, 0) && !send_job(2, 0));
	sequence = receive(1);
	CHECK(!send_job(3, 0) && !shmgc_channel_cancel(channel));
	CHECK_ERRNO(shmgc_unreceive(channel, handle, &status, 0), EINVAL);
	CHECK_ERRNO(shmgc_unreceive(channel, handle, &status, 5), EINVAL);
	CHECK(!shmgc_unreceive(channel, handle, &status, sequence) && has(4, 0));
	CHECK(!shmgc_channel_resume(channel) && !shmgc_drop(heap, handle));
	handle = 0;
	churn(heap);
	join(spawn(unreceive_as, NULL));
	join(spawn(unreceive_as, heap));
	for (int i = 0; i < 4; i++)
		CHECK(!shmgc_acknowledge(channel, take(i, 1)) && status.bytes == 100);
	tear_down();
}

static void use_the_parents(void *receipt)
{
	CHECK_ERRNO(shmgc_acknowledge(channel, *(shmgc_receipt *)receipt), ESTALE);
}

static void refuse_other_receipts(void)
{
	shmgc_receipt old, receipt;
	shmgc_channel *other;

	set_up(1);
	other = MUST(shmgc_channel_open(heap, "other", SHMGC_CREATE, 0));
	CHECK_ERRNO(!shmgc_take(channel, SHMGC_ANY_TAG, 0, 0, &handle, &status), ETIMEDOUT);
	CHECK(!handle && status.error == ETIMEDOUT && !send_job(1, 0));
	old = take(1, 1);
	CHECK(!shmgc_give_up(channel, old));
	receipt = take(1, 2);
	CHECK_ERRNO(shmgc_acknowledge(channel, old), ESTALE);
	CHECK_ERRNO(shmgc_give_up(channel, 0), ESTALE);
	CHECK_ERRNO(shmgc_acknowledge(other, receipt), ESTALE);
	join(spawn(use_the_parents, &receipt));
	CHECK(has(0, 1) && !shmgc_acknowledge(MUST(shmgc_channel_copy(channel)), receipt));
}

static void take_two_and_stay(void *deliveries)
{
	take(0, (uintptr_t)deliveries);
	take(1, (uintptr_t)deliveries);
	pause();
}

static void finish_one(void *unused __attribute__((unused)))
{
	CHECK(!shmgc_acknowledge(channel, take(0, 3)));
}

static void return_from_dead_and_evicted_clients(void)
{
	struct shmgc_client_info client;
	uint64_t cursor;
	pid_t worker, waiter;

	set_up(0);
	CHECK(!send_job(0, 0) && !send_job(1, 0));
	worker = spawn(take_two_and_stay, (void *)1);
	WAIT_UNTIL(has(0, 2));
	kill_and_join(worker);
	CHECK(has(2, 0));

	spawn(take_two_and_stay, (void *)2);
	WAIT_UNTIL(has(0, 2));
	cursor = shmgc_client_id(heap);
	CHECK(shmgc_client_next(heap, &cursor, &client) == 1 && client.jobs == 2);
	waiter = spawn(finish_one, NULL);
	await_syscall(waiter, SYS_ioctl);
	CHECK(!shmgc_evict(heap, client.id));
	join(waiter);
	take(1, 3);
}

static void poll_until_evicted(void *unused __attribute__((unused)))
{
	struct pollfd source = { .fd = shmgc_channel_fd(channel), .events = POLLIN };

	CHECK_EQ(syscall(SYS_ppoll, &source, 1, NULL, NULL, 0), 1);
	CHECK_ERRNO(!shmgc_take(channel, SHMGC_ANY_TAG, 0, 0, &handle, NULL), ENOTCONN);
}

static void are_not_awaited_after_an_eviction(void)
{
	struct pollfd own = { .events = POLLIN };
	struct shmgc_client_info client;
	pid_t worker;

	set_up(0);
	worker = spawn(poll_until_evicted, NULL);
	await_syscall(worker, SYS_ppoll);
	CHECK_EQ(shmgc_client_next(heap, &(uint64_t){ shmgc_client_id(heap) }, &client), 1);
	CHECK(!shmgc_evict(heap, client.id));
	join(worker);
	own.fd = shmgc_channel_fd(channel);
	CHECK_EQ(poll(&own, 1, 0), 0);
}

static void end_with_their_channel_or_a_reset(void)
{
	struct shmgc_client_info client;

	set_up(0);
	CHECK(!send_job(0, 0) && take(0, 1) && !shmgc_channel_unlink(heap, "jobs"));
	shmgc_channel_close(channel);
	CHECK(shmgc_client_next(heap, &(uint64_t){ 0 }, &client) == 1 && !client.jobs);
	CHECK_EQ(stats_of(heap).messages, 0);

	channel = MUST(shmgc_channel_open(heap, "jobs", SHMGC_CREATE, 0));
	CHECK(!send_job(0, 0) && take(0, 1) && !shmgc_reset(heap));
	CHECK_EQ(stats_of(heap).messages, 0);
	tear_down();
}

static void have_a_limit(void)
{
	shmgc_handle parcel;
	uint64_t sequence;

	set_up(1);
	parcel = new_parcel(heap, 100, 0);
	for (unsigned int i = 0; i < SHMGC_JOBS_MAX; i++)
		CHECK(!shmgc_send(channel, parcel, 0, 0, 0) && take(0, 1));
	CHECK(!shmgc_send(channel, parcel, 0, 0, 0));
	CHECK_ERRNO(!shmgc_take(channel, 0, 0, 0, &handle, NULL), ENOSPC);
	sequence = receive(0);
	CHECK(!shmgc_unreceive(channel, handle, &status, sequence));
	CHECK_ERRNO(shmgc_unreceive(channel, handle, &status, sequence), ENOSPC);
	CHECK(has(1, SHMGC_JOBS_MAX));
}

/* For each job, how often it was begun, and whether it was done and then acknowledged. */
struct progress {
	_Atomic uint32_t begun;
	_Atomic bool done;
	_Atomic bool acknowledged;
};

static struct progress *progress;

static void work(void *unused __attribute__((unused)))
{
	struct rng rng = rng_stream(getpid());

	for (;;) {
		shmgc_receipt receipt = take_next(SHMGC_ANY_TAG);
		struct progress *job = &progress[status.tag];

		CHECK(!job->acknowledged);
		CHECK_OP(++job->begun, <=, status.deliveries);
		usleep(rng_below(&rng, 1000));
		if (!rng_below(&rng, 8)) {
			CHECK(!shmgc_give_up(channel, receipt));
			continue;
		}
		job->done = true;
		CHECK(!shmgc_acknowledge(channel, receipt));
		job->acknowledged = true;
	}
}

static void collect(void *unused __attribute__((unused)))
{
	for (;; sleep_ms(20))
		CHECK(!shmgc_collect_with(heap, SHMGC_COLLECT_SHUFFLE, NULL) || errno == EBUSY);
}

static void survive_kills(void)
{
	uint64_t kills = repeats(20, 1000), repeated = 0;
	struct rng rng = rng_stream(0);
	pid_t workers[WORKERS + 1];
	int32_t sent = 0;

	set_up(8);
	progress = shared_memory(JOBS_MAX * sizeof(*progress));
	for (int i = 0; i <= WORKERS; i++)
		workers[i] = spawn(i < WORKERS ? work : collect, NULL);
	for (uint64_t done = 0; done < kills; done++) {
		int victim = rng_below(&rng, WORKERS);

		for (int count = 8 + rng_below(&rng, 16); count; count--)
			CHECK(!send_job(sent++, SHMGC_FOREVER));
		kill_and_join(workers[victim]);
		workers[victim] = spawn(work, NULL);
	}
	WAIT_UNTIL(has(0, 0));
	for (int i = 0; i <= WORKERS; i++)
		kill_and_join(workers[i]);
	for (int32_t i = 0; i < sent; i++) {
		if (!progress[i].done)
			FAIL("job %d of %d was lost", i, sent);
		repeated += progress[i].begun > 1;
	}
	note("%lu kills; %d jobs, of which %lu were begun again", kills, sent, repeated);
	CHECK_EQ(live_bytes(heap), 0);
	tear_down();
}

static const struct test_case cases[] = {
	TEST(are_kept_until_acknowledged),
	TEST(return_to_their_places),
	TEST(are_not_needed_to_undo_a_receive),
	TEST(refuse_other_receipts),
	TEST(return_from_dead_and_evicted_clients),
	TEST(are_not_awaited_after_an_eviction),
	TEST(end_with_their_channel_or_a_reset),
	DAEMON_TEST(have_a_limit),
	TEST(survive_kills),
};

TEST_MAIN(cases)
