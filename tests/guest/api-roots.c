// SPDX-License-Identifier: MIT
/* Roots and watches. */
#include <poll.h>

#include "api.h"

static void set(shmgc_heap *heap, shmgc_root *root, uintptr_t value)
{
	SHMGC_SCOPE(t, heap);

	CHECK(!shmgc_root_set(t, root, (void *)value));
}

static uintptr_t get(shmgc_heap *heap, shmgc_root *root)
{
	SHMGC_SCOPE(t, heap);

	return (uintptr_t)shmgc_root_get(t, root);
}

static void opens_are_counted(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_root *root = MUST(shmgc_root_open(heap, "a", SHMGC_CREATE));

	CHECK(shmgc_root_open(heap, "a", 0) == root);
	CHECK_ERRNO(!shmgc_root_open(heap, "a", SHMGC_CREATE | SHMGC_EXCLUSIVE), EEXIST);
	set(heap, root, 3);
	CHECK(!shmgc_root_unlink(heap, "a"));
	shmgc_root_close(root);
	CHECK_REFUSED(!shmgc_root_open(heap, "a", 0), ENOENT, "*root \"a\"*");
	CHECK_EQ(get(heap, MUST(shmgc_root_open(heap, "a", SHMGC_CREATE))), 0);
	CHECK_EQ(get(heap, root), 3);
}

static void names_are_checked_and_listed(void)
{
	char name[SHMGC_NAME_SIZE + 1] = {}, listed[SHMGC_NAME_SIZE];
	shmgc_heap *heap = new_heap(MIB);
	uint32_t cursor = 0;

	CHECK_ERRNO(!shmgc_root_open(heap, "", SHMGC_CREATE), EINVAL);
	CHECK_ERRNO(!shmgc_root_open(heap, NULL, SHMGC_CREATE), EINVAL);
	CHECK_REFUSED(!shmgc_root_open(heap, "\033[2J", 0), ENOENT, "*\"\\?\\[2J\"*");
	memset(name, 'x', SHMGC_NAME_SIZE);
	CHECK_ERRNO(!shmgc_root_open(heap, name, SHMGC_CREATE), ENAMETOOLONG);
	shmgc_root_close(MUST(shmgc_root_open(heap, name + 1, SHMGC_CREATE)));
	CHECK(shmgc_root_next(heap, &cursor, listed) == 1 && !strcmp(listed, name + 1));
	CHECK_EQ(shmgc_root_next(heap, &cursor, listed), 0);
}

static void only_changes_raise_the_version(void)
{
	shmgc_heap *heap = new_heap(MIB), *other = new_heap(MIB);
	shmgc_root *root = MUST(shmgc_root_open(heap, "a", SHMGC_CREATE));
	uint64_t version = shmgc_root_version(root);

	SHMGC_SCOPE(t, heap);
	SHMGC_SCOPE(elsewhere, other);

	CHECK_EQ(shmgc_root_cas(t, root, (void *)1, (void *)3), 0);
	CHECK_REFUSED(shmgc_root_set(elsewhere, root, NULL), EINVAL, "*in a section of heap*");
	CHECK_ERRNO(shmgc_root_cas(t, NULL, NULL, NULL) == -1, EINVAL);
	CHECK_EQ(shmgc_root_version(root), version);
	CHECK_EQ(shmgc_root_cas(t, root, NULL, (void *)3), 1);
	CHECK_EQ(shmgc_root_version(root), version + 1);
	CHECK_EQ(t->publishing, 0);
}

static void readers_and_the_evicted_get_errors(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_heap *owner = MUST(shmgc_open_fd(shmgc_export_fd(heap, 0), SHMGC_NO_ATTACH));
	shmgc_root *root = MUST(shmgc_root_open(heap, "a", SHMGC_CREATE));
	shmgc_type type = node_type(heap);
	shmgc_handle handle;
	shmgc_thread *t = MUST(shmgc_enter(heap));

	CHECK(!shmgc_root_set(t, root, new_node(t, type, 9)));
	shmgc_leave(t);
	CHECK(!shmgc_make_read_only(heap) && shmgc_is_read_only(heap));

	t = MUST(shmgc_enter(heap));
	CHECK_EQ(((struct node *)shmgc_root_get(t, root))->value, 9);
	handle = MUST(shmgc_hold(t, shmgc_root_get(t, root)));
	CHECK_REFUSED(shmgc_root_set(t, root, NULL), EROFS, "*read-only*");
	CHECK_ERRNO(!shmgc_new(t, type), EROFS);

	CHECK(!shmgc_evict(owner, shmgc_client_id(heap)));
	CHECK_REFUSED(!shmgc_root_get(t, root), ENOTCONN, "*evicted*");
	CHECK_ERRNO(!shmgc_handle_get(t, handle), ENOTCONN);
	CHECK_ERRNO(!shmgc_root_version(root), ENOTCONN);
	shmgc_leave(t);
	CHECK_ERRNO(!shmgc_enter(heap), ENOTCONN);
	CHECK(!shmgc_in_section(heap) && !shmgc_drop(heap, handle));
}

static void change_soon(void *heap)
{
	sleep_ms(50);
	set(heap, MUST(shmgc_root_open(heap, "a", 0)), 5);
}

static void a_watch_sees_changes(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_root *root = MUST(shmgc_root_open(heap, "a", SHMGC_CREATE));
	shmgc_watch *watch = MUST(shmgc_watch_open(root));
	struct pollfd entry = { .fd = shmgc_watch_fd(watch), .events = POLLIN };
	uint64_t version, deadline = shmgc_deadline_after(20000000);
	shmgc_thread *t;
	pid_t child;

	CHECK_ERRNO(shmgc_watch_read(watch, NULL), ETIMEDOUT);
	CHECK_ERRNO(shmgc_watch_wait(watch, deadline, 0, NULL), ETIMEDOUT);
	CHECK_OP(now_ns(), >=, deadline);
	set(heap, root, 1);
	set(heap, root, 3);
	CHECK_EQ(poll(&entry, 1, 0), 1);
	CHECK(!shmgc_watch_wait(watch, 0, 0, &version) && version == shmgc_root_version(root));
	CHECK_EQ(poll(&entry, 1, 0), 0);

	t = MUST(shmgc_enter(heap));
	CHECK_ERRNO(shmgc_watch_wait(watch, SHMGC_FOREVER, 0, NULL), EDEADLK);
	shmgc_leave(t);

	/* The watch alone keeps these open. */
	shmgc_root_close(root);
	shmgc_close(heap);
	child = spawn(change_soon, heap);
	CHECK(!shmgc_watch_wait(watch, SHMGC_FOREVER, 0, NULL));
	CHECK_EQ(get(heap, root), 5);
	join(child);
	shmgc_watch_close(watch);
}

static const struct test_case cases[] = {
	TEST(opens_are_counted),
	TEST(names_are_checked_and_listed),
	TEST(only_changes_raise_the_version),
	MODULE_TEST(readers_and_the_evicted_get_errors, "to survive eviction in a section"),
	TEST(a_watch_sees_changes),
};

TEST_MAIN(cases)
