// SPDX-License-Identifier: MIT
/*
 * The wire protocol under libFuzzer. The daemon's server runs in this process, and an input is a
 * script of messages to it, well-formed or not. Every request must get a reply or end its
 * connection, and once all is closed and unlinked, nothing may be left.
 */
#include <sys/socket.h>
#include <unistd.h>

#include <linux/sizes.h>

#include "base/arena.h"
#include "base/quota.h"
#include "host/cgroup.h"
#include "server/connection.h"
#include "server/message.h"
#include "services/registry.h"

#define FILES 8
#define expect(condition) ((void)WARN_ON_ONCE(!(condition)))

static const u32 commands[] = {
#include "commands.inc"
};

static const u8 *script, *script_end;
static int connection = -1;
/* The descriptors that have come back. The first is the device. */
static int files[FILES];
static unsigned int nr_received;
static u64 last_claim; /* ids only rise, so a script cannot know them */
static char payload[SHMGC__WIRE_COPY_MAX + 1];
static char last_reply[SHMGC__WIRE_COPY_MAX] ____cacheline_aligned;

/* These two take the place of the daemon's, so that no input can fill the machine. */
void shmgc_cgroup_init(void)
{
	shmgc_arena_size = 64ULL * SZ_1G;
}

bool shmgc_cgroup_has_room(size_t bytes)
{
	return shmgc_quota_total() + bytes < SZ_16M;
}

bool shmgc_system_has_room(size_t bytes)
{
	return true;
}

static u64 next(unsigned int bytes)
{
	u64 value = 0;

	while (bytes-- && script < script_end)
		value = value << 8 | *script++;
	return value;
}

static bool rarely(void)
{
	return next(1) >= 248;
}

static void transmit(const struct shmgc__wire_request *header, size_t size, int *fds, size_t count)
{
	struct iovec parts[] = { { (void *)header, min(size, sizeof(*header)) }, { payload } };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(4 * sizeof(int))];
	} control = { .header = { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr envelope = { .msg_iov = parts, .msg_iovlen = 2, .msg_control = &control };

	parts[1].iov_len = size - parts[0].iov_len;
	if (count) {
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
		envelope.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	expect(TEMP_FAILURE_RETRY(sendmsg(connection, &envelope, MSG_NOSIGNAL)) >= 0 ||
	       errno == EPIPE || errno == ECONNRESET);
}

static void say(enum shmgc__wire_kind kind, size_t size)
{
	struct shmgc__wire_request header = { SHMGC__WIRE_VERSION, kind };

	transmit(&header, sizeof(header) + size, NULL, 0);
}

static void keep_file(int fd)
{
	int *place = &files[nr_received ? 1 + (nr_received - 1) % (FILES - 1) : 0];

	if (*place)
		close(*place);
	*place = fd;
	nr_received++;
}

/* Returns false at the connection's end. */
static bool receive(struct shmgc__wire_reply *reply)
{
	struct iovec parts[] = { { reply, sizeof(*reply) }, { last_reply, sizeof(last_reply) } };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control;
	struct msghdr envelope = { NULL, 0, parts, 2, &control, sizeof(control) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(connection, &envelope, 0));

	if (size <= 0)
		return false;
	expect(size >= sizeof(*reply) && reply->version == SHMGC__WIRE_VERSION);
	if (envelope.msg_controllen)
		keep_file(*(int *)CMSG_DATA(&control.header));
	return true;
}

/* Returns the call's result. */
static long await_reply(void)
{
	struct shmgc__wire_reply reply;

	while (receive(&reply)) {
		if (reply.kind == SHMGC__WIRE_DONE) {
			expect(reply.result > -ERESTARTSYS);
			return reply.result;
		}
		expect(reply.size <= SHMGC__WIRE_COPY_MAX);
		if (reply.kind == SHMGC__WIRE_STORE)
			TEMP_FAILURE_RETRY(recv(connection, last_reply, sizeof(last_reply), 0));
		else
			say(rarely() ? SHMGC__WIRE_OPEN : SHMGC__WIRE_ANSWER,
			    reply.size + rarely());
	}
	close(connection);
	connection = -1;
	return -ENOTCONN;
}

static void connect_again(void)
{
	int ends[2];

	if (connection >= 0)
		close(connection);
	expect(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	connection = ends[0];
	connection_start(ends[1]);
	expect(!await_reply());
}

/* Mostly zeroes, or the last reply, since most fields must be small or have come from there. */
static void make_payload(void)
{
	memset(payload, 0, SHMGC__WIRE_PAYLOAD_MAX);
	if (next(1) % 4 == 3)
		memcpy(payload, last_reply, SHMGC__WIRE_PAYLOAD_MAX);
	else if (next(1) % 4 == 3)
		memcpy(payload, &(u64){ last_claim - next(1) % 2 }, sizeof(u64));
	for (unsigned int changes = next(1) % 8; changes; changes--) {
		size_t at = rarely() ? next(2) % 512 : next(1) % 12 * sizeof(u32);

		payload[at] = next(1) % 2 ? next(1) : 1;
	}
}

static void step(void)
{
	const struct shmgc_client_layout *layout = (void *)last_reply;
	struct shmgc__wire_request header = { SHMGC__WIRE_VERSION + rarely(), SHMGC__WIRE_IOCTL };
	size_t size = sizeof(header), count = 0;
	int fds[4];

	if (next(1) % 4 == 3)
		header.kind = next(1) % (SHMGC__WIRE_PROBE + 2);
	header.thread = rarely();
	header.command = commands[next(1) % ARRAY_SIZE(commands)] ^ (rarely() ? next(5) : 0);
	header.address = rarely() ? next(8) : layout->control;
	header.size = rarely() ? next(8) : layout->control_size;
	make_payload();
	if (header.command & IOC_IN)
		size += _IOC_SIZE(header.command);
	if (rarely())
		size = next(2) % (2 * SHMGC__WIRE_PAYLOAD_MAX);
	for (unsigned int wanted = rarely() ? next(1) % 5 : 2; wanted; wanted--) {
		fds[count] = files[next(1) % FILES];
		count += !!fds[count];
	}

	/* A connection that is made out of a file would keep that file for as long as it lasts. */
	if (header.kind == SHMGC__WIRE_CONNECT && count == 1)
		count = 0;
	transmit(&header, size, fds, count);
	/* Whatever would wait is interrupted, and an interrupt has no reply. */
	say(SHMGC__WIRE_INTERRUPT, 0);
	if (header.kind == SHMGC__WIRE_INTERRUPT || await_reply() == -EFAULT || connection < 0)
		connect_again();
}

static long ioctl_on(int fd, u32 command, const void *argument)
{
	struct shmgc__wire_request header = { SHMGC__WIRE_VERSION, SHMGC__WIRE_IOCTL };
	size_t size = command & IOC_IN ? _IOC_SIZE(command) : 0;

	header.command = command;
	memcpy(payload, argument, size);
	transmit(&header, sizeof(header) + size, &fd, 1);
	return await_reply();
}

/* Gives the script a heap, a bound client with handles, an endpoint, and a lock with a waiter. */
static void prepare(void)
{
	struct shmgc_ioc_open heap = { .flags = SHMGC_OPEN_CREATE, .config.max_size = SZ_1M };
	struct shmgc_channel_info channel = { .flags = SHMGC_OPEN_CREATE, .name = "\1" };
	struct shmgc_ioc_claim claim = { .permits = 1, .name = "\1" };
	const struct shmgc_client_layout *layout = (void *)last_reply;
	struct shmgc__wire_request map = { SHMGC__WIRE_VERSION, SHMGC__WIRE_MAP };

	connect_again();
	say(SHMGC__WIRE_OPEN, 0);
	expect(!await_reply() && !ioctl_on(files[0], SHMGC_IOC_OPEN, &heap));
	expect(!ioctl_on(files[1], SHMGC_IOC_ATTACH, &(struct shmgc_ioc_flags){}));
	expect(!ioctl_on(files[2], SHMGC_IOC_LAYOUT, layout));
	map.address = layout->control;
	map.size = layout->control_size;
	transmit(&map, sizeof(map), &files[2], 1);
	expect(!await_reply());
	expect(!ioctl_on(files[2], SHMGC_IOC_HANDLES, &(struct shmgc_ioc_handles){ 1 }));
	expect(!ioctl_on(files[2], SHMGC_IOC_CHANNEL_OPEN, &channel));
	for (int i = 0; i < 2; i++)
		expect(!ioctl_on(files[2], SHMGC_IOC_CLAIM, &claim));
	last_claim = ((const struct shmgc_ioc_claim *)last_reply)->id;
}

static void clean_up(void)
{
	static const char no_lingering[] = "parameters/ticket_linger_max_ms\0000";
	const struct shmgc_heap_info *found = (void *)last_reply;

	connect_again();
	while (!ioctl_on(files[0], SHMGC_IOC_HEAP_NEXT, &(struct shmgc_heap_info){}))
		expect(!ioctl_on(files[0], SHMGC_IOC_UNLINK,
				 &(struct shmgc_ioc_unlink){ found->id }));
	for (int i = 0; i < FILES; i++) {
		if (files[i])
			close(files[i]);
		files[i] = 0;
	}
	nr_received = 0;

	/* A leak makes this last until libFuzzer's time limit. */
	while (shmgc_registry_count() || shmgc_quota_total()) {
		memcpy(payload, no_lingering, sizeof(no_lingering));
		say(SHMGC__WIRE_ATTRIBUTE, sizeof(no_lingering));
		expect(!await_reply());
	}
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	expect(!server_init());
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	script = data;
	script_end = data;
	prepare();
	for (script_end = data + size; script < script_end;)
		step();
	clean_up();
	return 0;
}
