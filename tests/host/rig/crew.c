// SPDX-License-Identifier: MIT
/* The collectors' threads, and the kernel's clock, sleep and tracepoints on a real system. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/futex.h>

#include "gc/util/trace.h"
#include "rig.h"

#define COLLECTORS_MAX 60

static struct member {
	struct shmgc_collector *collector;
	wait_queue_head_t wait;
} members[COLLECTORS_MAX];

static unsigned int nr_members;
static struct shmgc_pool *pool;
static struct shmgc_tunables tunables;
static cpu_set_t cpus;
static bool oversubscribed;
static bool tracing;

u64 ktime_get_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Signals do not end a wait. */
int host_sleep(wait_queue_head_t *queue, u32 wakes, u64 deadline, bool interruptible)
{
	struct timespec until = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC };

	return !syscall(SYS_futex, &queue->wakes, FUTEX_WAIT_BITSET_PRIVATE, wakes,
			deadline == U64_MAX ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY) ||
	       errno != ETIMEDOUT;
}

void wake_up_all(wait_queue_head_t *queue)
{
	__atomic_fetch_add(&queue->wakes, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, &queue->wakes, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/*
 * Collectors that share CPUs take turns between steps, which keeps the busy times
 * in a trace true. It is slow beside other programs, which get each turn as well.
 */
int cond_resched(void)
{
	return tracing && oversubscribed && !sched_yield();
}

/* The current CPU's place among those that the process may use. */
unsigned int raw_smp_processor_id(void)
{
	unsigned int place = 0;

	for (int cpu = sched_getcpu(); cpu-- > 0;)
		place += !!CPU_ISSET(cpu, &cpus);
	return place;
}

void trace_shmgc_phase(u64 heap, u64 cycle, const char *phase)
{
	if (tracing)
		fprintf(stderr, "phase ns=%llu heap=%llu cycle=%llu name=%s\n", ktime_get_ns(),
			heap, cycle, phase);
}

static void trace_work(unsigned int index)
{
	const struct shmgc_collector_stats *work = shmgc_collector_stats(members[index].collector);
	u64 sent = 0;

	for (int kind = 0; kind < SHMGC_MSG_KINDS; kind++)
		sent += READ_ONCE(work->sent[kind]);
	fprintf(stderr, "work collector=%u busy_ns=%llu coordinating_ns=%llu", index,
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

	if (!tracing)
		return;
	fprintf(stderr, "pause ns=%llu heap=%llu kind=%s\n", ns, heap, kinds[kind]);
	for (unsigned int i = 0; i < nr_members; i++)
		trace_work(i);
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
	char name[32];

	snprintf(name, sizeof(name), "shmgc/%td", member - members);
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_TIMERSLACK, 1UL);
	if (nr_members == (unsigned int)CPU_COUNT(&cpus))
		bind_to_cpu(member - members);
	for (;;) {
		u64 deadline = shmgc_collector_run(member->collector);
		u32 wakes = host_wakes(&member->wait);

		if (shmgc_collector_may_sleep(member->collector))
			host_sleep(&member->wait, wakes, deadline, false);
	}
	return NULL;
}

static unsigned long setting(const char *name, unsigned long fallback, unsigned long least,
			     unsigned long most)
{
	const char *text = getenv(name);
	unsigned long value;
	char *end;

	if (!text || !*text)
		return fallback;
	value = strtoul(text, &end, 0);
	if (*end || value < least || value > most) {
		fprintf(stderr, "%s must be a number from %lu to %lu\n", name, least, most);
		exit(2);
	}
	return value;
}

/* Like a kernel thread, it takes none of the program's signals. */
int rig_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -err;
}

static void start_crew(void)
{
	u32 ring_size = roundup_pow_of_two(setting("SHMGC_RIG_RING_SIZE", 128, 1, SZ_64K));
	pthread_t thread;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	nr_members = setting("SHMGC_RIG_COLLECTORS", min(CPU_COUNT(&cpus), COLLECTORS_MAX), 1,
			     COLLECTORS_MAX);
	tunables.bytes_per_collector = setting("SHMGC_RIG_BYTES_PER_COLLECTOR", SZ_8M, 1, LONG_MAX);
	tunables.verify = setting("SHMGC_RIG_VERIFY", 0, 0, 1);
	pool = shmgc_pool_create(nr_members, wake);
	oversubscribed = nr_members > (unsigned int)CPU_COUNT(&cpus);
	tracing = setting("SHMGC_RIG_TRACE", 0, 0, 1);

	for (unsigned int i = 0; i < nr_members; i++) {
		members[i].collector = shmgc_collector_create(i, ring_size, &members[i]);
		if (!pool || IS_ERR(members[i].collector) ||
		    rig_thread_start(&thread, collect, &members[i]))
			host_panic(__FILE__, __LINE__, "no memory for a collector");
		shmgc_collector_set_available(members[i].collector, true);
		shmgc_pool_add(pool, members[i].collector);
		pthread_detach(thread);
	}
}

/* The collectors start at the first call, and last as long as the process. */
void rig_crew(struct shmgc_gc_params *params)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_crew);
	params->pool = pool;
	params->tunables = &tunables;
}
