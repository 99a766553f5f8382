// SPDX-License-Identifier: MIT
/* Programs that lock their memory with mlockall(). */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api.h"
#include "lib/raw.h"
#include "lib/system.h"

#define USUAL_LIMIT (8 * MIB)
#define HANDLES 2000 /* enough to outgrow the first tables */

static void use(shmgc_heap *heap)
{
	static uint64_t handles[HANDLES];
	shmgc_thread *t = MUST(shmgc_enter(heap));
	shmgc_type type = node_type(heap);

	for (int i = 0; i < HANDLES; i++)
		handles[i] = MUST(shmgc_hold(t, new_node(t, type, i)));
	shmgc_leave(t);
	collect_verified(heap, 0);
	t = MUST(shmgc_enter(heap));
	for (int i = 0; i < HANDLES; i++)
		CHECK_EQ(((struct node *)MUST(shmgc_handle_get(t, handles[i])))->value, i);
	shmgc_leave(t);
}

static uint64_t status_bytes(const char *key)
{
	char *status = read_text("/proc/self/status");
	uint64_t kib = strtoull(MUST(strstr(status, key)) + strlen(key), NULL, 10);

	free(status);
	return kib * KIB;
}

static void a_heap_adds_little_locked_memory(void)
{
	uint64_t before;

	CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));
	before = status_bytes("RssAnon:");
	use(new_heap(64 * MIB));
	CHECK(!mlockall(MCL_CURRENT));
	CHECK_OP(status_bytes("RssAnon:"), <, before + MIB);
}

static void lock_as_alice(uint64_t limit)
{
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit, limit }));
	become(ALICE);
	CHECK(!mlockall(MCL_FUTURE));
}

static void use_in_child(void *heap)
{
	use(heap);
}

static void write_to(void *address)
{
	*(volatile char *)address = 1;
}

static void a_heap_does_not_count_against_the_limit(void)
{
	shmgc_heap *heap;
	uint64_t locked;
	shmgc_pin *pin;

	lock_as_alice(USUAL_LIMIT);
	heap = new_heap(GIB);
	use(heap);
	make_garbage(heap, 2 * USUAL_LIMIT, 16 * KIB);
	join(spawn(use_in_child, heap));
	pin = MUST(shmgc_pin_new(heap, 8, 8));
	CHECK(!shmgc_make_read_only(heap));
	CHECK_EQ(*(char *)shmgc_pin_address(pin), 0);
	join_killed(spawn(write_to, shmgc_pin_address(pin)), SIGSEGV);

	/* The program's own new memory is still locked. */
	locked = status_bytes("VmLck:");
	CHECK_OP(locked, <, MIB);
	CHECK(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	CHECK_OP(status_bytes("VmLck:"), >=, locked + MIB);
}

static void *map_placeholder(int fd, uint64_t offset, int protection)
{
	void *page = mmap(NULL, getpagesize(), protection, MAP_SHARED, fd, offset);

	CHECK(page != MAP_FAILED);
	return page;
}

static bool grow(void *page, uint64_t address, uint64_t size)
{
	return mremap(page, getpagesize(), size, MREMAP_MAYMOVE | MREMAP_FIXED, address) !=
	       MAP_FAILED;
}

static void a_placeholder_obeys_the_rules_of_mmap(void)
{
	shmgc_heap *view = MUST(shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	int fd = CALL(shmgc_export_fd(view, 0), ATTACH, shmgc_ioc_flags,
		      .flags = SHMGC_ATTACH_READ_ONLY);
	struct shmgc_client_layout at;
	void *control, *data, *writable;

	CHECK(!ioctl(fd, SHMGC_IOC_LAYOUT, &at));
	control = map_placeholder(fd, at.control - at.data, PROT_READ | PROT_WRITE);
	data = map_placeholder(fd, 0, PROT_READ);
	writable = map_placeholder(fd, 0, PROT_READ | PROT_WRITE);
	CHECK_ERRNO(access(data, F_OK), EFAULT);
	CHECK_ERRNO(mprotect(data, getpagesize(), PROT_READ | PROT_WRITE), EACCES);
	CHECK_ERRNO(!grow(data, at.data, at.data_size), ENOTCONN);
	CHECK_ERRNO(!grow(control, at.control, at.control_size - getpagesize()), EINVAL);
	CHECK_ERRNO(!grow(data, at.control, at.control_size), EINVAL);
	CHECK(grow(control, at.control, at.control_size));
	CHECK_ERRNO(!grow(writable, at.data, at.data_size), EROFS);
	CHECK(!mprotect(writable, getpagesize(), PROT_READ));
	CHECK_ERRNO(!grow(writable, at.data, at.data_size), EINVAL);
	CHECK(grow(data, at.data, at.data_size));
	CHECK_ERRNO(mprotect((void *)at.data, at.data_size, PROT_READ | PROT_WRITE), EACCES);
	CHECK_ERRNO(munmap((void *)at.data, getpagesize()), EINVAL);
	CHECK(!munmap((void *)at.control, at.control_size));
	CHECK_EQ(stats_of(view).clients, 0);
}

static void a_used_up_limit_is_named(void)
{
	/* This leaves room in malloc's arena, which cannot grow afterwards. */
	shmgc_close(new_heap(MIB));
	lock_as_alice(1);
	CHECK_REFUSED(!shmgc_open(NULL, SHMGC_CREATE, NULL), ENOMEM, "*mlockall*ulimit -l*");
}

static const struct test_case cases[] = {
	TEST(a_heap_adds_little_locked_memory),
	TEST(a_heap_does_not_count_against_the_limit),
	TEST(a_placeholder_obeys_the_rules_of_mmap),
	TEST(a_used_up_limit_is_named),
};

TEST_MAIN(cases)
