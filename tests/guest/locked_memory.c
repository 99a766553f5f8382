// SPDX-License-Identifier: MIT
/* Programs that lock their memory with mlockall(). */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api.h"
#include "lib/system.h"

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

static uint64_t anonymous_bytes(void)
{
	char *status = read_text("/proc/self/status");
	uint64_t kib = strtoull(MUST(strstr(status, "RssAnon:")) + strlen("RssAnon:"), NULL, 10);

	free(status);
	return kib * KIB;
}

static void a_heap_adds_little_locked_memory(void)
{
	uint64_t before;

	CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));
	before = anonymous_bytes();
	use(new_heap(64 * MIB));
	CHECK(!mlockall(MCL_CURRENT));
	CHECK_OP(anonymous_bytes(), <, before + MIB);
}

static void lock_as_alice(uint64_t limit)
{
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit, limit }));
	become(ALICE);
	CHECK(!mlockall(MCL_FUTURE));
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
	TEST(a_used_up_limit_is_named),
};

TEST_MAIN(cases)
