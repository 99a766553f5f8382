// SPDX-License-Identifier: GPL-2.0
/* The threads that run the collectors, and the tracepoints that they pass. */
#include <pthread.h>
#include <sys/prctl.h>

#include <linux/kthread.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "host/kthread.h"

#define COLLECTORS_MAX 60
#define RING_SIZE_MAX 4096

/* @kthread comes first, since its kobject frees it. */
struct member {
	struct shmgc_kthread kthread;
	wait_queue_head_t wait;
};

struct shmgc_pool *shmgc_collectors;
struct shmgc_tunables shmgc_tunables = { .bytes_per_collector = SZ_8M };

static struct member *members[COLLECTORS_MAX];
static cpu_set_t cpus;

/* By default there is one for each CPU that the process may use. */
static unsigned int collectors;
module_param(collectors, uint, 0444);

/* Prints each phase, each pause and the collectors' running totals to standard error. */
static bool trace;
module_param(trace, bool, 0444);

static unsigned int ring_size = 128;
module_param(ring_size, uint, 0444);

module_param_named(verify, shmgc_tunables.verify, bool, 0644);
module_param_named(spare_regions, shmgc_tunables.spare_regions, uint, 0644);
module_param_named(trace_always, shmgc_tunables.trace_always, bool, 0644);

static int set_not_zero(const char *text, const struct kernel_param *param)
{
	return strtoul(text, NULL, 0) ? param_set_ulong(text, param) : -EINVAL;
}

static const struct kernel_param_ops not_zero_ops = { .set = set_not_zero, .get = param_get_ulong };
module_param_cb(bytes_per_collector, &not_zero_ops, &shmgc_tunables.bytes_per_collector, 0644);

/*
 * Collectors that share CPUs take turns between steps, which keeps the busy times
 * in a trace true. It is slow beside other programs, which get each turn as well.
 */
int cond_resched(void)
{
	return trace && collectors > CPU_COUNT(&cpus) && !sched_yield();
}

/* The current CPU's place among those that the process may use. */
unsigned int raw_smp_processor_id(void)
{
	unsigned int place = 0;

	for (int cpu = sched_getcpu(); cpu-- > 0;)
		place += !!CPU_ISSET(cpu, &cpus);
	return place;
}

struct shmgc_kthread *shmgc_kthread_next(struct shmgc_kthread *kthread)
{
	unsigned int next = kthread ? kthread->cpu + 1 : 0;

	return next < collectors ? &members[next]->kthread : NULL;
}

void trace_shmgc_phase(u64 heap, u64 cycle, const char *phase)
{
	if (trace)
		fprintf(stderr, "phase ns=%llu heap=%llu cycle=%llu name=%s\n", ktime_get_ns(),
			heap, cycle, phase);
}

static void trace_work(const struct shmgc_kthread *kthread)
{
	const struct shmgc_collector_stats *work = shmgc_collector_stats(kthread->collector);
	u64 sent = 0;

	for (int kind = 0; kind < SHMGC_MSG_KINDS; kind++)
		sent += READ_ONCE(work->sent[kind]);
	fprintf(stderr, "work collector=%u busy_ns=%llu coordinating_ns=%llu", kthread->cpu,
		READ_ONCE(work->busy_ns), READ_ONCE(work->coordinating_ns));
	fprintf(stderr, " marked_objects=%llu moved_bytes=%llu flushed_bytes=%llu",
		READ_ONCE(work->marked_objects), READ_ONCE(work->moved_bytes),
		READ_ONCE(work->flushed_bytes));
	fprintf(stderr, " messages=%llu ring_full=%llu rescans=%llu\n", sent,
		READ_ONCE(work->ring_full), READ_ONCE(work->rescans));
}

void trace_shmgc_pause(u64 heap, unsigned int kind, u64 ns)
{
	static const char *const kinds[] = { "young", "full", "abandoned" };
	struct shmgc_kthread *kthread;

	if (!trace)
		return;
	fprintf(stderr, "pause ns=%llu heap=%llu kind=%s\n", ns, heap, kinds[kind]);
	shmgc_for_each_kthread(kthread)
		trace_work(kthread);
}

void trace_shmgc_trace(u64 heap, const char *state)
{
	if (trace)
		fprintf(stderr, "trace ns=%llu heap=%llu state=%s\n", ktime_get_ns(), heap, state);
}

void trace_shmgc_delay(u64 heap, u64 ns)
{
	if (trace)
		fprintf(stderr, "delay ns=%llu heap=%llu\n", ns, heap);
}

static void wake(void *member)
{
	wake_up_all(&((struct member *)member)->wait);
}

static void bind_to_cpu(unsigned int place)
{
	cpu_set_t one;
	int cpu = 0;

	while (!CPU_ISSET(cpu, &cpus) || place--)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void *collect(void *argument)
{
	struct member *member = argument;
	struct shmgc_collector *collector = member->kthread.collector;
	char name[32];

	snprintf(name, sizeof(name), "shmgc/%u", member->kthread.cpu);
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_TIMERSLACK, 1UL);
	if (collectors == CPU_COUNT(&cpus))
		bind_to_cpu(member->kthread.cpu);
	for (;;) {
		u64 deadline = shmgc_collector_run(collector);
		u32 wakes = host_wakes(&member->wait);

		if (shmgc_collector_may_sleep(collector))
			host_sleep_soundly(&member->wait, wakes, deadline);
	}
	return NULL;
}

static int start(unsigned int index, int (*add_kobject)(struct shmgc_kthread *kthread))
{
	struct member *member = kzalloc(sizeof(*member), GFP_KERNEL);
	struct shmgc_collector *collector;

	if (!member)
		return -ENOMEM;
	members[index] = member;
	collector = shmgc_collector_create(index, ring_size, member);
	if (IS_ERR(collector))
		return PTR_ERR(collector);
	member->kthread.cpu = index;
	member->kthread.collector = collector;
	shmgc_collector_set_available(collector, true);
	shmgc_pool_add(shmgc_collectors, collector);
	return add_kobject(&member->kthread) ?: host_thread_start(collect, member);
}

/* The threads last as long as the process, which ends if this fails. */
int shmgc_kthread_init(int (*add_kobject)(struct shmgc_kthread *kthread))
{
	int err = 0;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return -errno;
	collectors = collectors ?: min(CPU_COUNT(&cpus), COLLECTORS_MAX);
	if (collectors > COLLECTORS_MAX) {
		pr_err("collectors must be at most %d\n", COLLECTORS_MAX);
		return -EINVAL;
	}
	if (!is_power_of_2(ring_size) || ring_size > RING_SIZE_MAX) {
		pr_err("ring_size must be a power of two up to %d\n", RING_SIZE_MAX);
		return -EINVAL;
	}
	shmgc_collectors = shmgc_pool_create(collectors, wake);
	if (!shmgc_collectors)
		return -ENOMEM;
	for (unsigned int i = 0; i < collectors && !err; i++)
		err = start(i, add_kobject);
	return err;
}

void shmgc_kthread_exit(void)
{
}
