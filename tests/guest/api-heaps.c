// SPDX-License-Identifier: MIT
/* Opening heaps, and what the library says when it cannot. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api.h"

#define NOBODY 65534

static shmgc_heap *new_named_heap(const char *name, unsigned int flags)
{
	use_private_names();
	return MUST(shmgc_open(name, SHMGC_CREATE | flags, &SHMGC_OPTIONS(.max_size = 4 * MIB)));
}

static void one_attachment_is_shared(void)
{
	shmgc_heap *heap = new_named_heap("a", 0), *view;
	int fd = shmgc_export_fd(heap, 0);

	CHECK(shmgc_open("a", 0, NULL) == heap && shmgc_open_fd(fd, 0) == heap);
	CHECK(shmgc_open_id(shmgc_heap_id(heap), 0) == heap);
	CHECK_REFUSED(!shmgc_open("a", SHMGC_READ_ONLY, NULL), EBUSY, "*same rights*");
	CHECK_ERRNO(!shmgc_open("a", SHMGC_CREATE | SHMGC_EXCLUSIVE, NULL), EEXIST);
	view = MUST(shmgc_open("a", SHMGC_NO_ATTACH, NULL));
	CHECK_REFUSED(!shmgc_enter(view), ENOTCONN, "*SHMGC_NO_ATTACH*");
	for (int opens = 4; opens; opens--) {
		CHECK_EQ(stats_of(view).clients, 1);
		shmgc_close(heap);
	}
	WAIT_UNTIL(!stats_of(view).clients);
	CHECK(shmgc_is_read_only(MUST(shmgc_open_fd(shmgc_export_fd(view, SHMGC_READ_ONLY), 0))));
}

static shmgc_heap *reopen_with(unsigned int flags, uint64_t max_size)
{
	return shmgc_open("a", flags | SHMGC_NO_ATTACH, &SHMGC_OPTIONS(.max_size = max_size));
}

static void reopening_only_raises_the_limit(void)
{
	shmgc_heap *heap = new_named_heap("a", 0);

	CHECK_EQ(stats_of(MUST(reopen_with(SHMGC_CREATE, 0))).max_size, 4 * MIB);
	CHECK_EQ(stats_of(MUST(reopen_with(SHMGC_CREATE, 8 * MIB))).max_size, 8 * MIB);
	CHECK_EQ(stats_of(MUST(reopen_with(SHMGC_CREATE, 4 * MIB))).max_size, 8 * MIB);
	CHECK_REFUSED(!reopen_with(0, GIB), ERANGE, "*from 8388608 to 1073741824*ceiling*");
	CHECK_REFUSED(!reopen_with(SHMGC_READ_ONLY, 9 * MIB), EROFS, "*raise the max_size*");

	/* What an open does when another's raise has come after its look at the limit. */
	CHECK(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE | SHMGC_SET_NO_SHRINK,
				 &SHMGC_OPTIONS(.max_size = 6 * MIB)));
	CHECK_EQ(stats_of(heap).max_size, 8 * MIB);
}

static void reopen_as_a_stranger(void *unused __attribute__((unused)))
{
	CHECK(!setgid(NOBODY) && !setuid(NOBODY));
	CHECK_REFUSED(!reopen_with(SHMGC_CREATE, 8 * MIB), EPERM,
		      "*raise the max_size*\"a\" from 4194304 to 8388608*only the heap's owner*");
	CHECK(reopen_with(SHMGC_CREATE, 4 * MIB) && reopen_with(SHMGC_CREATE, 0));
}

static void only_the_owner_raises_the_limit(void)
{
	shmgc_heap *heap = new_named_heap("a", SHMGC_NO_ATTACH);

	CHECK(!shmgc_set_options(heap, SHMGC_SET_MODE, &SHMGC_OPTIONS(.mode = 0666)));
	join(spawn(reopen_as_a_stranger, NULL));
	CHECK_EQ(stats_of(heap).max_size, 4 * MIB);
}

static void heaps_and_clients_are_listed(void)
{
	shmgc_heap *heap = new_named_heap("a", 0);
	uint64_t cursor = 0, pauses[SHMGC_PAUSE_BUCKETS], count = 0;
	struct shmgc_client_info client;
	struct shmgc_heap_info info;

	CHECK_EQ(shmgc_heap_next(&cursor, 0, &info), 1);
	CHECK(!strcmp(info.name, "a") && info.config.max_size == 4 * MIB);
	CHECK_EQ(shmgc_heap_next(&cursor, 0, &info), 0);
	cursor = 0;
	CHECK_EQ(shmgc_client_next(heap, &cursor, &client), 1);
	CHECK(client.pid == getpid() && client.id == shmgc_client_id(heap));
	CHECK_EQ(shmgc_client_next(heap, &cursor, &client), 0);
	CHECK(!shmgc_collect(heap) && !shmgc_get_pauses(heap, SHMGC_PAUSE_FULL, pauses));
	for (int i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
		count += pauses[i];
	CHECK_EQ(count, 1);
	CHECK(!shmgc_unlink_id(shmgc_heap_id(heap)));
	CHECK_REFUSED(!shmgc_open("a", 0, NULL), ENOENT, "there is no heap \"a\"*");
	CHECK_ERRNO(shmgc_unlink("a"), ENOENT);
}

static void structs_may_be_older_or_newer(void)
{
	struct {
		struct shmgc_options known;
		uint64_t newer;
	} options = { { .struct_size = sizeof(options), .max_size = MIB }, 0 };
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &options.known));
	uint64_t words[sizeof(struct shmgc_heap_stats) / 8 + 1];

	options.newer = 1;
	CHECK_REFUSED(!shmgc_open(NULL, SHMGC_CREATE, &options.known), E2BIG, "*upgrade*");
	memset(words, 0xff, sizeof(words));
	CHECK(!shmgc_get_stats_sized(heap, (void *)words, 8));
	CHECK(words[0] == MIB && words[1] == UINT64_MAX);
	CHECK(!shmgc_get_stats_sized(heap, (void *)words, sizeof(words)));
	CHECK_EQ(words[ARRAY_SIZE(words) - 1], 0);
}

static void bad_arguments_are_named(void)
{
	shmgc_heap *heap = new_heap(MIB);

	CHECK_REFUSED(!shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 1)), EINVAL,
		      "*at least 1 MiB*");
	CHECK_REFUSED(!shmgc_open(NULL, 0, NULL), EINVAL, "*needs a name*");
	CHECK_REFUSED(!shmgc_open("a", 1U << 9, NULL), EINVAL, "*flags 0x200");
	CHECK_REFUSED(!shmgc_open_fd(open("/dev/null", O_RDONLY), 0), EBADF, "*not a heap*");
	CHECK_REFUSED(shmgc_set_options(heap, SHMGC_SET_MAX_SIZE,
					&SHMGC_OPTIONS(.max_size = 64 * GIB)),
		      ERANGE, "*ceiling*");
	CHECK_REFUSED(!shmgc_enter(NULL), EINVAL, "the heap is NULL*");
	CHECK_ERRNO(!shmgc_define(NULL, SHMGC_TYPE(struct node)), EINVAL);
	CHECK_ERRNO(!shmgc_root_open(NULL, "a", 0), EINVAL);
}

static void a_missing_or_closed_device_is_explained(void)
{
	struct stat device;

	CHECK(!stat(SHMGC_DEVICE, &device) && !unshare(CLONE_NEWNS));
	CHECK(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(!mount("none", "/dev", "tmpfs", 0, NULL));
	CHECK_REFUSED(!shmgc_open("a", 0, NULL), ENODEV, "*not loaded*modprobe shmgc*");
	CHECK(!mknod(SHMGC_DEVICE, S_IFCHR | 0600, device.st_rdev) && !setuid(NOBODY));
	CHECK_REFUSED(!shmgc_open("a", 0, NULL), EACCES, "*join the group*");
}

static void a_collision_is_named(void)
{
	shmgc_heap *view = new_named_heap("a", SHMGC_NO_ATTACH);
	int fd = memfd_create("in the way", 0);
	struct shmgc_heap_info info;
	void *address;

	CHECK(!shmgc_get_info(view, &info));
	address = (void *)(info.base + MIB);
	CHECK(mmap(address, 1, PROT_READ, MAP_SHARED | MAP_FIXED_NOREPLACE, fd, 0) == address);
	CHECK_REFUSED(!shmgc_open("a", 0, NULL), EADDRINUSE, "*memfd:in the way*");
	CHECK(!munmap(address, 1) && shmgc_open("a", 0, NULL));
}

static void damage_is_explained_until_a_reset(void)
{
	shmgc_heap *heap = new_named_heap("a", 0);
	shmgc_root *root = MUST(shmgc_root_open(heap, "r", SHMGC_CREATE));
	shmgc_thread *t = MUST(shmgc_enter(heap));
	shmgc_type type = node_type(heap);
	struct node *node = new_node(t, type, 1);

	shmgc_store(t, &node->next, (struct node *)0x1230);
	CHECK(!shmgc_root_set(t, root, node));
	shmgc_leave(t);
	CHECK_REFUSED(shmgc_collect(heap), EUCLEAN, "*not an object (value 0x1230 *");
	t = MUST(shmgc_enter(heap));
	CHECK_ERRNO(!shmgc_new(t, type), EUCLEAN);
	CHECK_ERRNO(shmgc_root_set(t, root, NULL), EUCLEAN);
	shmgc_leave(t);

	CHECK(!shmgc_reset(heap));
	CHECK_REFUSED(!shmgc_open("a", 0, NULL), ENOTCONN, "*close the heap*");
	shmgc_close(heap);
	make_garbage(MUST(shmgc_open("a", 0, NULL)), MIB, 64);
}

static void a_failed_clone_is_an_error(void)
{
	shmgc_heap *heap = new_named_heap("a", 0);
	shmgc_root *root = MUST(shmgc_root_open(heap, "r", SHMGC_CREATE));
	shmgc_thread *t = MUST(shmgc_enter(heap));
	shmgc_handle handle = MUST(shmgc_hold(t, NULL));
	struct rlimit files;
	pid_t child;

	CHECK(!getrlimit(RLIMIT_NOFILE, &files));
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, files.rlim_max }));
	child = fork();
	CHECK(child >= 0 && !setrlimit(RLIMIT_NOFILE, &files));
	if (child) {
		join(child);
		return;
	}
	CHECK_REFUSED(!shmgc_new(t, node_type(heap)), ENOTCONN, "*before a fork*");
	shmgc_leave(t);
	CHECK_REFUSED(!shmgc_enter(heap), ENOTCONN, "*forked*");
	CHECK(strstr(shmgc_error(), strerror(EMFILE)));
	CHECK_ERRNO(!shmgc_root_version(root), ENOTCONN);
	CHECK_ERRNO(shmgc_drop(heap, handle), ENOTCONN);
	shmgc_close(heap);
	make_garbage(MUST(shmgc_open("a", 0, NULL)), KIB, 64);
}

static void on_alarm(int signal)
{
	(void)signal;
}

static void spin_in_section(void *heap)
{
	CHECK(shmgc_enter(heap));
	for (;;)
		;
}

static void a_signal_interrupts_collect_if_asked(void)
{
	shmgc_heap *heap = new_heap(MIB);
	pid_t child = spawn(spin_in_section, heap);
	struct shmgc_client_info client = {};
	uint64_t resume = 0;
	int result;

	for (uint64_t cursor = 0; !client.sections; cursor = 0) {
		while (!client.sections && shmgc_client_next(heap, &cursor, &client) > 0)
			;
	}
	CHECK(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL));
	ualarm(1000, 1000);
	do {
		result = shmgc_collect_with(heap, 0, &resume);
	} while (!result);
	CHECK_EQ(errno, EINTR);
	kill_and_join(child);
	while (shmgc_collect_with(heap, 0, &resume))
		CHECK_EQ(errno, EINTR);
	CHECK(!shmgc_collect(heap));
}

static void *fail_elsewhere(void *unused)
{
	CHECK(!shmgc_open_id(0, 0));
	return unused;
}

static void each_thread_has_its_message(void)
{
	pthread_t thread;

	CHECK(!shmgc_enter(NULL));
	CHECK(!pthread_create(&thread, NULL, fail_elsewhere, NULL) && !pthread_join(thread, NULL));
	CHECK(strstr(shmgc_error(), "the heap is NULL"));
}

static const struct test_case cases[] = {
	TEST(one_attachment_is_shared),
	TEST(reopening_only_raises_the_limit),
	MODULE_TEST(only_the_owner_raises_the_limit, "other users"),
	TEST(heaps_and_clients_are_listed),
	TEST(structs_may_be_older_or_newer),
	TEST(bad_arguments_are_named),
	MODULE_TEST(a_missing_or_closed_device_is_explained, "the device"),
	TEST(a_collision_is_named),
	TEST(damage_is_explained_until_a_reset),
	TEST(a_failed_clone_is_an_error),
	TEST(a_signal_interrupts_collect_if_asked),
	TEST(each_thread_has_its_message),
};

TEST_MAIN(cases)
