// SPDX-License-Identifier: MIT
/* Bad requests on shmgcd's socket get an error, and another client goes on working meanwhile. */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../guest/lib/loops.h"
#include "../guest/lib/wire.h"

#define ADDRESS 0x10000

static char bytes[64 * KIB];
static struct loops *loops;
static struct worker *bystander;
static int heap_fd, connection;

static void set_up(void)
{
	loops = loops_open(new_heap(8 * MIB));
	bystander = worker_start(loops);
	heap_fd = shmgc_export_fd(loops->heap, 0);
	connection = wire_connect();
}

static void check_nobody_is_harmed(void)
{
	worker_await_step(bystander);
	loops_verify(loops);
	worker_finish(bystander);
}

static int64_t result_of(const struct shmgc__wire_request *request, size_t size, const int *fds,
			 unsigned int nr_fds)
{
	struct shmgc__wire_reply reply;

	wire_send(connection, request, bytes, size, fds, nr_fds);
	reply = wire_receive(connection, bytes, sizeof(bytes));
	CHECK_EQ(reply.kind, SHMGC__WIRE_DONE);
	return reply.result;
}

static int64_t ioctl_result(uint64_t command, size_t size, int fd)
{
	return result_of(REQUEST(IOCTL, .command = command, .address = ADDRESS), size, &fd, 1);
}

static void check_connection_works(void)
{
	CHECK_EQ(ioctl_result(SHMGC_IOC_INFO, 0, heap_fd), 0);
	CHECK_EQ(((struct shmgc_heap_info *)bytes)->id, shmgc_heap_id(loops->heap));
}

static void malformed_headers(void)
{
	static const uint32_t kinds[] = { 0, SHMGC__WIRE_ANSWER, SHMGC__WIRE_DONE,
					  SHMGC__WIRE_PROBE + 1, UINT32_MAX };
	struct shmgc__wire_request request = *REQUEST(OPEN);

	set_up();
	for (size_t size = 0; size < sizeof(request); size++) {
		memcpy(bytes, &request, sizeof(request));
		CHECK_EQ(result_of(NULL, size, NULL, 0), -EPROTO);
	}
	request.version++;
	CHECK_EQ(result_of(&request, 0, NULL, 0), -EPROTO);
	request.version--;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		request.kind = kinds[i];
		CHECK_EQ(result_of(&request, 0, NULL, 0), -EPROTO);
	}
	memset(bytes, 'a', 200);
	CHECK_EQ(result_of(REQUEST(ATTRIBUTE), 200, NULL, 0), -EPROTO);
	bytes[199] = 0;
	CHECK_EQ(result_of(REQUEST(ATTRIBUTE), 200, NULL, 0), -ENOENT);
	check_connection_works();
	check_nobody_is_harmed();
}

static void oversized_requests(void)
{
	uint64_t largest = SHMGC_IOC_INFO | IOCSIZE_MASK;

	set_up();
	CHECK_EQ(result_of(REQUEST(OPEN), SHMGC__WIRE_PAYLOAD_MAX + 1, NULL, 0), -EMSGSIZE);
	CHECK_EQ(result_of(REQUEST(OPEN), sizeof(bytes), NULL, 0), -EMSGSIZE);
	CHECK_EQ(ioctl_result(largest, 0, heap_fd), -E2BIG);
	CHECK_EQ(ioctl_result(SHMGC_IOC_INFO | 1ULL << 32, 0, heap_fd), -ENOTTY);
	CHECK_EQ(ioctl_result(SHMGC_IOC_SET, sizeof(struct shmgc_ioc_set) - 1, heap_fd), -EPROTO);
	CHECK_EQ(ioctl_result(SHMGC_IOC_INFO, 1, heap_fd), -EPROTO);
	check_connection_works();
	check_nobody_is_harmed();
}

static void wrong_descriptors(void)
{
	int pipes[2], many[12];

	set_up();
	CHECK(!pipe2(pipes, O_NONBLOCK));
	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = pipes[1];
	CHECK_EQ(result_of(REQUEST(IOCTL, .command = SHMGC_IOC_INFO), 0, NULL, 0), -EBADF);
	CHECK_EQ(ioctl_result(SHMGC_IOC_INFO, 0, pipes[1]), -ENOTTY);
	CHECK_EQ(ioctl_result(SHMGC_IOC_INFO, 0, connection), -ENOTTY);
	CHECK_EQ(ioctl_result(SHMGC_IOC_LAYOUT, 0, heap_fd), -ENOTTY);
	CHECK_EQ(result_of(REQUEST(MAP), 0, &heap_fd, 1), -ENODEV);
	CHECK_EQ(result_of(REQUEST(READ, .size = UINT64_MAX), 0, &heap_fd, 1), -EINVAL);
	CHECK_EQ(result_of(REQUEST(TOUCH), 0, &heap_fd, 1), -EINVAL);
	CHECK_EQ(result_of(REQUEST(CONNECT), 0, &pipes[1], 1), -EBADF);
	CHECK_EQ(result_of(REQUEST(OPEN), 0, many, SHMGC__WIRE_FDS_MAX + 1), -EMSGSIZE);
	CHECK_EQ(result_of(REQUEST(OPEN), 0, many, ARRAY_SIZE(many)), -EMSGSIZE);
	check_connection_works();

	/* The daemon has kept none of them. */
	close(pipes[1]);
	WAIT_UNTIL(!read(pipes[0], bytes, 1));
	check_nobody_is_harmed();
}

static void rights_stay_with_the_descriptor(void)
{
	int reader;

	set_up();
	reader = shmgc_export_fd(loops->heap, SHMGC_READ_ONLY);
	CHECK_EQ(ioctl_result(SHMGC_IOC_COLLECT, sizeof(struct shmgc_ioc_collect), reader), -EROFS);
	CHECK_EQ(ioctl_result(SHMGC_IOC_RESET, sizeof(struct shmgc_ioc_flags), reader), -EROFS);
	CHECK_EQ(ioctl_result(SHMGC_IOC_ATTACH, sizeof(struct shmgc_ioc_flags), reader), -EROFS);
	check_nobody_is_harmed();
}

/* Leaves the daemon waiting for the 8 bytes of a type's description. */
static void start_definition(void)
{
	struct shmgc_ioc_type type = {
		.size = 8, .description = 8, .description_size = 8, .name = "t"
	};

	wire_send(connection, REQUEST(IOCTL, .command = SHMGC_IOC_TYPE_DEFINE, .address = ADDRESS),
		  &type, sizeof(type), &heap_fd, 1);
	CHECK_EQ(wire_receive(connection, NULL, 0).kind, SHMGC__WIRE_FETCH);
}

static void bad_answers(void)
{
	uint64_t types;

	set_up();
	types = stats_of(loops->heap).types;
	start_definition();
	CHECK_EQ(result_of(REQUEST(ANSWER), 7, NULL, 0), -EFAULT);
	start_definition();
	CHECK_EQ(result_of(REQUEST(ANSWER, .command = 1), 8, NULL, 0), -EFAULT);
	check_connection_works();

	/* These two leave the ends out of step, so the connection is closed. */
	start_definition();
	CHECK_EQ(result_of(REQUEST(ANSWER), 9, NULL, 0), -EFAULT);
	CHECK(!wire_receive(connection, NULL, 0).kind);
	connection = wire_connect();
	start_definition();
	CHECK_EQ(result_of(REQUEST(OPEN), 0, NULL, 0), -EFAULT);
	CHECK(!wire_receive(connection, NULL, 0).kind);

	CHECK_EQ(stats_of(loops->heap).types, types);
	check_nobody_is_harmed();
}

static void clients_that_never_answer_or_read(void)
{
	struct shmgc__wire_request request = *REQUEST(OPEN);
	int deaf;

	set_up();
	start_definition();
	deaf = wire_connect();
	while (send(deaf, &request, sizeof(request), MSG_DONTWAIT) > 0)
		;
	CHECK_EQ(errno, EAGAIN);
	bytes_type(new_heap(MIB));
	check_nobody_is_harmed();
}

static void a_descriptor_that_is_written_to_or_shut_down(void)
{
	set_up();
	while (send(heap_fd, bytes, KIB, MSG_DONTWAIT) > 0)
		;
	check_connection_works();
	CHECK(!shutdown(heap_fd, SHUT_RDWR));
	WAIT_UNTIL(ioctl_result(SHMGC_IOC_INFO, 0, heap_fd) == -ENOTCONN);
	check_nobody_is_harmed();
}

static const struct test_case cases[] = {
	TEST(malformed_headers),
	TEST(oversized_requests),
	TEST(wrong_descriptors),
	TEST(rights_stay_with_the_descriptor),
	TEST(bad_answers),
	TEST(clients_that_never_answer_or_read),
	TEST(a_descriptor_that_is_written_to_or_shut_down),
};

TEST_MAIN(cases)
