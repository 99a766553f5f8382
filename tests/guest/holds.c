// SPDX-License-Identifier: MIT
/* What pins, tickets and messages allow a read-only client that ignores the library's rules. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/parcel.h"
#include "lib/system.h"

#define MANY 400
#define SPREAD 50

static shmgc_heap *heap;
static shmgc_pin *anchor;
static shmgc_channel *channel;
static __u64 object;

static struct raw_client raw;
static __u64 *handles;
static int endpoint;

/* The parcel's bytes look like objects, and the heap has no other. */
static void set_up(void)
{
	shmgc_handle parcel;
	shmgc_thread *t;

	heap = new_heap(16 * MIB);
	channel = MUST(shmgc_channel_open(heap, "c", SHMGC_CREATE, SHMGC_CHANNEL_CAPACITY_MAX));
	parcel = new_parcel(heap, 64, 0);
	t = MUST(shmgc_enter(heap));
	object = (uintptr_t)shmgc_handle_get(t, parcel);
	for (int i = 0; i < 8; i++)
		((__u64 *)object)[i] = SHMGC_HEADER(shmgc_type_id_of((void *)object), 8);
	anchor = MUST(shmgc_pin_open(t, (void *)object, (void *)object, 0));
	shmgc_leave(t);
	collect_verified(heap, 0);
}

static void tear_down(void)
{
	shmgc_pin_close(anchor);
	shmgc_channel_close(channel);
	shmgc_close(heap);
}

/* Trades the attachment that a child has inherited for a stranger's. */
static void attach_raw(void)
{
	int fd = shmgc_export_fd(heap, SHMGC_READ_ONLY);

	tear_down();
	become(BOB);
	handles = raw_attach_handles(&raw, fd, SHMGC_ATTACH_READ_ONLY);
	endpoint = CALL(raw.fd, CHANNEL_OPEN, shmgc_channel_info, .name = "c");
	CHECK(endpoint >= 0);
}

static int pin(uint32_t handle)
{
	return CALL(raw.fd, PIN, shmgc_ioc_pin, .handle = handle);
}

static int issue(uint32_t handle)
{
	return CALL(raw.fd, TICKET_ISSUE, shmgc_ioc_ticket, .handle = handle);
}

static int send(uint32_t handle)
{
	return CALL(raw.fd, SEND, shmgc_ioc_message, .endpoint = endpoint, .handle = handle);
}

static int (*const holders[])(uint32_t handle) = { pin, issue, send };

static void pass_bad_handles(void *unused __attribute__((unused)))
{
	__u64 bad[] = { object + 16, object + 2, object - 8, object - 208, object + MIB, 8, -8ULL };

	attach_raw();
	for (size_t i = 0; i < ARRAY_SIZE(holders); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(bad); j++) {
			handles[0] = bad[j];
			CHECK_ERRNO(holders[i](0), EFAULT);
		}
		CHECK_ERRNO(holders[i](UINT32_MAX), EINVAL);
		handles[0] = object;
		CHECK(!holders[i](0));
	}
	CHECK_ERRNO(CALL(raw.fd, RECEIVE, shmgc_ioc_message, .endpoint = endpoint, .handle = ~0U),
		    EINVAL);
	CHECK_ERRNO(CALL(raw.fd, SEND, shmgc_ioc_message, .endpoint = raw.fd), EBADF);
	CHECK_ERRNO(CALL(raw.fd, UNPIN, shmgc_ioc_index, .index = 1), EINVAL);
}

static void bad_handles_harm_nobody(void)
{
	set_up();
	join(spawn(pass_bad_handles, NULL));
	churn(heap);
	CHECK_EQ(stats_of(heap).messages, 1);
}

static void share_a_bad_range(void *key)
{
	struct shmgc_ioc_pin request = { .offset = 8, .length = -4ULL };

	attach_raw();
	handles[0] = object;
	CHECK(!pin(0) && !ioctl(raw.fd, SHMGC_IOC_PIN_SHARE, &request));
	__atomic_store_n((uint64_t *)key, request.key, __ATOMIC_RELAXED);
	pause();
}

static void keys_are_not_trusted(void)
{
	uint64_t *key = shared_memory(sizeof(*key));

	set_up();
	spawn(share_a_bad_range, key);
	WAIT_UNTIL(__atomic_load_n(key, __ATOMIC_RELAXED));
	CHECK_ERRNO(!shmgc_pin_open_key(heap, *key), ERANGE);
}

static void endpoints_belong_to_one_heap(void)
{
	shmgc_heap *other = new_heap(MIB);
	int fd = shmgc_export_fd(other, 0);

	set_up();
	shmgc_close(other);
	raw_attach_handles(&raw, fd, 0);
	endpoint = shmgc_channel_fd(channel);
	CHECK_ERRNO(send(0), EBADF);
}

static void exhaust_quota(void *holder)
{
	unsigned int count = 0;

	attach_raw();
	handles[0] = object;
	while (!holders[(uintptr_t)holder](0))
		count++;
	CHECK_EQ(errno, EDQUOT);
	CHECK_OP(count, >, 100);
}

/* Messages stay charged to their dead sender, until the heap ends. */
static void the_client_pays(void)
{
	uint64_t metadata;

	set_up();
	metadata = stats_of(heap).metadata_bytes;
	set_parameter("user_bytes", 128 * KIB);
	for (uintptr_t i = 0; i < ARRAY_SIZE(holders); i++) {
		join(spawn(exhaust_quota, (void *)i));
		WAIT_UNTIL(stats_of(heap).pins == 1 && !stats_of(heap).tickets);
	}
	CHECK_OP(stats_of(heap).metadata_bytes, <=, metadata);
	CHECK_OP(stats_of(heap).messages, >, 100);
	tear_down();
	await_no_heaps();
}

static void hold_many(void *unused __attribute__((unused)))
{
	attach_raw();
	CHECK(!CALL(raw.fd, HANDLES, shmgc_ioc_handles, .count = MANY * SPREAD));
	for (uint32_t handle = 0; handle < MANY * SPREAD; handle += SPREAD) {
		handles[handle] = object;
		for (size_t i = 0; i < ARRAY_SIZE(holders); i++)
			CHECK(!holders[i](handle));
	}
	CHECK(CALL(raw.fd, CLONE, shmgc_ioc_flags) >= 0 && !raise(SIGSTOP));
}

/* The kernel copies and lists in batches, and cycles come between those. */
static void listings_and_clones_are_whole(void)
{
	static struct shmgc_held entries[7 * MANY];
	pid_t pid;

	set_up();
	cycler_start(heap);
	pid = spawn(hold_many, NULL);
	CHECK_EQ(waitpid(pid, NULL, WUNTRACED), pid);
	for (int round = 0; round < 10; round++) {
		long count = shmgc_list_held(heap, entries, ARRAY_SIZE(entries));
		unsigned int kinds[SHMGC_HELD_MESSAGE + 1] = {};

		CHECK_EQ(count, 6 * MANY + 4);
		CHECK_EQ(shmgc_list_held(heap, entries, MANY), count);
		while (count--) {
			CHECK_EQ(entries[count].ref, object);
			kinds[entries[count].kind]++;
		}
		/* This process and the cycler have a handle and a pin each. */
		CHECK_EQ(kinds[SHMGC_HELD_HANDLE], 2 * MANY + 2);
		CHECK_EQ(kinds[SHMGC_HELD_PIN], 2 * MANY + 2);
		CHECK_EQ(kinds[SHMGC_HELD_TICKET], MANY);
	}
}

static void clients_have_a_limit(void)
{
	int fd = shmgc_export_fd(new_heap(MIB), 0), clients = 1;

	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 20000, 20000 }));
	while (CALL(fd, ATTACH, shmgc_ioc_flags) >= 0)
		clients++;
	CHECK_EQ(errno, ENOSPC);
	CHECK_EQ(clients, 16384);
}

static void take_every_slot(void *fd)
{
	raw_attach(&raw, (intptr_t)fd, 0);
	while (!CALL(raw.fd, THREAD_ADD, shmgc_ioc_index))
		;
	CHECK(errno == ENOSPC && !raise(SIGSTOP));
}

static void threads_have_a_limit(void)
{
	intptr_t fd;

	heap = MUST(shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	fd = shmgc_export_fd(heap, 0);
	for (int i = 0; i < 16; i++)
		CHECK_OP(waitpid(spawn(take_every_slot, (void *)fd), NULL, WUNTRACED), >, 0);
	CHECK_EQ(stats_of(heap).threads, 65536);
	CHECK_ERRNO(!shmgc_enter(MUST(shmgc_open_fd(fd, 0))), ENOSPC);
	CHECK(!shmgc_collect(heap));
}

static void holds_have_a_limit(void)
{
	static const unsigned int limits[] = { SHMGC_PINS_MAX, SHMGC_TICKETS_MAX };
	char name[16];

	set_up();
	for (int count = 1; count < SHMGC_CHANNELS_MAX; count++) {
		snprintf(name, sizeof(name), "%d", count);
		shmgc_channel_close(MUST(shmgc_channel_open(heap, name, SHMGC_CREATE, 0)));
	}
	CHECK_ERRNO(!shmgc_channel_open(heap, "more", SHMGC_CREATE, 0), ENOSPC);

	attach_raw();
	handles[0] = object;
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		for (unsigned int count = 0; count < limits[i]; count++)
			CHECK(!holders[i](0));
		CHECK_ERRNO(holders[i](0), ENOSPC);
	}
}

static const struct test_case cases[] = {
	TEST(bad_handles_harm_nobody),	     TEST(keys_are_not_trusted),
	TEST(endpoints_belong_to_one_heap),  TEST(the_client_pays),
	TEST(listings_and_clones_are_whole), TEST(clients_have_a_limit),
	TEST(threads_have_a_limit),	     TEST(holds_have_a_limit),
};

TEST_MAIN(cases)
