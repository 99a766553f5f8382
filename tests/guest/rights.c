// SPDX-License-Identifier: MIT
/* Who may open a heap, descriptors that carry rights, and read-only clients. */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/raw.h"
#include "lib/system.h"

#define HEAP_SIZE (2 * MIB)

static const char name[] = "rights";
static uint64_t id;

static void create_as_alice(void *arg __attribute__((unused)))
{
	become(ALICE);
	loops_open(MUST(shmgc_open(name, SHMGC_CREATE | SHMGC_EXCLUSIVE, NULL)));
}

static void set_mode_as_alice(void *mode)
{
	shmgc_heap *heap;

	become(ALICE);
	heap = MUST(shmgc_open(name, 0, NULL));
	CHECK(!shmgc_set_options(heap, SHMGC_SET_MODE, &SHMGC_OPTIONS(.mode = (uintptr_t)mode)));
	CHECK_ERRNO(shmgc_set_options(heap, SHMGC_SET_UID, &SHMGC_OPTIONS(.uid = BOB)), EPERM);
	CHECK_ERRNO(shmgc_set_options(heap, SHMGC_SET_GID, &SHMGC_OPTIONS(.gid = BOB)), EPERM);
}

struct visit {
	unsigned int mode;
	bool in_group, reads, writes;
};

static void try_open(unsigned int flags, bool allowed)
{
	shmgc_heap *heap;

	if (!allowed) {
		CHECK_ERRNO(!shmgc_open(name, flags, NULL), EACCES);
		CHECK(strstr(shmgc_error(), "mode"));
		CHECK_ERRNO(!shmgc_open(name, flags | SHMGC_CREATE, NULL), EACCES);
		CHECK_ERRNO(!shmgc_open_id(id, flags | SHMGC_NO_ATTACH), EACCES);
		return;
	}
	heap = MUST(shmgc_open(name, flags, NULL));
	loops_check(loops_open(heap));
	CHECK_ERRNO(shmgc_evict(heap, shmgc_client_id(heap)), flags ? EROFS : EPERM);
	CHECK_ERRNO(shmgc_reset(heap), flags ? EROFS : EPERM);
	CHECK_ERRNO(shmgc_set_options(heap, SHMGC_SET_MODE, &SHMGC_OPTIONS(.mode = 0666)),
		    flags ? EROFS : EPERM);
	shmgc_close(heap);
}

static void visit_as_bob(void *arg)
{
	const struct visit *visit = arg;

	CHECK(!setgroups(visit->in_group, &(gid_t){ ALICE }) && !setgid(BOB) && !setuid(BOB));
	try_open(SHMGC_READ_ONLY, visit->reads);
	try_open(0, visit->writes);
	CHECK_ERRNO(shmgc_unlink(name), EPERM);
	CHECK_ERRNO(shmgc_unlink_id(id), EPERM);
}

static void modes_work_as_for_files(void)
{
	static const struct visit visits[] = {
		{ 0600, false, false, false }, { 0600, true, false, false },
		{ 0640, true, true, false },   { 0660, true, true, true },
		{ 0660, false, false, false }, { 0604, false, true, false },
		{ 0606, false, true, true },   { 0606, true, false, false },
	};

	join(spawn(create_as_alice, NULL));
	id = shmgc_heap_id(MUST(shmgc_open(name, SHMGC_NO_ATTACH, NULL)));
	for (size_t i = 0; i < ARRAY_SIZE(visits); i++) {
		/* The first visit is to the default mode. */
		if (i)
			join(spawn(set_mode_as_alice, (void *)(uintptr_t)visits[i].mode));
		join(spawn(visit_as_bob, (void *)&visits[i]));
	}
	CHECK(!shmgc_unlink(name));
}

union rights_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* Sends @fd, or if that is -1 receives one. */
static int pass_descriptor(int socket, int fd)
{
	union rights_message control = {
		{ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS },
	};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	CHECK_EQ(fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0), 1);
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static void send_heap(void *socket)
{
	shmgc_heap *heap;

	become(ALICE);
	heap = new_heap(HEAP_SIZE);
	loops_open(heap);
	pass_descriptor(*(int *)socket, shmgc_export_fd(heap, SHMGC_READ_ONLY));
	pass_descriptor(*(int *)socket, shmgc_export_fd(heap, 0));
}

/* For a while, only the messages in the socket keep the heap. */
static void descriptors_cross_a_socket(void)
{
	struct loops *loops;
	int sockets[2], fd;
	shmgc_heap *heap;

	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	join(spawn(send_heap, &sockets[0]));
	become(BOB);

	fd = pass_descriptor(sockets[1], -1);
	heap = MUST(shmgc_open_fd(fd, 0));
	CHECK(shmgc_is_read_only(heap));
	CHECK_ERRNO(!shmgc_open_id(shmgc_heap_id(heap), SHMGC_READ_ONLY), ENOENT);
	loops_check(loops_open(heap));
	shmgc_close(heap);
	close(fd);

	fd = pass_descriptor(sockets[1], -1);
	loops = loops_open(MUST(shmgc_open_fd(fd, 0)));
	close(fd);
	loops_churn(loops, HEAP_SIZE);
	loops_verify(loops);
	shmgc_close(loops->heap);
	await_no_heaps();
}

static void write_to_object(void *arg)
{
	struct loops *loops = arg;

	loops_table(loops, MUST(shmgc_enter(loops->heap)))[1]->seed++;
}

static void check_read_only(struct loops *loops)
{
	shmgc_heap *heap = loops->heap;
	shmgc_thread *t = MUST(shmgc_enter(heap));
	struct shmgc_heap_info info;

	CHECK_ERRNO(!shmgc_new(t, loops->link), EROFS);
	CHECK_ERRNO(shmgc_root_set(t, loops->root, NULL), EROFS);
	shmgc_leave(t);
	CHECK_ERRNO(!shmgc_root_open(heap, "new", SHMGC_CREATE), EROFS);
	CHECK_ERRNO(shmgc_root_unlink(heap, "loops"), EROFS);
	CHECK_ERRNO(!shmgc_define(heap, SHMGC_TYPE(struct rng, SHMGC_U64(state))), EROFS);
	CHECK_ERRNO(shmgc_reserve(heap, KIB), EROFS);
	CHECK_ERRNO(shmgc_collect(heap), EROFS);
	CHECK(!shmgc_get_info(heap, &info) && !(info.flags & SHMGC_HEAP_WRITABLE));
	join_killed(spawn(write_to_object, loops), SIGSEGV);
}

/* What it made as a writer lives on through its handle, and follows the moves. */
static void give_up_writing(void *arg)
{
	struct loops *loops = arg;
	uint64_t seed, moving;
	shmgc_handle handle = loop_hold(loops, 1, &seed);

	CHECK(!shmgc_make_read_only(loops->heap));
	check_read_only(loops);
	moving = stats_of(loops->heap).moving_cycles;
	while (stats_of(loops->heap).moving_cycles < moving + 5) {
		loops_check(loops);
		CHECK_EQ(loop_check_held(loops, handle), seed);
	}
}

static void giving_up_write_access(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t live = loops_verify(loops);
	struct worker *worker = worker_start(loops);

	join(spawn(give_up_writing, loops));
	worker_finish(worker);
	CHECK_EQ(loops_verify(loops), live);
}

static void check_kernel_refuses_writes(struct raw_client *client)
{
	struct shmgc_client_layout *layout = &client->layout;
	struct raw_client clone = *client;

	CHECK_ERRNO(mprotect((void *)layout->data, layout->data_size, PROT_READ | PROT_WRITE),
		    EACCES);
	CHECK_ERRNO(CALL(client->fd, ALLOC, shmgc_ioc_alloc, .slot = client->slot->index,
			 .header = SHMGC_HEADER(1, 0)),
		    EROFS);
	CHECK_ERRNO(CALL(client->fd, ROOT_OPEN, shmgc_ioc_root, SHMGC_OPEN_CREATE, 0, "new"),
		    EROFS);
	CHECK(!munmap((void *)layout->data, layout->data_size));
	CHECK_ERRNO(raw_map_data(client, PROT_READ | PROT_WRITE), EROFS);
	CHECK_ERRNO(raw_map_data(client, PROT_READ | PROT_EXEC), EPERM);

	clone.fd = CALL(client->fd, CLONE, shmgc_ioc_flags);
	raw_detach(client);
	CHECK(!raw_map_control(&clone));
	CHECK_ERRNO(raw_map_data(&clone, PROT_READ | PROT_WRITE), EROFS);
	raw_detach(&clone);
}

/* It is the module that refuses, and not only the library. */
static void read_only_without_the_library(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	int writable = shmgc_export_fd(loops->heap, 0);
	int read_only = shmgc_export_fd(loops->heap, SHMGC_READ_ONLY);
	struct raw_client client;

	shmgc_close(loops->heap);
	CHECK_ERRNO(CALL(read_only, ATTACH, shmgc_ioc_flags) < 0, EROFS);
	CHECK_ERRNO(CALL(read_only, REOPEN, shmgc_ioc_flags) < 0, EROFS);
	raw_attach(&client, read_only, SHMGC_ATTACH_READ_ONLY);
	check_kernel_refuses_writes(&client);

	raw_attach(&client, writable, 0);
	CHECK_ERRNO(CALL(client.fd, RESTRICT, shmgc_ioc_flags), ETXTBSY);
	CHECK(!mprotect((void *)client.layout.data, client.layout.data_size, PROT_READ));
	CHECK_ERRNO(CALL(client.fd, RESTRICT, shmgc_ioc_flags), ETXTBSY);
	CHECK(!munmap((void *)client.layout.data, client.layout.data_size));
	CHECK(!raw_map_data(&client, PROT_READ));
	CHECK(!CALL(client.fd, RESTRICT, shmgc_ioc_flags));
	check_kernel_refuses_writes(&client);
}

static void use_parents_client(void *arg)
{
	struct raw_client *client = arg;

	CHECK_ERRNO(CALL(client->fd, THREAD_ADD, shmgc_ioc_index), ENOTCONN);
	CHECK_ERRNO(raw_map_control(client), EBUSY);
	CHECK_ERRNO(raw_map_data(client, PROT_READ), ENOTCONN);
}

static void client_descriptor_is_useless_elsewhere(void)
{
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	struct raw_client client;

	raw_attach(&client, shmgc_export_fd(heap, 0), 0);
	join(spawn(use_parents_client, &client));
	CHECK_EQ(stats_of(heap).clients, 1);
}

/* The program exits with the errno of an ioctl on its standard input. */
static void run_32_bit_program(void *fd)
{
	CHECK_EQ(dup2(*(int *)fd, STDIN_FILENO), STDIN_FILENO);
	execl("build/tests/caller32", "caller32", NULL);
	FAIL("cannot run the 32-bit program");
}

static void caller_of_32_bits_is_refused(void)
{
	shmgc_heap *heap = new_heap(HEAP_SIZE);
	int fds[3] = { open(SHMGC_DEVICE, O_RDWR), shmgc_export_fd(heap, 0) }, status;

	fds[2] = CALL(fds[1], ATTACH, shmgc_ioc_flags);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		CHECK(waitpid(spawn(run_32_bit_program, &fds[i]), &status, 0) > 0);
		CHECK_EQ(status, W_EXITCODE(EOPNOTSUPP, 0));
	}
}

static const struct test_case cases[] = {
	TEST(modes_work_as_for_files),
	TEST(descriptors_cross_a_socket),
	TEST(giving_up_write_access),
	TEST(read_only_without_the_library),
	TEST(client_descriptor_is_useless_elsewhere),
	TEST(caller_of_32_bits_is_refused),
};

TEST_MAIN_REPEATED(cases, 5)
