// SPDX-License-Identifier: MIT
/*
 * Each allocation and user copy of each ioctl fails in turn.
 *
 * Every attempt gets a new heap. The call must give a clean error or succeed
 * all the same; after an error it must succeed when it is repeated. Then the
 * heap must verify, and closing it must give back all that was charged.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/inject.h"
#include "lib/raw.h"
#include "lib/system.h"

#define NAME "faults"

/* Each stage includes those before it. */
enum stage {
	DEVICE,
	HEAP,
	CLIENT,
	OBJECT,
	SHARED,
	/* These two follow OBJECT. */
	UNMAPPED,
	CHECKING,
};

static int device, heap;
static struct raw_client client;
static struct shmgc_ioc_alloc object; /* in handle 0 */
static struct shmgc_ioc_root root;
static struct shmgc_ioc_pin pin;
static struct shmgc_ioc_ticket ticket;
static bool ticket_opened;
static int endpoint; /* of a channel with two messages */
static struct shmgc_ioc_message job; /* taken from that channel besides */
static struct shmgc_ioc_claim claim;
static uint64_t buffer[512];

static int define_type(void)
{
	static const uint64_t first_word = 1;

	return CALL(heap, TYPE_DEFINE, shmgc_ioc_type, .name = "type", .size = 8, .element_size = 8,
		    .refs = (uintptr_t)&first_word, .element_refs = (uintptr_t)&first_word,
		    .description = (uintptr_t) "text", .description_size = 4);
}

static int get_type(void)
{
	return CALL(heap, TYPE_GET, shmgc_ioc_type, .id = 1, .size = 8, .element_size = 8,
		    .refs = (uintptr_t)buffer, .element_refs = (uintptr_t)buffer,
		    .description = (uintptr_t)buffer, .description_size = sizeof(buffer));
}

static int allocate(uint64_t length)
{
	object = (struct shmgc_ioc_alloc){ client.slot->index, 0, SHMGC_HEADER(1, length), 0 };
	return ioctl(client.fd, SHMGC_IOC_ALLOC, &object);
}

static int open_root(void)
{
	root = (struct shmgc_ioc_root){ .flags = SHMGC_OPEN_CREATE, .name = "root" };
	return ioctl(client.fd, SHMGC_IOC_ROOT_OPEN, &root);
}

static int create_heap(void)
{
	return CALL(device, OPEN, shmgc_ioc_open, .flags = SHMGC_OPEN_CREATE, .name = NAME,
		    .config.max_size = MIB);
}

/* The object's zeroes are a request to set nothing, which the kernel faults in. */
static int map_and_touch(void)
{
	if (munmap((void *)client.layout.data, client.layout.data_size) ||
	    raw_map_data(&client, PROT_READ | PROT_WRITE))
		return -1;
	return ioctl(heap, SHMGC_IOC_SET, object.object);
}

/* The fault has the page copied, and the call compares it. */
static int touch_and_check(void)
{
	if (ioctl(heap, SHMGC_IOC_SET, object.object))
		return -1;
	return CALL(client.fd, CHECK, shmgc_ioc_check, .entries = (uintptr_t)buffer, .count = 8);
}

static int pin_object(void)
{
	pin = (struct shmgc_ioc_pin){};
	return ioctl(client.fd, SHMGC_IOC_PIN, &pin);
}

static int issue_ticket(void)
{
	ticket = (struct shmgc_ioc_ticket){};
	return ioctl(client.fd, SHMGC_IOC_TICKET_ISSUE, &ticket);
}

/* A caller that cannot be given the replacement has lost its ticket. */
static int open_by_ticket(void)
{
	int fd = CALL(device, TICKET_OPEN, shmgc_ioc_ticket, .ticket = ticket.ticket);

	ticket_opened = true;
	if (fd < 0 && errno == EFAULT) {
		CHECK(!issue_ticket());
		errno = EFAULT;
	}
	return fd;
}

static int open_channel(void)
{
	return CALL(client.fd, CHANNEL_OPEN, shmgc_channel_info, .flags = SHMGC_OPEN_CREATE,
		    .name = "channel");
}

static int copy_endpoint(void)
{
	return CALL(client.fd, ENDPOINT, shmgc_ioc_endpoint, .endpoint = endpoint,
		    .action = SHMGC_ENDPOINT_COPY);
}

static int send_object(void)
{
	return CALL(client.fd, SEND, shmgc_ioc_message, .endpoint = endpoint);
}

static int take_job(void)
{
	job = (struct shmgc_ioc_message){ .endpoint = endpoint };
	return ioctl(client.fd, SHMGC_IOC_TAKE, &job);
}

static int acknowledge_job(void)
{
	return CALL(client.fd, SETTLE, shmgc_ioc_settle, endpoint, SHMGC_SETTLE_ACKNOWLEDGE,
		    job.receipt);
}

static int unreceive_object(void)
{
	return CALL(client.fd, UNRECEIVE, shmgc_ioc_message, .endpoint = endpoint,
		    .status.deliveries = 1, .sequence = 1);
}

static int claim_lock(void)
{
	claim = (struct shmgc_ioc_claim){ .permits = 1, .name = "lock" };
	return ioctl(client.fd, SHMGC_IOC_CLAIM, &claim);
}

static void set_up(enum stage stage)
{
	if (stage < HEAP)
		return;
	heap = create_heap();
	CHECK(heap >= 0);
	if (stage < CLIENT)
		return;
	CHECK(!define_type());
	raw_attach(&client, heap, stage == CHECKING ? SHMGC_ATTACH_CHECK : 0);
	if (stage < OBJECT)
		return;
	CHECK(!open_root() && !CALL(client.fd, HANDLES, shmgc_ioc_handles, .count = 1) &&
	      !allocate(64));
	*(uint8_t *)client.layout.dirty = 1;
	*(uint64_t *)client.layout.handles = object.object;
	if (stage == UNMAPPED)
		CHECK(!munmap((void *)client.layout.data, client.layout.data_size));
	client.slot->state = stage == CHECKING;
	if (stage != SHARED)
		return;
	CHECK(!pin_object() && !ioctl(client.fd, SHMGC_IOC_PIN_SHARE, &pin) && !issue_ticket());
	endpoint = open_channel();
	CHECK(!send_object() && !send_object() && !send_object() && !take_job() && !claim_lock());
}

static void tear_down(enum stage stage)
{
	if (stage == SHARED)
		CHECK(!close(endpoint));
	if (stage >= CLIENT) {
		if (stage == CHECKING)
			client.slot->state = 0;
		CHECK(!CALL(heap, COLLECT, shmgc_ioc_collect, .flags = SHMGC_COLLECT_VERIFY));
		raw_detach(&client);
	}
	if (stage >= HEAP)
		CHECK(!close(heap));
	CHECK(!CALL(device, UNLINK, shmgc_ioc_unlink, .name = NAME) || errno == ENOENT);
	/* An opened ticket would keep the heap for a minute. */
	if (ticket_opened)
		set_parameter("ticket_linger_max_ms", 0);
	await_no_heaps();
}

/* Returns false once @nth is past the call's last chance to fail. */
static bool attempt(enum stage stage, int (*call)(void), unsigned int nth, unsigned int *errors)
{
	bool injected;
	int result;

	set_up(stage);
	inject_arm(nth);
	result = call();
	injected = !inject_disarm();
	if (result < 0) {
		/* An allocation asks for a cycle before it gives up. */
		if (!injected || (errno != ENOMEM && errno != EFAULT && errno != EAGAIN))
			FAIL("the call failed with failure %u armed", nth);
		++*errors;
		result = call();
		if (result < 0)
			FAIL("the call cannot be repeated after failure %u", nth);
	}
	if (result > 0)
		CHECK(!close(result));
	tear_down(stage);
	return injected;
}

static void fail_in_turn(enum stage stage, int (*call)(void))
{
	unsigned int nth = 1, errors = 0;

	/* So that a name has to make its scope, and none outlasts a case that fails. */
	CHECK(!unshare(CLONE_NEWIPC));
	device = open(SHMGC_DEVICE, O_RDWR);
	inject_init();
	while (attempt(stage, call, nth, &errors))
		nth++;
	note("%u failures gave %u errors", nth - 1, errors);
	CHECK(errors);
}

static struct test_case cases[256];
static size_t nr_cases;

/* Adds a case. @call returns a descriptor, 0 or -1, and needs what @stage sets up. */
#define FAULTS(name, stage, call)                                                    \
	static int call_##name(void)                                                 \
	{                                                                            \
		return call;                                                         \
	}                                                                            \
	static void fail_##name(void)                                                \
	{                                                                            \
		fail_in_turn(stage, call_##name);                                    \
	}                                                                            \
	static void __attribute__((constructor)) add_##name(void)                    \
	{                                                                            \
		cases[nr_cases++] = (struct test_case)TEST_WITHIN(fail_##name, 200); \
	}

FAULTS(version, DEVICE, CALL(device, VERSION, shmgc_ioc_version));
FAULTS(create, DEVICE, create_heap());
FAULTS(open, HEAP, CALL(device, OPEN, shmgc_ioc_open, .name = NAME));
FAULTS(unlink, HEAP, CALL(device, UNLINK, shmgc_ioc_unlink, .name = NAME));
FAULTS(heap_next, HEAP, CALL(device, HEAP_NEXT, shmgc_heap_info));
FAULTS(info, HEAP, CALL(heap, INFO, shmgc_heap_info));
FAULTS(reopen, HEAP, CALL(heap, REOPEN, shmgc_ioc_flags));
FAULTS(attach, HEAP, CALL(heap, ATTACH, shmgc_ioc_flags));
FAULTS(set, HEAP, CALL(heap, SET, shmgc_ioc_set, SHMGC_SET_MIN_SIZE, .config.min_size = 128 * KIB));
FAULTS(stats, HEAP, CALL(heap, STATS, shmgc_heap_stats));
FAULTS(pauses, HEAP, CALL(heap, PAUSES, shmgc_ioc_pauses, .counts = (uintptr_t)buffer));
FAULTS(collect, OBJECT, CALL(heap, COLLECT, shmgc_ioc_collect, .flags = SHMGC_COLLECT_SHUFFLE));
FAULTS(type_define, HEAP, define_type());
FAULTS(type_get, CLIENT, get_type());
FAULTS(root_next, OBJECT, CALL(heap, ROOT_NEXT, shmgc_ioc_root));
FAULTS(root_unlink, OBJECT, CALL(heap, ROOT_UNLINK, shmgc_ioc_root, .name = "root"));
FAULTS(client_next, CLIENT, CALL(heap, CLIENT_NEXT, shmgc_client_info));
FAULTS(evict, OBJECT, CALL(heap, EVICT, shmgc_ioc_id, client.layout.id));
FAULTS(reset, OBJECT, CALL(heap, RESET, shmgc_ioc_flags));
FAULTS(held, OBJECT, CALL(heap, HELD, shmgc_ioc_held, .entries = (uintptr_t)buffer, .capacity = 8));
FAULTS(locate, OBJECT, CALL(heap, LOCATE, shmgc_ioc_locate, .address = object.object));
FAULTS(layout, CLIENT, CALL(client.fd, LAYOUT, shmgc_client_layout));
FAULTS(map, OBJECT, map_and_touch());
FAULTS(thread_add, CLIENT, CALL(client.fd, THREAD_ADD, shmgc_ioc_index));
FAULTS(thread_remove, CLIENT, CALL(client.fd, THREAD_REMOVE, shmgc_ioc_index));
FAULTS(alloc_small, CLIENT, allocate(1));
FAULTS(alloc_large, CLIENT, allocate(10000));
FAULTS(sync, CLIENT, CALL(client.fd, SYNC, shmgc_ioc_sync));
FAULTS(reserve, CLIENT, CALL(client.fd, RESERVE, shmgc_ioc_reserve, .bytes = 100000));
FAULTS(handles, OBJECT, CALL(client.fd, HANDLES, shmgc_ioc_handles, .count = 1024));
FAULTS(clone, SHARED, CALL(client.fd, CLONE, shmgc_ioc_flags));
FAULTS(restrict, UNMAPPED, CALL(client.fd, RESTRICT, shmgc_ioc_flags));
FAULTS(check, CHECKING, touch_and_check());
FAULTS(root_open, CLIENT, open_root());
FAULTS(root_close, OBJECT, CALL(client.fd, ROOT_CLOSE, shmgc_ioc_index, .index = root.index));
FAULTS(root_wake, OBJECT, CALL(client.fd, ROOT_WAKE, shmgc_ioc_index, .index = root.index));
FAULTS(root_watch, OBJECT, CALL(client.fd, ROOT_WATCH, shmgc_ioc_index, .index = root.index));
FAULTS(pin, OBJECT, pin_object());
FAULTS(pin_share, SHARED, CALL(client.fd, PIN_SHARE, shmgc_ioc_pin, .id = pin.id));
FAULTS(pin_key, SHARED, CALL(client.fd, PIN_KEY, shmgc_ioc_pin, .key = pin.key));
FAULTS(unpin, SHARED, CALL(client.fd, UNPIN, shmgc_ioc_index, .index = pin.id));
FAULTS(ticket_issue, OBJECT, issue_ticket());
FAULTS(ticket_open, SHARED, open_by_ticket());
FAULTS(ticket_redeem, SHARED, ioctl(client.fd, SHMGC_IOC_TICKET_REDEEM, &ticket));
FAULTS(ticket_revoke, SHARED, ioctl(client.fd, SHMGC_IOC_TICKET_REVOKE, &ticket));
FAULTS(channel_open, CLIENT, open_channel());
FAULTS(channel_next, SHARED, CALL(heap, CHANNEL_NEXT, shmgc_channel_info));
FAULTS(channel_unlink, SHARED, CALL(heap, CHANNEL_UNLINK, shmgc_channel_info, .name = "channel"));
FAULTS(endpoint, SHARED, copy_endpoint());
FAULTS(send, SHARED, send_object());
FAULTS(receive, SHARED, CALL(client.fd, RECEIVE, shmgc_ioc_message, .endpoint = endpoint));
FAULTS(take, SHARED, take_job());
FAULTS(settle, SHARED, acknowledge_job());
FAULTS(unreceive, SHARED, unreceive_object());
FAULTS(length, SHARED, CALL(client.fd, LENGTH, shmgc_ioc_length, .endpoint = endpoint));
FAULTS(claim, CLIENT, claim_lock());
FAULTS(claim_wait, SHARED, CALL(client.fd, CLAIM_WAIT, shmgc_ioc_claim_wait, .id = claim.id));
FAULTS(claim_end, SHARED, CALL(client.fd, CLAIM_END, shmgc_ioc_claim_end, .id = claim.id));
FAULTS(claim_watch, SHARED, CALL(client.fd, CLAIM_WATCH, shmgc_ioc_id, claim.id));
FAULTS(claim_next, SHARED, CALL(heap, CLAIM_NEXT, shmgc_claim_info));

int main(int argc, char **argv)
{
	inject_allow_all();
	test_main(cases, nr_cases, 1, argc, argv);
}
