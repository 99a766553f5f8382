// SPDX-License-Identifier: MIT
/* Cycles end although CPUs go away, are taken, or have another heap to collect. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/system.h"

#define HEAP_SIZE (4 * MIB)
#define ONLINE "/sys/devices/system/cpu/cpu1/online"
#define PARTITION "/sys/fs/cgroup/partition"
#define RT_RUNTIME "/proc/sys/kernel/sched_rt_runtime_us"

static struct loops *set_up(uint64_t *live)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));

	/* Before the case's own limit, which would leave no time to restore anything. */
	alarm(scaled(50, 1000));
	set_parameter("bytes_per_collector", 65536);
	*live = loops_verify(loops);
	return loops;
}

static void await_cycles(shmgc_heap *heap, uint64_t count)
{
	uint64_t cycles = stats_of(heap).cycles;

	WAIT_UNTIL(stats_of(heap).cycles >= cycles + count);
}

static void await_work_on_cpu_1(struct loops *loops)
{
	uint64_t marked = sysfs_read("collectors/1/marked_objects");

	while (sysfs_read("collectors/1/marked_objects") == marked)
		loops_verify(loops);
}

/* Returns true if cycles ran while the CPU came or went. */
static bool set_online(shmgc_heap *heap, const char *state)
{
	uint64_t cycles = stats_of(heap).cycles;

	write_text(ONLINE, state);
	return stats_of(heap).cycles > cycles;
}

static void plug_and_unplug(void *arg __attribute__((unused)))
{
	uint64_t live;
	struct loops *loops = set_up(&live);
	struct worker *worker = worker_start(loops);
	pid_t cycler = cycler_start(loops->heap);
	unsigned int went = 0, came = 0;

	for (uint64_t i = 0; i < repeats(3, 200) || !went || !came; i++) {
		went += set_online(loops->heap, "0");
		await_cycles(loops->heap, 3);
		came += set_online(loops->heap, "1");
		await_work_on_cpu_1(loops);
	}
	note("among cycles, the CPU went %u times and came %u times", went, came);
	kill_and_join(cycler);
	worker_finish(worker);
	CHECK_EQ(loops_verify(loops), live);
}

static void hotplug_during_cycles(void)
{
	restoring(ONLINE, plug_and_unplug);
}

static void hog_cpu_1(void *running)
{
	CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	run_on_cpu(0, 1);
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 50 }));
	for (;;)
		*(atomic_bool *)running = true;
}

/* After a rescue a collector stays away for a while, and a hog would not be in its way. */
static bool is_bound_to_cpu_1(pid_t thread)
{
	cpu_set_t cpus;

	CHECK(!sched_getaffinity(thread, sizeof(cpus), &cpus));
	return CPU_COUNT(&cpus) == 1 && CPU_ISSET(1, &cpus);
}

static void await_return_to_cpu_1(struct loops *loops, pid_t collector)
{
	do
		await_work_on_cpu_1(loops);
	while (!is_bound_to_cpu_1(collector));
}

static void collect_beside_hog(void *arg __attribute__((unused)))
{
	atomic_bool *running = shared_memory(sizeof(*running));
	uint64_t live, rescues = sysfs_read("collectors/1/rescues");
	struct worker *worker;
	struct loops *loops;
	pid_t cycler, hog, collector = find_thread("shmgc/1");

	write_text(RT_RUNTIME, "-1");
	run_on_cpu(0, 0);
	loops = set_up(&live);
	worker = worker_start(loops);
	cycler = cycler_start(loops->heap);
	for (uint64_t i = 0; i < repeats(2, 100); i++) {
		await_return_to_cpu_1(loops, collector);
		*running = false;
		hog = spawn(hog_cpu_1, running);
		WAIT_UNTIL(*running);
		await_cycles(loops->heap, 20);
		worker_await_step(worker);
		kill_and_join(hog);
	}
	kill_and_join(cycler);
	worker_finish(worker);
	CHECK_EQ(loops_verify(loops), live);
	CHECK_OP(sysfs_read("collectors/1/rescues"), >, rescues);
}

static void real_time_loop_takes_a_cpu(void)
{
	restoring(RT_RUNTIME, collect_beside_hog);
}

/* Newer kernels do this to every such thread when any CPU comes online. */
static void a_collector_whose_affinity_is_reset_goes_back(void)
{
	pid_t collector = find_thread("shmgc/1");
	uint64_t live;
	struct loops *loops = set_up(&live);

	await_return_to_cpu_1(loops, collector);
	run_on_cpu(collector, 0);
	await_return_to_cpu_1(loops, collector);
}

static bool cpu_1_gets_work(struct loops *loops)
{
	uint64_t marked = sysfs_read("collectors/1/marked_objects");

	for (int i = 0; i < 5; i++)
		loops_verify(loops);
	return sysfs_read("collectors/1/marked_objects") != marked;
}

static void check_cpu_1_is_left_alone(struct loops *loops)
{
	cpu_set_t cpus;

	while (cpu_1_gets_work(loops))
		;
	CHECK(!sched_getaffinity(find_thread("shmgc/1"), sizeof(cpus), &cpus));
	CHECK(!CPU_ISSET(1, &cpus));
}

static void collect_beside_partition(void *arg __attribute__((unused)))
{
	pid_t collector = find_thread("shmgc/1");
	uint64_t live;
	struct loops *loops = set_up(&live);

	await_return_to_cpu_1(loops, collector);
	write_text(PARTITION "/cpuset.cpus.partition", "isolated");
	check_cpu_1_is_left_alone(loops);
	write_text(PARTITION "/cpuset.cpus.partition", "member");
	await_return_to_cpu_1(loops, collector);
}

static void an_isolated_partition_is_left_alone_while_it_lasts(void)
{
	write_text("/sys/fs/cgroup/cgroup.subtree_control", "+cpuset");
	CHECK(!mkdir(PARTITION, 0755));
	write_text(PARTITION "/cpuset.cpus", "1");
	restoring(PARTITION "/cpuset.cpus.partition", collect_beside_partition);
	CHECK(!rmdir(PARTITION));
}

static shmgc_heap *make_large_heap(void)
{
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = GIB)));
	struct loops *loops = loops_open(heap);
	struct loop *first = NULL;
	shmgc_thread *t;

	/* One chain, which keeps every collector in the cycle from start to end. */
	CHECK(!shmgc_reserve(heap, 32 * MIB));
	t = MUST(shmgc_enter(heap));
	for (int i = 0; i < 300000; i++) {
		struct loop *link = MUST(shmgc_new(t, loops->link));

		shmgc_store(t, &link->next, first);
		first = link;
	}
	CHECK(shmgc_hold(t, first));
	shmgc_leave(t);
	return heap;
}

static bool is_paused(shmgc_heap *heap)
{
	shmgc_thread *t = shmgc_try_enter(heap);

	if (t)
		shmgc_leave(t);
	return !t;
}

static void collect_for_ever(void *heap)
{
	for (;;)
		CHECK(!shmgc_collect_with(heap, SHMGC_COLLECT_SHUFFLE, NULL));
}

/* Counts the small heap's cycles that begin and end within one pause of the large heap. */
static void small_heap_collects_during_large_cycle(void)
{
	uint64_t live, streak = 0, seen = 0;
	struct loops *loops = set_up(&live);
	shmgc_heap *large = make_large_heap();
	pid_t pid = spawn(collect_for_ever, large);

	while (streak < 3) {
		uint64_t cycle = stats_of(large).cycles;
		bool paused = is_paused(large);

		CHECK(loops_step(loops));
		CHECK(!shmgc_collect(loops->heap));
		paused &= is_paused(large) && stats_of(large).cycles == cycle;
		streak = paused * (1 + (cycle == seen ? streak : 0));
		seen = cycle;
	}
	kill_and_join(pid);
	CHECK_EQ(loops_verify(loops), live);
}

static const struct test_case cases[] = {
	TEST(hotplug_during_cycles),
	TEST(real_time_loop_takes_a_cpu),
	TEST(a_collector_whose_affinity_is_reset_goes_back),
	TEST(an_isolated_partition_is_left_alone_while_it_lasts),
	TEST(small_heap_collects_during_large_cycle),
};

TEST_MAIN(cases)
