// SPDX-License-Identifier: MIT
/* Running into a heap's limit, a cgroup's or a user's is an error, and loses nothing. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/raw.h"
#include "lib/system.h"

#define BLOCK_SIZE (8 * KIB)
#define BLOCKS_MAX 4096

struct hoard {
	struct loops *loops;
	size_t count;
	shmgc_handle handles[BLOCKS_MAX];
};

static struct hoard hoard;

static bool add_block(shmgc_thread *t, void *arg __attribute__((unused)))
{
	char *block = shmgc_new_array(t, hoard.loops->bytes, BLOCK_SIZE - SHMGC_HEADER_SIZE);

	if (!block)
		return false;
	memset(block, hoard.count, shmgc_length(block));
	hoard.handles[hoard.count] = shmgc_hold(t, block);
	return hoard.handles[hoard.count] && ++hoard.count;
}

/* Adds blocks until that fails with @cause in the message. Returns the bytes that are held. */
static uint64_t fill(const char *cause)
{
	while (in_section(hoard.loops->heap, add_block, NULL))
		CHECK_OP(hoard.count, <, BLOCKS_MAX);
	CHECK_EQ(errno, ENOMEM);
	CHECK(strstr(shmgc_error(), cause));
	return hoard.count * BLOCK_SIZE;
}

static void check_and_drop(void)
{
	shmgc_thread *t;

	loops_verify(hoard.loops);
	t = MUST(shmgc_enter(hoard.loops->heap));
	while (hoard.count--) {
		char *block = MUST(shmgc_handle_get(t, hoard.handles[hoard.count]));

		CHECK_EQ(block[0], (char)hoard.count);
		CHECK(!memcmp(block, block + 1, shmgc_length(block) - 1));
		CHECK(!shmgc_drop(hoard.loops->heap, hoard.handles[hoard.count]));
	}
	shmgc_leave(t);
	hoard.count = 0;
}

static void set_max_size(shmgc_heap *heap, uint64_t size, int error)
{
	errno = 0;
	CHECK_EQ(shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, &SHMGC_OPTIONS(.max_size = size)),
		 error ? -1 : 0);
	CHECK(!error || errno == error);
}

static void fill_twice(void *raised)
{
	CHECK_OP(fill("heap is full"), >, 3 * MIB / 2);
	*(atomic_int *)raised = 1;
	WAIT_UNTIL(*(atomic_int *)raised == 2);
	CHECK_OP(fill("heap is full"), >, 7 * MIB);
	set_max_size(hoard.loops->heap, 2 * MIB, ERANGE);
	check_and_drop();
}

static void raising_a_limit(void)
{
	atomic_int *raised = shared_memory(sizeof(*raised));
	shmgc_heap *heap = new_heap(2 * MIB);
	struct shmgc_heap_info info;
	struct worker *worker;
	pid_t pid;

	hoard.loops = loops_open(heap);
	pid = spawn(fill_twice, raised);
	WAIT_UNTIL(*raised);
	set_max_size(heap, 8 * MIB, 0);
	*raised = 2;
	join(pid);

	worker = worker_start(hoard.loops);
	CHECK(!shmgc_get_info(heap, &info));
	for (uint64_t size = 8 * MIB; size <= info.size_ceiling; size *= 2) {
		set_max_size(heap, size, 0);
		worker_await_step(worker);
	}
	set_max_size(heap, info.size_ceiling + MIB, ERANGE);
	worker_finish(worker);
	loops_verify(hoard.loops);
}

static void fill_cgroup(void *arg __attribute__((unused)))
{
	CHECK_OP(fill("cgroup"), >, 4 * MIB);
	CHECK_OP(cgroup_read("limited", "memory.current", ""), >, hoard.count * BLOCK_SIZE);
	check_and_drop();
	loops_churn(hoard.loops, 16 * MIB);
}

static void fill_from_outside(void *arg)
{
	cgroup_join("", 0);
	fill_cgroup(arg);
}

static void create_in_cgroup(void *from_outside)
{
	cgroup_join("limited", 0);
	cgroup_write("limited", "memory.max", "12M");
	CHECK_ERRNO(!shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.min_size = 32 * MIB)), ENOMEM);
	hoard.loops = loops_open(new_heap(64 * MIB));
	if (from_outside)
		join(spawn(fill_from_outside, NULL));
	else
		fill_cgroup(NULL);
}

static void run_in_cgroup(bool from_outside)
{
	join(spawn(create_in_cgroup, (void *)from_outside));
	CHECK_OP(cgroup_read("limited", "memory.events", "max "), >, 0);
	CHECK_EQ(cgroup_read("limited", "memory.events", "oom_kill "), 0);
	cgroup_remove("limited");
	await_no_heaps();
}

static void memory_max(void)
{
	run_in_cgroup(false);
}

static void creators_cgroup_pays(void)
{
	run_in_cgroup(true);
}

/* A process that opens the heap "service" from a cgroup, and stays until it is killed. */
struct tenant {
	const char *group;
	const char *limit;
	uid_t user;
	unsigned int flags;
	atomic_bool ready;
};

#define SERVICE_BYTES (6 * MIB)

static void run_tenant(void *arg)
{
	struct tenant *tenant = arg;
	shmgc_heap *heap;

	cgroup_join(tenant->group, 0);
	cgroup_write(tenant->group, "memory.max", tenant->limit);
	become(tenant->user);
	heap = MUST(shmgc_open("service", tenant->flags,
			       &SHMGC_OPTIONS(.max_size = 30 * MIB, .min_size = SERVICE_BYTES,
					      .mode = 0666)));
	shmgc_leave(MUST(shmgc_enter(heap)));
	tenant->ready = true;
	pause();
}

static pid_t start_tenant(const char *group, const char *limit, uid_t user, unsigned int flags)
{
	struct tenant *tenant = shared_memory(sizeof(*tenant));
	pid_t pid;

	*tenant = (struct tenant){ .group = group, .limit = limit, .user = user, .flags = flags };
	pid = spawn(run_tenant, tenant);
	WAIT_UNTIL(tenant->ready);
	return pid;
}

static void stop_tenant(const char *group, pid_t pid)
{
	kill_and_join(pid);
	CHECK_EQ(cgroup_read(group, "memory.events", "oom_kill "), 0);
	cgroup_remove(group);
}

/* A stranger without a limit of its own fills the heap. A @limit of 0 means the heap's own. */
static void fill_service(void *limit)
{
	become(BOB);
	hoard.loops = loops_open(MUST(shmgc_open("service", 0, NULL)));
	if (limit) {
		CHECK_OP(fill("cgroup"), >, SERVICE_BYTES);
		CHECK_OP(stats_of(hoard.loops->heap).committed_bytes, <, limit);
	} else {
		CHECK_OP(fill("heap is full"), >, 24 * MIB);
	}
	check_and_drop();
}

static void outliving(void (*check)(void *arg))
{
	int status;
	pid_t pid;

	stop_tenant("service", start_tenant("service", "12M", ALICE, SHMGC_CREATE));
	pid = spawn(check, NULL);
	CHECK_EQ(waitpid(pid, &status, 0), pid);
	CHECK(!shmgc_unlink("service"));
	CHECK_EQ(status, 0);
	await_no_heaps();
}

/* The owner's shell has attached first, and the service now runs as somebody else. */
static void restart_service(void *arg __attribute__((unused)))
{
	pid_t shell = start_tenant("shell", "max", ALICE, 0);
	pid_t service = start_tenant("service", "12M", BOB, 0);

	join(spawn(fill_service, (void *)(12 * MIB)));
	stop_tenant("service", service);

	/* With a limit below what the heap has already, it can still attach. */
	service = start_tenant("service", "4M", ALICE, 0);
	stop_tenant("service", service);
	stop_tenant("shell", shell);
}

static void a_restarted_service_pays_for_its_heap(void)
{
	outliving(restart_service);
}

/* The first successor is still there when the second attaches. */
static void rename_service(void *arg __attribute__((unused)))
{
	pid_t blue = start_tenant("blue", "12M", ALICE, 0);
	pid_t green = start_tenant("green", "16M", ALICE, 0);

	join(spawn(fill_service, (void *)(12 * MIB)));
	stop_tenant("blue", blue);
	join(spawn(fill_service, (void *)(16 * MIB)));
	stop_tenant("green", green);
}

static void the_owner_pays_from_any_cgroup(void)
{
	outliving(rename_service);
}

static void visit_service(void *arg __attribute__((unused)))
{
	pid_t reader = start_tenant("reader", "8M", ALICE, SHMGC_READ_ONLY);
	pid_t stranger = start_tenant("stranger", "8M", BOB, 0);

	join(spawn(fill_service, NULL));
	CHECK_OP(cgroup_read("reader", "memory.current", ""), <, 2 * MIB);
	CHECK_OP(cgroup_read("stranger", "memory.current", ""), <, 2 * MIB);
	stop_tenant("reader", reader);
	stop_tenant("stranger", stranger);
}

static void readers_and_strangers_do_not_pay(void)
{
	outliving(visit_service);
}

/* Each CPU may hold back some of the count, but far less than this heap. */
static void meminfo_shows_a_heap(void)
{
	uint64_t before = meminfo_bytes("Unevictable");
	shmgc_heap *heap;

	heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.min_size = 32 * MIB)));
	CHECK_OP(meminfo_bytes("Unevictable"), >, before + 28 * MIB);
	CHECK_OP(meminfo_bytes("Unevictable"), <, before + 36 * MIB);
	shmgc_close(heap);
	await_no_heaps();
	CHECK_OP(meminfo_bytes("Unevictable"), <, before + 4 * MIB);
}

static void reserve_as(void *user)
{
	if (user)
		become((uintptr_t)user);
	CHECK(shmgc_open(NULL, SHMGC_CREATE,
			 &SHMGC_OPTIONS(.max_size = 32 * MIB, .min_size = (user ? 4 : 16) * MIB)));
}

static void use_up_quota(void *full)
{
	uint64_t first = 0;

	become(ALICE);
	/* The second round shows that the first has given everything back. */
	for (int round = 0; round < 2; round++) {
		uint64_t held;

		hoard.loops = loops_open(new_heap(64 * MIB));
		held = fill("quota");
		CHECK_OP(held, >, 6 * MIB);
		CHECK_OP(held, >=, first);
		CHECK_OP(sysfs_read("charged_bytes"), <=, 8 * MIB);
		CHECK_ERRNO(!shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.min_size = MIB)),
			    EDQUOT);
		first = held - 128 * KIB;
		++*(atomic_int *)full;
		WAIT_UNTIL(*(atomic_int *)full > 1);
		check_and_drop();
		loops_churn(hoard.loops, 8 * MIB);
		shmgc_close(hoard.loops->heap);
		await_no_heaps();
	}
}

static void user_quota(void)
{
	atomic_int *full = shared_memory(sizeof(*full));
	pid_t pid;

	await_no_heaps();
	set_parameter("user_bytes", 8 * MIB);
	pid = spawn(use_up_quota, full);
	WAIT_UNTIL(*full);
	join(spawn(reserve_as, (void *)BOB));
	join(spawn(reserve_as, NULL));
	++*full;
	join(pid);
}

static bool hold_odd_block(shmgc_thread *t, void *heap)
{
	void *block = shmgc_new_array(t, bytes_type(heap), 130 * KIB);

	return block && shmgc_hold(t, block);
}

/* Each block leaves half of its region unused. */
static void odd_sizes_use_the_quota_and_then_fail_quickly(void)
{
	uint64_t count = 0, cycles, start;
	shmgc_heap *heap;

	await_no_heaps();
	set_parameter("user_bytes", 16 * MIB);
	become(ALICE);
	heap = new_heap(64 * MIB);
	bytes_type(heap);
	while (in_section(heap, hold_odd_block, heap))
		count++;
	CHECK_EQ(errno, ENOMEM);
	CHECK_OP(count * 130 * KIB, >, 12 * MIB);

	start = now_ns();
	cycles = stats_of(heap).cycles;
	for (int i = 0; i < 200; i++)
		CHECK(!in_section(heap, hold_odd_block, heap));
	CHECK_OP(stats_of(heap).cycles - cycles, <=, 10 + (now_ns() - start) / 20000000);
}

/* Less than a region is dropped each time, which leaves room only at the end of one. */
static void paid_for_room_is_used_at_the_quota(void)
{
	shmgc_heap *heap;

	await_no_heaps();
	set_parameter("user_bytes", 8 * MIB);
	become(ALICE);
	heap = new_heap(64 * MIB);
	hoard.loops = loops_open(heap);
	for (int round = 0; round < 4; round++) {
		fill("quota");
		CHECK_OP(stats_of(heap).committed_bytes - stats_of(heap).live_bytes, <=,
			 4 * BLOCK_SIZE);
		for (int i = 0; i < 8; i++)
			CHECK(!shmgc_drop(heap, hoard.handles[--hoard.count]));
	}
	check_and_drop();
}

static void user_span(void)
{
	shmgc_heap *heap;

	set_parameter("user_span", 12 * GIB);
	become(ALICE);
	heap = new_heap(GIB);
	CHECK_ERRNO(!shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = GIB)), EDQUOT);
	shmgc_close(heap);
	new_heap(GIB);
}

static void reserve_in_namespace(void *state)
{
	CHECK(!setresuid(ALICE, ALICE, ALICE) && !unshare(CLONE_NEWUSER));
	*(atomic_int *)state = 1;
	WAIT_UNTIL(*(atomic_int *)state == 2);
	CHECK(!setresuid(0, 0, 0));
	for (uid_t id = 1; id <= 2; id++) {
		CHECK(!seteuid(0) && !seteuid(id));
		CHECK_EQ(!shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.min_size = 5 * MIB)),
			 id == 2);
	}
	CHECK_EQ(errno, EDQUOT);
}

static void subordinate_ids_share_a_quota(void)
{
	atomic_int *state = shared_memory(sizeof(*state));
	char path[32];
	pid_t pid;

	await_no_heaps();
	set_parameter("user_bytes", 8 * MIB);
	pid = spawn(reserve_in_namespace, state);
	WAIT_UNTIL(*state);
	snprintf(path, sizeof(path), "/proc/%d/uid_map", pid);
	write_text(path, "0 100000 3");
	*state = 2;
	join(pid);
}

/* Stops a section that retains about 3 MiB of garbage, and fills the heap. Returns its limit. */
static uint64_t fill_beside_a_stopped_section(uint64_t stall_size)
{
	shmgc_heap *heap =
		MUST(shmgc_open(NULL, SHMGC_CREATE,
				&SHMGC_OPTIONS(.max_size = 4 * MIB, .stall_size = stall_size)));
	struct shmgc_heap_stats stats;
	uint64_t filled;
	pid_t pid;

	hoard.loops = loops_open(heap);
	while (hoard.count * BLOCK_SIZE < 3 * MIB)
		CHECK(in_section(heap, add_block, NULL));
	CHECK(!shmgc_collect(heap));
	while (hoard.count)
		CHECK(!shmgc_drop(heap, hoard.handles[--hoard.count]));
	pid = spawn_stopped_in_section(heap);

	filled = fill("section");
	stats = stats_of(heap);
	CHECK_OP(filled + stats.frozen_bytes, >, stats.limit_bytes - MIB / 2);
	CHECK_OP(stats.limit_bytes, <=, 4 * MIB + stats.frozen_bytes);
	CHECK_OP(stats.committed_bytes, <=, stats.limit_bytes);
	check_and_drop();
	kill_and_join(pid);
	return stats.limit_bytes;
}

static void a_stopped_section_adds_what_it_retains_up_to_stall_size(void)
{
	CHECK_OP(fill_beside_a_stopped_section(64 * MIB), >=, 7 * MIB);
	CHECK_EQ(fill_beside_a_stopped_section(2 * MIB), 6 * MIB);
}

/* At the pace that the cgroup allows, the table would take many minutes. */
static void grow_handles_throttled(void *fd)
{
	struct raw_client client;

	cgroup_join("throttled", 0);
	raw_attach(&client, (intptr_t)fd, SHMGC_ATTACH_READ_ONLY);
	cgroup_write("throttled", "memory.high", "2M");
	CALL(client.fd, HANDLES, shmgc_ioc_handles, .count = 16 * MIB);
	FAIL("the call was not held back");
}

static void a_throttled_client_holds_up_nobody(void)
{
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	intptr_t fd = shmgc_export_fd(heap, 0);
	struct shmgc_client_info client;
	uint64_t cursor = 0;
	pid_t pid = spawn(grow_handles_throttled, (void *)fd);

	WAIT_UNTIL(stats_of(heap).metadata_bytes > 3 * MIB);
	CHECK_OP(cgroup_read("throttled", "memory.events", "high "), >, 0);
	CHECK_EQ(shmgc_client_next(heap, &cursor, &client), 1);
	CHECK(!shmgc_evict(heap, client.id));
	loops_verify(loops_open(MUST(shmgc_open_fd(fd, 0))));
	kill_and_join(pid);
	cgroup_remove("throttled");
}

static const struct test_case cases[] = {
	TEST(raising_a_limit),
	TEST(memory_max),
	TEST(creators_cgroup_pays),
	TEST(a_restarted_service_pays_for_its_heap),
	TEST(the_owner_pays_from_any_cgroup),
	TEST(readers_and_strangers_do_not_pay),
	TEST(meminfo_shows_a_heap),
	TEST(a_throttled_client_holds_up_nobody),
	TEST(user_quota),
	TEST(paid_for_room_is_used_at_the_quota),
	TEST(odd_sizes_use_the_quota_and_then_fail_quickly),
	TEST(user_span),
	TEST(subordinate_ids_share_a_quota),
	TEST(a_stopped_section_adds_what_it_retains_up_to_stall_size),
};

TEST_MAIN_REPEATED(cases, 5)
