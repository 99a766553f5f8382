// SPDX-License-Identifier: MIT
/* What an image holds, what becomes of its file, and how a bad one is refused. */
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <signal.h>
#include <unistd.h>

#include "lib/list.h"
#include "lib/system.h"

#define CHECK_FAILS(failed, error, text)                           \
	do {                                                       \
		CHECK_ERRNO(failed, error);                        \
		if (!strstr(shmgc_error(), text))                  \
			FAIL("the message is: %s", shmgc_error()); \
	} while (0)

static int image_of(shmgc_heap *heap)
{
	int fd = memfd_create("image", MFD_CLOEXEC);

	CHECK(!shmgc_save_fd(heap, fd, NULL));
	return fd;
}

static shmgc_heap *restore(int fd, const char *name, uint64_t max_size)
{
	CHECK(!lseek(fd, 0, SEEK_SET));
	return shmgc_restore_fd(fd, name, name ? 0 : SHMGC_UNNAMED,
				&SHMGC_IMAGE_OPTIONS(.max_size = max_size));
}

static struct shmgc_heap_info info_of(shmgc_heap *heap)
{
	struct shmgc_heap_info info;

	CHECK(!shmgc_get_info(heap, &info));
	return info;
}

static void set_root(shmgc_thread *t, const char *name, const void *ref)
{
	CHECK(!shmgc_root_set(t, MUST(shmgc_root_open(shmgc_thread_heap(t), name, SHMGC_CREATE)),
			      ref));
}

static void *get_root(shmgc_thread *t, const char *name)
{
	return shmgc_root_get(t, MUST(shmgc_root_open(shmgc_thread_heap(t), name, 0)));
}

/* Its size is @count, or all that fits. */
static struct list rooted_list(shmgc_heap *heap, uint64_t count)
{
	struct list list = list_new(heap);
	shmgc_thread *t;

	list_grow(&list, count, 500);
	t = MUST(shmgc_enter(heap));
	set_root(t, "list", shmgc_handle_get(t, list.head));
	shmgc_leave(t);
	return list;
}

static void check_list(shmgc_heap *heap, const struct list *original)
{
	struct list list = list_new(heap);
	shmgc_thread *t = MUST(shmgc_enter(heap));

	list.head = MUST(shmgc_hold(t, get_root(t, "list")));
	list.count = original->count;
	list.sum = original->sum;
	shmgc_leave(t);
	list_check(&list);
	collect_verified(heap, 0);
}

static void settings_types_and_roots_come_back(void)
{
	shmgc_heap *heap, *copy;
	struct shmgc_heap_info before, after;
	struct list list;
	shmgc_thread *t;
	int fd;

	use_private_names();
	heap = MUST(shmgc_open("first", SHMGC_CREATE,
			       &SHMGC_OPTIONS(.max_size = 8 * MIB, .min_size = MIB,
					      .stall_size = 2 * MIB, .pause_goal_us = 700,
					      .patience_ms = 9000, .policy = SHMGC_POLICY_EVICT,
					      .mode = 0640, .size_ceiling = GIB)));
	bytes_type(heap);
	list = rooted_list(heap, 20000);
	t = MUST(shmgc_enter(heap));
	set_root(t, "same", get_root(t, "list"));
	set_root(t, "empty", NULL);
	set_root(t, "tagged", (void *)41);
	set_root(t, "tagged", (void *)43);
	set_root(t, "removed", get_root(t, "list"));
	shmgc_leave(t);
	CHECK(!shmgc_root_unlink(heap, "removed"));
	make_garbage(heap, MIB, 100);

	fd = image_of(heap);
	CHECK_OP(lseek(fd, 0, SEEK_END), <, list.count * CELL_BYTES + 4096);
	CHECK(!lseek(fd, 0, SEEK_SET));
	CHECK_FAILS(!shmgc_restore_fd(fd, NULL, 0, NULL), EEXIST, "\"first\" exists");
	CHECK(!shmgc_unlink("first") && !lseek(fd, 0, SEEK_SET));
	copy = MUST(shmgc_restore_fd(fd, NULL, 0, NULL));
	CHECK(MUST(shmgc_open("first", 0, NULL)) == copy);

	before = info_of(heap);
	after = info_of(copy);
	CHECK(before.base != after.base &&
	      !memcmp(&before.config, &after.config, sizeof(after.config)));
	CHECK_EQ(after.size_ceiling, GIB);
	CHECK_EQ(stats_of(copy).types, stats_of(heap).types);
	CHECK_EQ(stats_of(copy).roots, 4);
	check_list(copy, &list);
	t = MUST(shmgc_enter(copy));
	CHECK(get_root(t, "same") == get_root(t, "list") && !get_root(t, "empty"));
	CHECK_EQ(get_root(t, "tagged"), 43);
	CHECK_EQ(shmgc_root_version(shmgc_root_open(copy, "tagged", 0)), 2);
	shmgc_leave(t);
}

static void send_number(shmgc_heap *heap, shmgc_channel *channel, char number)
{
	shmgc_type type = bytes_type(heap);

	SHMGC_SCOPE(t, heap);
	char *object = new_retrying(t, type, 3);

	*object = number;
	CHECK(!shmgc_try_send(t, channel, object, number % 2));
}

static void jobs_come_back_as_messages_in_their_order(void)
{
	static const uint32_t deliveries[] = { 2, 2, 1, 2, 1, 1 };
	shmgc_heap *heap = new_heap(4 * MIB), *copy;
	shmgc_channel *channel = MUST(shmgc_channel_open(heap, "jobs", SHMGC_CREATE, 4));
	struct shmgc_channel_info info;
	struct shmgc_status status;
	shmgc_handle handle = 0;
	uint32_t cursor = 0;

	for (int i = 0; i < 4; i++)
		send_number(heap, channel, i);
	/* Messages 1, 3 and 0 become jobs, in that order. */
	MUST(shmgc_take(channel, 1, 0, 0, &handle, NULL));
	MUST(shmgc_take(channel, 1, 0, 0, &handle, NULL));
	MUST(shmgc_take(channel, 0, 0, 0, &handle, NULL));
	send_number(heap, channel, 4);
	send_number(heap, channel, 5);

	copy = MUST(restore(image_of(heap), NULL, 0));
	CHECK_EQ(shmgc_channel_next(copy, &cursor, &info), 1);
	CHECK(info.capacity == 4 && info.messages == 6);
	collect_verified(copy, SHMGC_COLLECT_SHUFFLE);
	channel = MUST(shmgc_channel_open(copy, "jobs", 0, 0));
	handle = 0;
	for (int i = 0; i < 6; i++) {
		shmgc_thread *t;

		CHECK(!shmgc_receive(channel, SHMGC_ANY_TAG, 0, 0, &handle, &status));
		CHECK(status.tag == i % 2 && status.bytes == 3);
		CHECK_EQ(status.deliveries, deliveries[i]);
		t = MUST(shmgc_enter(copy));
		CHECK_EQ(*(char *)shmgc_handle_get(t, handle), i);
		shmgc_leave(t);
	}
}

static void a_weak_reference_keeps_only_what_is_saved_anyway(void)
{
	shmgc_heap *heap = new_heap(4 * MIB), *copy;
	shmgc_type type = bytes_type(heap);
	shmgc_thread *t = MUST(shmgc_enter(heap));
	void *strong = MUST(shmgc_new_array(t, type, 8)), *held = MUST(shmgc_new_array(t, type, 8));

	set_root(t, "strong", strong);
	set_root(t, "kept", MUST(shmgc_weak_new(t, strong)));
	set_root(t, "cleared", MUST(shmgc_weak_new(t, held)));
	MUST(shmgc_hold(t, held));
	shmgc_leave(t);

	copy = MUST(restore(image_of(heap), NULL, 0));
	t = MUST(shmgc_enter(copy));
	CHECK(shmgc_weak_get(t, get_root(t, "kept")) == MUST(get_root(t, "strong")));
	CHECK(!shmgc_weak_get(t, get_root(t, "cleared")));
	set_root(t, "strong", NULL);
	shmgc_leave(t);
	collect_verified(copy, 0);
	t = MUST(shmgc_enter(copy));
	CHECK(!shmgc_weak_get(t, get_root(t, "kept")));
	shmgc_leave(t);
}

struct chain {
	struct chain *next;
	char bytes[];
};

static bool add_link(shmgc_thread *t, void *size)
{
	shmgc_type type =
		MUST(shmgc_define(shmgc_thread_heap(t),
				  SHMGC_ARRAY_TYPE(struct chain, bytes, SHMGC_REF(next))));
	struct chain *link = shmgc_new_array(t, type, *(size_t *)size);

	if (!link)
		return false;
	shmgc_store(t, &link->next, get_root(t, "chain"));
	set_root(t, "chain", link);
	return true;
}

/* Objects of these sizes leave up to half of each region of 64 KiB unused. */
static void a_full_heap_fits_again(void)
{
	static size_t sizes[] = { 3000, 22000, 33000, 70000 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		shmgc_heap *heap = new_heap(4 * MIB), *copy;

		MUST(shmgc_root_open(heap, "chain", SHMGC_CREATE));
		while (in_section(heap, add_link, &sizes[i]))
			;
		CHECK_EQ(errno, ENOMEM);
		copy = MUST(restore(image_of(heap), NULL, 0));
		CHECK_EQ(live_bytes(copy), live_bytes(heap));
		CHECK_OP(info_of(copy).config.max_size, <=, 4 * MIB + 256 * KIB);
		shmgc_close(copy);
		shmgc_close(heap);
	}
}

static void an_image_changes_a_heaps_size(void)
{
	shmgc_heap *heap = new_heap(8 * MIB), *copy;
	struct list list = rooted_list(heap, 2 * MIB / CELL_BYTES - 10);
	int fd = image_of(heap);

	CHECK_FAILS(shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, &SHMGC_OPTIONS(.max_size = GIB)),
		    ERANGE, "shmgc restore");
	copy = MUST(restore(fd, NULL, GIB));
	CHECK_EQ(info_of(copy).config.max_size, GIB);
	CHECK_EQ(info_of(copy).config.stall_size, GIB);
	check_list(copy, &list);
	check_list(MUST(restore(fd, NULL, 3 * MIB)), &list);
	CHECK_FAILS(!restore(fd, NULL, MIB), ENOMEM, "needs about 3 MiB");
	CHECK_OP(lseek(fd, 0, SEEK_CUR), <, MIB);
	CHECK_FAILS(!restore(fd, NULL, 2 * MIB), ENOMEM, "does not fit");
}

static void a_ceiling_lets_a_heap_grow(void)
{
	struct shmgc_options options = SHMGC_OPTIONS(.max_size = MIB, .size_ceiling = GIB);
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &options));

	CHECK(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, &SHMGC_OPTIONS(.max_size = GIB)));
	CHECK_ERRNO(shmgc_set_options(heap, SHMGC_SET_MAX_SIZE,
				      &SHMGC_OPTIONS(.max_size = GIB + 1)),
		    ERANGE);
	CHECK(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, &SHMGC_OPTIONS(.max_size = MIB)));
	CHECK_EQ(info_of(MUST(restore(image_of(heap), NULL, 0))).size_ceiling, GIB);

	/* A limit that has been lowered can be further below the ceiling than a new heap's. */
	heap = new_heap(GIB);
	CHECK(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, &SHMGC_OPTIONS(.max_size = MIB)));
	CHECK_EQ(info_of(MUST(restore(image_of(heap), NULL, 0))).size_ceiling, GIB);
	options.size_ceiling++;
	CHECK_FAILS(!shmgc_open(NULL, SHMGC_CREATE, &options), EINVAL, "1024 times");
	options.size_ceiling = UINT64_MAX;
	CHECK_FAILS(!shmgc_open(NULL, SHMGC_CREATE, &options), EINVAL, "1024 times");
}

static void flip(int fd, off_t offset, char bits)
{
	char byte;

	CHECK_EQ(pread(fd, &byte, 1, offset), 1);
	byte ^= bits;
	CHECK_EQ(pwrite(fd, &byte, 1, offset), 1);
}

static void a_bad_image_makes_no_heap(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	struct rng rng = rng_stream(0);
	off_t size;
	int fd;

	use_private_names();
	rooted_list(heap, 300 * KIB / CELL_BYTES);
	fd = image_of(heap);
	size = lseek(fd, 0, SEEK_END);
	CHECK(!lseek(fd, 0, SEEK_SET));
	CHECK_FAILS(!shmgc_restore_fd(fd, NULL, 0, NULL), EINVAL, "had no name");

	for (uint64_t i = 0; i < repeats(8, 2000); i++) {
		off_t offset = i == 0 ? size - 1 :
			       i == 1 ? 24 :
					24 + (off_t)rng_below(&rng, size - 24);
		char bit = 1 << rng_below(&rng, 8);

		flip(fd, offset, bit);
		CHECK_FAILS(!restore(fd, "bad", 0), EBADMSG, "altered");
		flip(fd, offset, bit);
	}
	flip(fd, 8, 3);
	CHECK_FAILS(!restore(fd, "bad", 0), EPROTO, "version 2");
	flip(fd, 8, 3);
	flip(fd, 0, 1);
	CHECK_FAILS(!restore(fd, "bad", 0), EBADMSG, "not an image");
	flip(fd, 0, 1);
	shmgc_close(MUST(restore(fd, NULL, 0)));

	CHECK(!ftruncate(fd, size + 1));
	CHECK_FAILS(!restore(fd, "bad", 0), EBADMSG, "after its end");
	for (size--; size; size /= 7) {
		CHECK(!ftruncate(fd, size));
		CHECK_FAILS(!restore(fd, "bad", 0), EBADMSG, "truncated");
		CHECK_OP(lseek(fd, 0, SEEK_CUR), <=, 24);
	}
	CHECK(!ftruncate(fd, 0));
	CHECK_FAILS(!restore(fd, "bad", 0), EBADMSG, "empty");
	CHECK_ERRNO(!shmgc_open("bad", 0, NULL), ENOENT);
}

/* Lets a rival take the name while the image is being read. */
static int take_name(void *context, uint64_t done, uint64_t total)
{
	if (done == total)
		*(shmgc_heap **)context =
			MUST(shmgc_open("wanted", SHMGC_CREATE | SHMGC_EXCLUSIVE | SHMGC_NO_ATTACH,
					NULL));
	return 0;
}

static void the_name_comes_last(void)
{
	shmgc_heap *heap = new_heap(4 * MIB), *rival = NULL;
	int fd;

	use_private_names();
	rooted_list(heap, 600 * KIB / CELL_BYTES);
	fd = image_of(heap);
	CHECK(!lseek(fd, 0, SEEK_SET));
	CHECK_FAILS(!shmgc_restore_fd(fd, "wanted", 0,
				      &SHMGC_IMAGE_OPTIONS(.progress = take_name,
							   .context = &rival)),
		    EEXIST, "exists");
	CHECK_EQ(shmgc_heap_id(MUST(shmgc_open("wanted", 0, NULL))), shmgc_heap_id(MUST(rival)));
}

static int cancel(void *context __attribute__((unused)), uint64_t done, uint64_t total)
{
	return done > total / 2;
}

static struct stat status_of(const char *path)
{
	struct stat file;

	CHECK(!stat(path, &file));
	return file;
}

static void a_failed_save_leaves_the_last_image(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	struct list list = rooted_list(heap, MIB / CELL_BYTES);
	char directory[] = "/dev/shm/images-XXXXXX";
	struct rlimit limit;
	shmgc_thread *t;
	ino_t first;

	CHECK(mkdtemp(directory) && !chdir(directory));
	CHECK(!shmgc_save(heap, "image", NULL) && !symlink("image", "link"));
	first = status_of("image").st_ino;
	CHECK_ERRNO(shmgc_save(heap, "image", &SHMGC_IMAGE_OPTIONS(.progress = cancel)), ECANCELED);
	CHECK_FAILS(shmgc_save(heap, "missing/image", NULL), ENOENT, "missing/image");

	signal(SIGXFSZ, SIG_IGN);
	CHECK(!getrlimit(RLIMIT_FSIZE, &limit));
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MIB / 2, limit.rlim_max }));
	CHECK_ERRNO(shmgc_save(heap, "image", NULL), EFBIG);
	CHECK(!setrlimit(RLIMIT_FSIZE, &limit));
	CHECK_EQ(status_of("image").st_ino, first);

	/* A link is followed, and not replaced. */
	CHECK(!shmgc_save(heap, "link", NULL));
	CHECK(status_of("image").st_ino != first);

	t = MUST(shmgc_enter(heap));
	CHECK_ERRNO(shmgc_save(heap, "image", NULL), EDEADLK);
	set_root(t, "wild", (char *)get_root(t, "list") + 16);
	shmgc_leave(t);
	CHECK_FAILS(shmgc_save(heap, "image", NULL), EUCLEAN, "damaged");

	check_list(MUST(shmgc_restore("link", NULL, SHMGC_UNNAMED, NULL)), &list);
	CHECK(!unlink("image") && !unlink("link") && !rmdir(directory));
}

static void the_file_is_as_private_as_the_heap(void)
{
	static const mode_t modes[][3] = {
		/* the heap's, the umask, the file's */
		{ 0600, 0, 0600 },
		{ 0660, 0, 0640 },
		{ 0666, 022, 0644 },
		{ 0666, 077, 0600 },
	};
	char path[] = "/dev/shm/image-XXXXXX";

	CHECK(!fchmod(mkstemp(path), 0666));
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		shmgc_heap *heap =
			MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.mode = modes[i][0])));

		umask(modes[i][1]);
		CHECK(!shmgc_save(heap, path, NULL));
		CHECK_EQ(status_of(path).st_mode & 0777, modes[i][2]);
	}
	CHECK(!unlink(path));
}

static void restore_as_bob(void *fd)
{
	struct shmgc_config config;

	become(BOB);
	config = info_of(MUST(restore(*(int *)fd, NULL, 0))).config;
	CHECK(config.uid == BOB && config.gid == BOB && config.mode == 0600);
}

/* Root in a container is like this. It is no longer the heap's owner when it names the heap. */
static void restore_with_chown_alone(void *fd)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { 1 << CAP_CHOWN, 1 << CAP_CHOWN, 0 } };

	use_private_names();
	CHECK(!syscall(SYS_capset, &header, sets));
	CHECK_EQ(info_of(MUST(restore(*(int *)fd, "given", 0))).config.uid, ALICE);
}

static void owners_come_back_only_for_the_privileged(void)
{
	shmgc_heap *heap = new_heap(MIB);
	struct shmgc_config config;
	int fd;

	CHECK(!shmgc_set_options(heap, SHMGC_SET_UID | SHMGC_SET_GID | SHMGC_SET_MODE,
				 &SHMGC_OPTIONS(.mode = 0660, .uid = ALICE, .gid = ALICE)));
	CHECK(!shmgc_save(heap, "/dev/shm/owned", NULL));
	CHECK_EQ(status_of("/dev/shm/owned").st_gid, ALICE);
	fd = open("/dev/shm/owned", O_RDONLY);
	CHECK(!unlink("/dev/shm/owned"));
	config = info_of(MUST(restore(fd, NULL, 0))).config;
	CHECK(config.uid == ALICE && config.gid == ALICE && config.mode == 0660);
	join(spawn(restore_as_bob, &fd));
	join(spawn(restore_with_chown_alone, &fd));
}

static void a_capture_shows_a_missed_barrier(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	struct list list = rooted_list(heap, 100);
	shmgc_capture *capture;
	struct cell *old;
	shmgc_thread *t;

	for (int missed = 0; missed < 2; missed++) {
		collect_verified(heap, 0);
		t = MUST(shmgc_enter(heap));
		old = get_root(t, "list");
		if (missed)
			old->next = MUST(shmgc_new(t, list.type));
		else
			shmgc_store(t, &old->next, (struct cell *)MUST(shmgc_new(t, list.type)));
		shmgc_leave(t);
		capture = MUST(shmgc_capture_take(heap, SHMGC_CAPTURE_HELD));
		CHECK_EQ(shmgc_capture_verify(capture), -missed);
		shmgc_capture_free(capture);
	}
	CHECK(strstr(shmgc_error(), shmgc_damage_text(SHMGC_DAMAGE_CARD)));
}

static void stop_after_allocating(void *heap)
{
	shmgc_type type = bytes_type(heap);
	shmgc_thread *t = MUST(shmgc_enter(heap));

	set_root(t, "first", MUST(shmgc_new_array(t, type, 8)));
	CHECK(!raise(SIGSTOP));
	set_root(t, "second", get_root(t, "first"));
	shmgc_leave(t);
}

static pid_t spawn_stopped_halfway(shmgc_heap *heap)
{
	pid_t pid = spawn(stop_after_allocating, heap);

	CHECK_EQ(waitpid(pid, NULL, WUNTRACED), pid);
	return pid;
}

/* An object in a frozen region is old after a cycle, though the region is still young. */
static void a_frozen_object_needs_no_card(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	pid_t writer = spawn_stopped_halfway(heap);
	struct list list = list_new(heap);
	shmgc_thread *t;

	collect_verified(heap, 0);
	list_grow(&list, 5000, 500);
	t = MUST(shmgc_enter(heap));
	shmgc_store(t, &((struct cell *)shmgc_handle_get(t, list.head))->next,
		    (struct cell *)get_root(t, "first"));
	shmgc_leave(t);
	collect_verified(heap, 0);
	CHECK(!shmgc_capture_verify(
		MUST(shmgc_capture_take(heap, SHMGC_CAPTURE_HELD | SHMGC_CAPTURE_ANY_MOMENT))));
	kill_and_join(writer);
}

static void a_stopped_writer_is_saved_as_if_killed(void)
{
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.patience_ms = 400)));
	pid_t writer = spawn_stopped_halfway(heap);
	int fd = memfd_create("image", MFD_CLOEXEC);
	struct shmgc_image_report report;
	uint64_t began = now_ns();
	shmgc_heap *copy;
	shmgc_thread *t;

	CHECK(!shmgc_save_fd(heap, fd, &SHMGC_IMAGE_OPTIONS(.report = &report)));
	CHECK_OP(now_ns() - began, >=, 200000000);
	CHECK_EQ(report.stopped_client, MUST(stats_of(heap).straggler.client));
	copy = MUST(restore(fd, NULL, 0));
	CHECK_EQ(stats_of(copy).roots, 1);
	t = MUST(shmgc_enter(copy));
	CHECK_EQ(shmgc_length(MUST(get_root(t, "first"))), 8);
	shmgc_leave(t);

	CHECK(!kill(writer, SIGCONT));
	join(writer);
	CHECK(!shmgc_save_fd(heap, fd, &SHMGC_IMAGE_OPTIONS(.report = &report)));
	CHECK_EQ(report.stopped_client, 0);
	collect_verified(heap, 0);
}

static void a_writer_that_stays_has_no_moment(void)
{
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.patience_ms = 600)));
	pid_t writer = spawn_running_in_section(heap);
	int fd = memfd_create("image", MFD_CLOEXEC);
	char culprit[32];

	snprintf(culprit, sizeof(culprit), "process %d ", writer);
	CHECK_FAILS(shmgc_save_fd(heap, fd, NULL), EBUSY, culprit);
	CHECK_EQ(lseek(fd, 0, SEEK_END), 0);
	shmgc_capture_free(MUST(shmgc_capture_take(heap, SHMGC_CAPTURE_ANY_MOMENT)));
	shmgc_leave(MUST(shmgc_try_enter(heap)));
	kill_and_join(writer);
	image_of(heap);
}

static void saving_in_a_loop_takes_a_tenth(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	int fd = memfd_create("image", MFD_CLOEXEC);
	struct shmgc_image_report report = {};
	uint64_t held = 0, began;
	shmgc_thread *t = MUST(shmgc_enter(heap));

	/* It is copied but not written, so the standstill is much of each save. */
	MUST(shmgc_hold(t, new_retrying(t, bytes_type(heap), 8 * MIB)));
	shmgc_leave(t);
	began = now_ns();
	for (int i = 0; i < 4; i++) {
		held += report.standstill_ns;
		CHECK(!shmgc_save_fd(heap, fd, &SHMGC_IMAGE_OPTIONS(.report = &report)));
	}
	CHECK_OP(now_ns() - began, >=, 10 * MUST(held));
}

static void capture_in_a_small_cgroup(void *heap)
{
	cgroup_join("saver", 0);
	cgroup_write("saver", "memory.max", "8M");
	CHECK_FAILS(!shmgc_capture_take(heap, 0), ENOMEM, "cgroup");
}

static void a_copy_that_does_not_fit_kills_nobody(void)
{
	shmgc_heap *heap = new_heap(32 * MIB);
	shmgc_thread *t = MUST(shmgc_enter(heap));

	MUST(shmgc_hold(t, new_retrying(t, bytes_type(heap), 12 * MIB)));
	shmgc_leave(t);
	join(spawn(capture_in_a_small_cgroup, heap));
	CHECK_EQ(cgroup_read("saver", "memory.events", "oom_kill "), 0);
	cgroup_remove("saver");
}

static void a_capture_takes_any_buffer(void)
{
	shmgc_heap *heap = new_heap(MIB);
	size_t page = getpagesize(), size = info_of(heap).region_size;
	char *memory = mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	int fd = shmgc_export_fd(heap, 0);
	struct shmgc_captured_region region;
	struct shmgc_ioc_capture request = { .regions = (uintptr_t)&region, .region_count = 1 };
	shmgc_thread *t = MUST(shmgc_enter(heap));
	char *object = memset(new_retrying(t, bytes_type(heap), 10000), 'x', 10000);

	shmgc_leave(t);
	request.memory = (uintptr_t)memory + 3;
	CHECK(!ioctl(fd, SHMGC_IOC_CAPTURE, &request));
	CHECK(!memory[2] && !memcmp(memory + 3, (void *)region.address, region.size));
	CHECK_OP((uintptr_t)object + 10000 - region.address, <=, region.size);

	CHECK(!mprotect(memory + size, page, PROT_READ));
	CHECK_ERRNO(ioctl(fd, SHMGC_IOC_CAPTURE, &request), EFAULT);
	request.memory = -page;
	CHECK_ERRNO(ioctl(fd, SHMGC_IOC_CAPTURE, &request), EFAULT);
}

static const struct test_case cases[] = {
	TEST(settings_types_and_roots_come_back),
	TEST(jobs_come_back_as_messages_in_their_order),
	TEST(a_weak_reference_keeps_only_what_is_saved_anyway),
	TEST(a_full_heap_fits_again),
	TEST(an_image_changes_a_heaps_size),
	TEST(a_ceiling_lets_a_heap_grow),
	TEST(a_bad_image_makes_no_heap),
	TEST(the_name_comes_last),
	TEST(a_failed_save_leaves_the_last_image),
	TEST(the_file_is_as_private_as_the_heap),
	MODULE_TEST(owners_come_back_only_for_the_privileged, "a second user"),
	TEST(a_capture_shows_a_missed_barrier),
	MODULE_TEST(a_frozen_object_needs_no_card, "cycles around a stopped section"),
	MODULE_TEST(a_stopped_writer_is_saved_as_if_killed, "a proof that a thread has not run"),
	TEST(a_writer_that_stays_has_no_moment),
	TEST(saving_in_a_loop_takes_a_tenth),
	MODULE_TEST(a_copy_that_does_not_fit_kills_nobody, "cgroups"),
	MODULE_TEST(a_capture_takes_any_buffer, "raw ioctls"),
};

TEST_MAIN(cases)
