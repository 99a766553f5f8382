// SPDX-License-Identifier: MIT
/* Names belong to an IPC namespace, and end with it. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/system.h"

static const char name[] = "namespaces";

struct container {
	uid_t user;
	pid_t pid;
	uint64_t foreign; /* a heap that it must not reach */
	atomic_ulong id;
};

static void map_root_to(const char *file, uid_t user)
{
	char text[32];

	snprintf(text, sizeof(text), "0 %u 1", user);
	write_text(file, text);
}

static shmgc_heap *create(void)
{
	return MUST(shmgc_open(name, SHMGC_CREATE | SHMGC_EXCLUSIVE,
			       &SHMGC_OPTIONS(.max_size = 2 * MIB, .mode = 0666)));
}

/* Root in its own user namespace, as in a container without privileges. */
static void run_container(void *arg)
{
	struct container *container = arg;
	struct shmgc_heap_info info;
	uint64_t cursor = 0;
	shmgc_heap *heap;

	become(container->user);
	CHECK(!unshare(CLONE_NEWUSER | CLONE_NEWIPC));
	map_root_to("/proc/self/uid_map", container->user);
	write_text("/proc/self/setgroups", "deny");
	map_root_to("/proc/self/gid_map", container->user);

	CHECK_ERRNO(!shmgc_open(name, 0, NULL), ENOENT);
	CHECK_ERRNO(!shmgc_open_id(container->foreign, 0), ENOENT);
	CHECK_ERRNO(shmgc_unlink_id(container->foreign), ENOENT);
	heap = create();
	loops_verify(loops_open(heap));
	shmgc_close(heap);

	CHECK_ERRNO(shmgc_heap_next(&cursor, SHMGC_LIST_ALL, &info) < 0, EPERM);
	CHECK_EQ(shmgc_heap_next(&cursor, 0, &info), 1);
	CHECK_EQ(info.config.uid, 0);
	CHECK_EQ(shmgc_heap_next(&cursor, 0, &(struct shmgc_heap_info){}), 0);
	container->id = info.id;
	pause();
}

static struct container *start_container(uid_t user, uint64_t foreign)
{
	struct container *container = shared_memory(sizeof(*container));

	container->user = user;
	container->foreign = foreign;
	container->pid = spawn(run_container, container);
	WAIT_UNTIL(container->id);
	return container;
}

/* The heap's SHMGC_HEAP_* flags, or -1 if the list lacks it. */
static int listed(uint64_t id, unsigned int flags)
{
	struct shmgc_heap_info info;
	uint64_t cursor = id - 1;

	return shmgc_heap_next(&cursor, flags, &info) == 1 && info.id == id ? (int)info.flags : -1;
}

static void containers_share_a_name(void)
{
	shmgc_heap *heap = create();
	uint64_t id = shmgc_heap_id(heap);
	struct container *first, *second;

	shmgc_close(heap);
	first = start_container(ALICE, id);
	second = start_container(BOB, first->id);
	CHECK(first->id != id && second->id != id && first->id != second->id);
	CHECK_EQ(listed(first->id, 0), -1);
	CHECK_EQ(listed(first->id, SHMGC_LIST_ALL), SHMGC_HEAP_LINKED | SHMGC_HEAP_FOREIGN);

	kill_and_join(first->pid);
	WAIT_UNTIL(listed(first->id, SHMGC_LIST_ALL) < 0);
	CHECK_EQ(listed(id, 0), SHMGC_HEAP_LINKED);

	/* A heap that is in use loses only its name. */
	heap = MUST(shmgc_open_id(second->id, 0));
	kill_and_join(second->pid);
	WAIT_UNTIL(!listed(second->id, SHMGC_LIST_ALL));
	loops_verify(loops_open(heap));
	shmgc_close(heap);

	CHECK(!shmgc_unlink(name));
	await_no_heaps();
}

static void descriptor_keeps_the_namespace(void)
{
	struct container *kept = start_container(ALICE, UINT64_MAX);
	struct container *lost = start_container(BOB, kept->id);
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/ns/ipc", kept->pid);
	fd = open(path, O_RDONLY);
	kill_and_join(kept->pid);
	kill_and_join(lost->pid);
	WAIT_UNTIL(listed(lost->id, SHMGC_LIST_ALL) < 0);

	CHECK(!setns(fd, CLONE_NEWIPC));
	loops_verify(loops_open(MUST(shmgc_open(name, 0, NULL))));
	CHECK(!shmgc_unlink(name));
}

static const struct test_case cases[] = {
	TEST(containers_share_a_name),
	TEST(descriptor_keeps_the_namespace),
};

TEST_MAIN_REPEATED(cases, 5)
