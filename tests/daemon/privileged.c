// SPDX-License-Identifier: MIT
/* What it takes root to test of shmgcd. This runs in a guest, under 'shmgc run'. */
#include <libgen.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../guest/lib/loops.h"
#include "../guest/lib/system.h"
#include "../guest/lib/wire.h"

static void be_kept_out_by_the_folder(void *unused __attribute__((unused)))
{
	become(ALICE);
	CHECK_ERRNO(wire_dial() < 0, EACCES);
	CHECK_ERRNO(!shmgc_open(NULL, SHMGC_CREATE, NULL), EACCES);
	CHECK(strstr(shmgc_error(), "another user's"));
}

static void be_turned_away(void *unused __attribute__((unused)))
{
	int socket;

	become(ALICE);
	socket = wire_dial();
	CHECK(socket >= 0);
	CHECK_EQ(wire_receive(socket, NULL, 0).result, -EACCES);
	CHECK(!wire_receive(socket, NULL, 0).kind);
}

static void another_user_cannot_connect(void)
{
	char *socket = getenv("SHMGC_SOCKET"), *folder = dirname(MUST(strdup(socket)));

	join(spawn(be_kept_out_by_the_folder, NULL));
	/* Nor if the owner has opened the files to all. */
	CHECK(!chmod(folder, 0755) && !chmod(socket, 0666));
	join(spawn(be_turned_away, NULL));
	CHECK(!chmod(folder, 0700) && !chmod(socket, 0600));
}

static void work_as_alice(void *arg)
{
	struct loops *loops = arg;

	become(ALICE);
	loops_churn(loops, MIB);
	CHECK_ERRNO(shmgc_evict(loops->heap, shmgc_client_id(loops->heap)), EPERM);
	CHECK_ERRNO(!shmgc_open("root's", SHMGC_NO_ATTACH, NULL), EACCES);
	CHECK(shmgc_open("shared", SHMGC_READ_ONLY, NULL));
	worker_finish(worker_start(loops));
}

static void a_child_that_drops_privileges_goes_on(void)
{
	struct loops *loops = loops_open(MUST(shmgc_open("root's", SHMGC_CREATE, NULL)));

	shmgc_close(MUST(shmgc_open("shared", SHMGC_CREATE, &SHMGC_OPTIONS(.mode = 0644))));
	join(spawn(work_as_alice, loops));
	loops_verify(loops);
}

static void work_and_die(void *loops)
{
	CHECK_EQ(getpid(), 1);
	loops_churn(loops, MIB);
	CHECK(shmgc_enter(((struct loops *)loops)->heap));
}

static void a_client_may_be_in_a_nested_pid_namespace(void)
{
	struct loops *loops = loops_open(new_heap(4 * MIB));

	CHECK(!unshare(CLONE_NEWPID));
	join(spawn(work_and_die, loops));
	loops_verify(loops);
}

static void mlockall_does_not_fill_the_heap(void)
{
	char *status;

	CHECK(!mlockall(MCL_FUTURE));
	loops_verify(loops_open(new_heap(GIB)));
	status = read_text("/proc/self/status");
	CHECK_OP(atol(MUST(strstr(status, "RssShmem:")) + strlen("RssShmem:")) * KIB, <, 16 * MIB);
}

static void fill_the_cgroup(void)
{
	shmgc_heap *heap = new_heap(GIB);
	int pins = 0;

	while (shmgc_pin_new(heap, MIB, 8))
		pins++;
	CHECK(errno == ENOMEM && strstr(shmgc_error(), "cgroup"));
	CHECK_OP(pins, >, 16);
	collect_verified(heap, 0);
}

static void run_in_cgroup(void *unused __attribute__((unused)))
{
	cgroup_join("daemon", getpid());
	cgroup_write("daemon", "memory.max", "64M");
	execlp("shmgc", "shmgc", "run", "--", program_invocation_name, "--fill", NULL);
	FAIL("cannot run shmgc");
}

static void a_full_cgroup_is_an_error(void)
{
	write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	join(spawn(run_in_cgroup, NULL));
	CHECK_EQ(cgroup_read("daemon", "memory.events", "oom_kill "), 0);
	cgroup_remove("daemon");
}

static const struct test_case cases[] = {
	TEST(another_user_cannot_connect),
	TEST(a_child_that_drops_privileges_goes_on),
	TEST(a_client_may_be_in_a_nested_pid_namespace),
	TEST(mlockall_does_not_fill_the_heap),
	TEST(a_full_cgroup_is_an_error),
};

int main(int argc, char **argv)
{
	CHECK(on_daemon());
	if (argc == 2 && !strcmp(argv[1], "--fill"))
		fill_the_cgroup();
	else
		test_main(cases, ARRAY_SIZE(cases), 1, argc, argv);
	return 0;
}
