// SPDX-License-Identifier: MIT
/* The limits hold in a kernel that has movablecore=1400M and cgroup.memory=nokmem. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/system.h"

#define MOVABLE_BYTES (1400 * MIB)
#define PIN_BYTES (16 * KIB)

static void take_the_quota(void *most)
{
	become(ALICE);
	while (shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH,
			  &SHMGC_OPTIONS(.max_size = 32 * MIB, .min_size = 16 * MIB)))
		CHECK_OP(sysfs_read("charged_bytes"), <=, most);
	CHECK_EQ(errno, EDQUOT);
	CHECK_OP(sysfs_read("charged_bytes"), >, (uintptr_t)most / 2);
}

/* The kernel may keep a little of the movable memory for itself, hence the margin. */
static void the_quota_leaves_out_movable_memory(void)
{
	uint64_t most = (meminfo_bytes("MemTotal") - MOVABLE_BYTES) / 2 + 64 * MIB;

	join(spawn(take_the_quota, (void *)most));
	await_no_heaps();
}

/* Returns how much the heap has committed when the cgroup refuses more. */
static uint64_t fill(shmgc_heap *heap)
{
	while (shmgc_pin_new(heap, PIN_BYTES, 8))
		;
	CHECK_EQ(errno, ENOMEM);
	CHECK(strstr(shmgc_error(), "cgroup"));
	return stats_of(heap).committed_bytes;
}

static void fill_beside_a_sibling(void *arg __attribute__((unused)))
{
	uint64_t first;

	cgroup_join("parent/first", 0);
	cgroup_write("parent/first", "memory.max", "8M");
	first = fill(new_heap(64 * MIB));
	CHECK_OP(first, >, 5 * MIB);
	CHECK_OP(first, <, 8 * MIB);

	cgroup_join("parent/second", 0);
	CHECK_OP(fill(new_heap(64 * MIB)), >, 5 * MIB);
	CHECK_OP(sysfs_read("charged_bytes"), <=, 16 * MIB);
}

static void memory_max_holds_without_kmem(void)
{
	cgroup_join("parent", 0);
	cgroup_join("", 0);
	cgroup_write("parent", "cgroup.subtree_control", "+memory");
	cgroup_write("parent", "memory.max", "16M");

	/* The second round shows that the first has given everything back. */
	for (int round = 0; round < 2; round++) {
		join(spawn(fill_beside_a_sibling, NULL));
		await_no_heaps();
	}
	CHECK_EQ(cgroup_read("parent", "memory.events", "oom_kill "), 0);
	cgroup_remove("parent/first");
	cgroup_remove("parent/second");
	cgroup_remove("parent");
}

static void doctor_warns(void)
{
	char report[4096] = "";
	FILE *doctor;

	cgroup_join("doctor", 0);
	doctor = MUST(popen("shmgc doctor", "r"));
	CHECK(fread(report, 1, sizeof(report) - 1, doctor));
	CHECK_EQ(pclose(doctor), 0);
	CHECK(strstr(report, "warn memory:") && strstr(report, "nokmem"));
	cgroup_join("", 0);
	CHECK_EQ(sysfs_read("kmem_accounting"), 0);
	cgroup_remove("doctor");
}

static const struct test_case cases[] = {
	TEST(the_quota_leaves_out_movable_memory),
	TEST(memory_max_holds_without_kmem),
	TEST(doctor_warns),
};

TEST_MAIN(cases)
