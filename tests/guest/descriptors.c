// SPDX-License-Identifier: MIT
/* Programs that close or replace the library's descriptors, or have few to spare. */
#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api.h"
#include "lib/raw.h"

#define LOST "*closed or replaced*descriptors*"
#define FDS 16 /* more than a case has open */
#define MANY_HEAPS 24

static shmgc_heap *heap;
static shmgc_root *root;
static shmgc_watch *watch;
static shmgc_channel *channel;
static shmgc_handle handle;

static shmgc_handle hold_number(shmgc_heap *in, long number)
{
	SHMGC_SCOPE(t, in);

	return MUST(shmgc_hold(t, new_node(MUST(t), node_type(in), number)));
}

static long number_in(shmgc_heap *in, shmgc_handle held)
{
	SHMGC_SCOPE(t, in);

	return ((struct node *)MUST(shmgc_handle_get(MUST(t), held)))->value;
}

static void open_one_of_each(void)
{
	closefrom(3);
	use_private_names();
	heap = MUST(shmgc_open("a", SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 4 * MIB)));
	root = MUST(shmgc_root_open(heap, "r", SHMGC_CREATE));
	watch = MUST(shmgc_watch_open(root));
	channel = MUST(shmgc_channel_open(heap, "c", SHMGC_CREATE, 0));
	handle = hold_number(heap, 7);
}

static void close_all(void)
{
	shmgc_watch_close(watch);
	shmgc_channel_close(channel);
	shmgc_close(heap);
}

static bool standard_fds_are_closed(void)
{
	return fcntl(0, F_GETFD) < 0 && fcntl(1, F_GETFD) < 0 && fcntl(2, F_GETFD) < 0;
}

static void use_channel_without_standard_fds(void *arg __attribute__((unused)))
{
	CHECK(!shmgc_send(channel, handle, 0, 0, 0));
	CHECK(standard_fds_are_closed());
}

static void standard_descriptors_are_never_taken(void)
{
	int kept = fcntl(STDOUT_FILENO, F_DUPFD, 100);
	shmgc_heap *second;
	struct shmgc_ticket ticket;
	shmgc_handle redeemed;
	shmgc_thread *t;
	bool spared;

	close_range(0, 99, 0);
	heap = new_heap(MIB);
	handle = hold_number(heap, 7);
	MUST(shmgc_watch_open(MUST(shmgc_root_open(heap, "r", SHMGC_CREATE))));
	channel = MUST(shmgc_channel_open(heap, "c", SHMGC_CREATE, 0));
	CHECK(shmgc_export_fd(heap, 0) >= 0);
	/* The second fork has enough heaps to need sockets. */
	join(spawn(use_channel_without_standard_fds, NULL));
	for (int i = 0; i < 3; i++)
		second = new_heap(MIB);
	join(spawn(use_channel_without_standard_fds, NULL));

	t = MUST(shmgc_enter(second));
	CHECK(!shmgc_ticket_issue(t, shmgc_int(t, 1), 0, 10000, &ticket));
	shmgc_leave(t);
	shmgc_close(second);
	CHECK(!shmgc_make_read_only(MUST(shmgc_ticket_redeem(&ticket, 0, &redeemed))));
	spared = standard_fds_are_closed();
	dup2(kept, STDOUT_FILENO);
	CHECK(spared);
}

/* An eventfd has the same inode as most of the library's files, and shows whether it was read. */
static void replace_all_descriptors(void)
{
	CHECK(!close_range(3, FDS - 1, 0));
	for (int fd = 3; fd < FDS; fd++)
		CHECK_EQ(eventfd(1, EFD_NONBLOCK), fd);
}

static void check_replacements(void)
{
	for (int fd = 3; fd < FDS; fd++) {
		eventfd_t count;

		CHECK(!eventfd_read(fd, &count) && count == 1 && !eventfd_write(fd, 1));
	}
}

static void check_lost_in_child(void *arg __attribute__((unused)))
{
	check_replacements();
	CHECK_REFUSED(!shmgc_enter(heap), ENOTCONN, LOST);
	close_all();
	check_replacements();
	make_garbage(MUST(shmgc_open("a", 0, NULL)), KIB, 64);
}

static void replaced_descriptors_are_left_alone(void)
{
	struct shmgc_heap_stats stats;
	shmgc_thread *t;

	open_one_of_each();
	/* This copy stands for a watcher in another process. */
	CHECK(fcntl(shmgc_watch_fd(watch), F_DUPFD, FDS) >= 0);
	replace_all_descriptors();
	CHECK_REFUSED(shmgc_get_stats(heap, &stats), EBADF, LOST);
	CHECK_REFUSED(shmgc_export_fd(heap, 0) < 0, EBADF, LOST);
	CHECK_REFUSED(shmgc_reserve(heap, MIB), EBADF, LOST);
	CHECK_REFUSED(shmgc_send(channel, handle, 0, 0, 0), EBADF, LOST);
	CHECK_REFUSED(shmgc_channel_fd(channel) < 0, EBADF, LOST);
	CHECK_REFUSED(shmgc_watch_fd(watch) < 0, EBADF, LOST);
	CHECK_REFUSED(shmgc_watch_read(watch, NULL), EBADF, LOST);
	CHECK_REFUSED(shmgc_watch_wait(watch, SHMGC_FOREVER, 0, NULL), EBADF, LOST);
	t = MUST(shmgc_enter(heap));
	CHECK_REFUSED(shmgc_root_set(t, root, NULL), EBADF, LOST);
	shmgc_leave(t);
	join(spawn(check_lost_in_child, NULL));
	close_all();
	check_replacements();
	make_garbage(MUST(shmgc_open("a", 0, NULL)), MIB, 64);
}

static void check_handle(void *arg __attribute__((unused)))
{
	CHECK_EQ(number_in(heap, handle), 7);
}

static void check_recovered(void)
{
	make_garbage(heap, 8 * MIB, 1024);
	check_handle(NULL);
	join(spawn(check_handle, NULL));
	CHECK(!shmgc_send(MUST(shmgc_channel_open(heap, "d", SHMGC_CREATE, 0)), handle, 0, 0, 0));
	check_replacements();
}

static void opening_again_recovers_the_heap(void)
{
	uint64_t client;

	open_one_of_each();
	client = shmgc_client_id(heap);
	replace_all_descriptors();
	CHECK(MUST(shmgc_open("a", 0, NULL)) == heap);
	CHECK_EQ(shmgc_client_id(heap), client);
	check_recovered();
}

static void an_unnamed_heap_is_recovered_by_id_or_by_ticket(void)
{
	struct shmgc_ticket ticket;
	shmgc_handle redeemed;
	shmgc_thread *t;

	closefrom(3);
	heap = new_heap(4 * MIB);
	handle = hold_number(heap, 7);
	t = MUST(shmgc_enter(heap));
	CHECK(!shmgc_ticket_issue(t, shmgc_handle_get(t, handle), 0, 0, &ticket));
	shmgc_leave(t);
	replace_all_descriptors();
	CHECK(MUST(shmgc_open_id(shmgc_heap_id(heap), 0)) == heap);
	check_recovered();
	closefrom(FDS);
	CHECK(MUST(shmgc_ticket_redeem(&ticket, 0, &redeemed)) == heap);
	CHECK_EQ(number_in(heap, redeemed), 7);
	check_recovered();
}

static int find_client(int heap_fd)
{
	return CALL(heap_fd, FIND_CLIENT, shmgc_ioc_flags);
}

static void only_the_caller_s_own_client_is_found(void)
{
	shmgc_heap *view = MUST(shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	int fd = shmgc_export_fd(view, 0), read_only = shmgc_export_fd(view, SHMGC_READ_ONLY);
	pid_t child;

	CHECK_ERRNO(find_client(fd) < 0, ENOENT);
	heap = MUST(shmgc_open_fd(fd, 0));
	CHECK_ERRNO(find_client(read_only) < 0, EROFS);
	CHECK_ERRNO(CALL(fd, FIND_CLIENT, shmgc_ioc_flags, .flags = 1) < 0, EINVAL);
	child = _Fork();
	if (!child)
		_exit(find_client(fd) >= 0 || errno != ENOENT);
	join(child);
	CHECK(!shmgc_make_read_only(heap));
	CHECK(find_client(read_only) >= 0);
}

static void another_heap_takes_over_the_numbers(void)
{
	struct shmgc_heap_stats stats;
	shmgc_channel *other_channel;
	shmgc_heap *other;

	open_one_of_each();
	closefrom(3);
	other = new_heap(MIB);
	MUST(shmgc_watch_open(MUST(shmgc_root_open(other, "r", SHMGC_CREATE))));
	other_channel = MUST(shmgc_channel_open(other, "c", SHMGC_CREATE, 0));
	CHECK_REFUSED(shmgc_get_stats(heap, &stats), EBADF, LOST);
	CHECK_REFUSED(shmgc_channel_cancel(channel), EBADF, LOST);
	close_all();
	CHECK(!shmgc_send(other_channel, hold_number(other, 1), 0, 0, 0));
	CHECK_EQ(stats_of(other).messages, 1);
}

static void another_channel_takes_over_the_number(void)
{
	int number;

	open_one_of_each();
	number = shmgc_channel_fd(channel);
	CHECK(!close(number));
	CHECK_EQ(shmgc_channel_fd(MUST(shmgc_channel_open(heap, "d", SHMGC_CREATE, 0))), number);
	CHECK_REFUSED(shmgc_send(channel, handle, 0, 0, 0), EBADF, LOST);
	CHECK_EQ(stats_of(heap).messages, 0);
}

static shmgc_heap *heaps[MANY_HEAPS];
static shmgc_handle handles[MANY_HEAPS];

static void check_many_heaps(void *arg __attribute__((unused)))
{
	for (int i = 0; i < MANY_HEAPS; i++)
		CHECK_EQ(number_in(heaps[i], handles[i]), i);
}

static void a_fork_needs_three_spare_descriptors(void)
{
	struct rlimit files;
	int spares[3];

	closefrom(3);
	for (int i = 0; i < MANY_HEAPS; i++) {
		heaps[i] = new_heap(MIB);
		handles[i] = hold_number(heaps[i], i);
	}
	for (int i = 0; i < 3; i++)
		spares[i] = dup(STDIN_FILENO);
	for (int i = 0; i < 3; i++)
		CHECK(!close(spares[i]));
	CHECK(!getrlimit(RLIMIT_NOFILE, &files));
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ spares[2] + 1, files.rlim_max }));
	join(spawn(check_many_heaps, NULL));
	for (int i = 0; i < MANY_HEAPS; i++)
		WAIT_UNTIL(stats_of(heaps[i]).clients == 1);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(dup(STDIN_FILENO), spares[i]);
}

static void another_device_is_not_an_old_module(void)
{
	CHECK(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(!mount("/dev/null", SHMGC_DEVICE, NULL, MS_BIND, NULL));
	CHECK_REFUSED(!shmgc_open("a", 0, NULL), ENODEV, "*not the shmgc module's device*");
}

static const struct test_case cases[] = {
	TEST(standard_descriptors_are_never_taken),
	TEST(replaced_descriptors_are_left_alone),
	TEST(opening_again_recovers_the_heap),
	TEST(an_unnamed_heap_is_recovered_by_id_or_by_ticket),
	MODULE_TEST(only_the_caller_s_own_client_is_found, "raw ioctls"),
	TEST(another_heap_takes_over_the_numbers),
	TEST(another_channel_takes_over_the_number),
	TEST(a_fork_needs_three_spare_descriptors),
	MODULE_TEST(another_device_is_not_an_old_module, "the device"),
};

TEST_MAIN(cases)
