// SPDX-License-Identifier: MIT
/* Processes that are killed at random moments hurt nobody and leave nothing behind. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/system.h"

#define HEAP_SIZE (2 * MIB)
#define REACH (8 * HEAP_SIZE) /* with an allowance for each thread that may be preempted */
#define KILLERS 2

struct victim {
	uint64_t number;
	int ready[2];
};

struct tally {
	atomic_ulong started;
	atomic_ulong before_ready;
	atomic_ulong stops;
};

static struct tally *kills;

static const char name[] = "kills";

static void hold_and_step(struct loops *loops)
{
	uint64_t seed;
	shmgc_handle handle = loop_hold(loops, rng_below(&loops->rng, LOOPS_PLACES), &seed);

	CHECK(loops_step(loops));
	CHECK_EQ(loop_check_held(loops, handle), seed);
	if (rng_below(&loops->rng, 4))
		CHECK(!shmgc_drop(loops->heap, handle));
}

static void live(void *arg)
{
	struct victim *victim = arg;
	struct loops *loops;
	pthread_t thread;

	CHECK_EQ(write(victim->ready[1], "", 1), 1);
	if (victim->number % 8 == 0)
		loops_open(new_heap(MIB));
	loops = loops_open(MUST(shmgc_open(name, 0, NULL)));
	if (victim->number % 8 == 1)
		CHECK(!pthread_create(&thread, NULL, worker_run, worker_new(loops)));
	CHECK_EQ(write(victim->ready[1], "", 1), 1);

	if (victim->number % 8 == 2)
		CHECK(fork() >= 0);
	if (victim->number % 8 == 3)
		CHECK(!shmgc_reserve(loops->heap, 64 * KIB));
	for (int i = 0; i < 100; i++) {
		hold_and_step(loops);
		if (victim->number % 8 == 4)
			CHECK(!shmgc_collect_with(loops->heap, SHMGC_COLLECT_SHUFFLE, NULL));
	}
	worker_run(worker_new(loops));
}

/* The victim and its child, if it has one, are in a group of their own. */
static void kill_group(pid_t pid)
{
	int status;

	CHECK(!kill(-pid, SIGKILL));
	while (waitpid(-pid, &status, 0) > 0)
		CHECK_EQ(status, SIGKILL);
}

static void start_group(void *victim)
{
	CHECK(!setpgid(0, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL));
	live(victim);
}

static void stop_briefly(pid_t pid, struct rng *rng, uint64_t most_us)
{
	stop_child(pid);
	usleep(rng_below(rng, most_us + 1));
	CHECK(!kill(pid, SIGCONT));
	usleep(rng_below(rng, most_us / 4 + 1));
	kills->stops++;
}

/* Half of the victims die on their way to the heap. How long that takes is learnt from the rest. */
static void kill_one(struct rng *rng, uint64_t *setup_us)
{
	struct victim victim = { .number = kills->started++ };
	bool early = rng_below(rng, 2);
	uint64_t start;
	pid_t pid;
	char byte;

	CHECK(!pipe(victim.ready));
	pid = spawn(start_group, &victim);
	close(victim.ready[1]);
	CHECK_EQ(read(victim.ready[0], &byte, 1), 1);
	start = now_ns();
	if (!early) {
		CHECK_EQ(read(victim.ready[0], &byte, 1), 1);
		*setup_us = (3 * *setup_us + (now_ns() - start) / 1000) / 4;
	}
	usleep(rng_below(rng, *setup_us + 1));
	while (!early && rng_below(rng, 3))
		stop_briefly(pid, rng, *setup_us);
	kill_group(pid);
	kills->before_ready += early && !read(victim.ready[0], &byte, 1);
	close(victim.ready[0]);
}

/* Stops count as well. There are about as many as kills. */
static uint64_t kills_wanted(void)
{
	const char *count = getenv("SHMGC_KILLS");

	return count ? strtoull(count, NULL, 0) : scaled(100, 20000);
}

static bool enough(shmgc_heap *heap)
{
	struct shmgc_heap_stats stats;

	if (kills->started + kills->stops < kills_wanted())
		return false;
	stats = stats_of(heap);
	return stats.deaths_in_section && stats.deaths_in_pause && kills->before_ready;
}

static void run_killer(void *arg)
{
	struct loops *loops = arg;
	struct rng rng = rng_stream(shmgc_client_id(loops->heap));
	uint64_t setup_us = 1000;
	shmgc_heap *heap;

	/* The victims are to open the heap themselves. */
	shmgc_close(loops->heap);
	heap = MUST(shmgc_open(name, SHMGC_NO_ATTACH, NULL));
	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	while (!enough(heap))
		kill_one(&rng, &setup_us);
}

/* The state that a heap comes back to once it is empty and has given its regions back. */
static struct shmgc_heap_stats emptied(struct loops *loops)
{
	shmgc_thread *t = MUST(shmgc_enter(loops->heap));

	CHECK(!shmgc_root_set(t, loops->root, NULL));
	shmgc_leave(t);
	collect_verified(loops->heap, 0);
	WAIT_UNTIL(!stats_of(loops->heap).committed_bytes);
	/* A change of settings waits until the last of them has been freed. */
	CHECK(!shmgc_set_options(loops->heap, SHMGC_SET_MIN_SIZE, &SHMGC_OPTIONS()));
	return stats_of(loops->heap);
}

/* The cards of every address that was ever used stay until the heap ends. */
static void use_both_ends(struct loops *loops)
{
	unsigned int sizes = SHMGC_SET_MAX_SIZE | SHMGC_SET_MIN_SIZE;

	CHECK(!shmgc_set_options(loops->heap, sizes,
				 &SHMGC_OPTIONS(.max_size = 2 * REACH, .min_size = REACH)));
	make_garbage(loops->heap, REACH, REACH);
	collect_verified(loops->heap, 0);
	CHECK(!shmgc_set_options(loops->heap, sizes, &SHMGC_OPTIONS(.max_size = HEAP_SIZE)));
}

static void random_kills(void)
{
	struct shmgc_heap_stats before, after;
	struct worker *survivor;
	pid_t killers[KILLERS];
	uint64_t live, charged;
	struct loops *loops;
	shmgc_heap *heap;

	await_no_heaps();
	set_parameter("bytes_per_collector", 65536);
	kills = shared_memory(sizeof(*kills));
	/* A daemon serves only its own user. */
	if (!on_daemon())
		become(ALICE);
	heap = MUST(shmgc_open(name, SHMGC_CREATE | SHMGC_EXCLUSIVE,
			       &SHMGC_OPTIONS(.max_size = HEAP_SIZE)));

	loops = loops_open(heap);
	use_both_ends(loops);
	live = loops_verify(loops);
	before = emptied(loops);
	charged = sysfs_read("charged_bytes");

	loops = loops_open(heap);
	survivor = worker_start(loops);
	for (int i = 0; i < KILLERS; i++)
		killers[i] = spawn(run_killer, loops);
	for (int i = 0; i < KILLERS; i++)
		join(killers[i]);
	worker_finish(survivor);

	WAIT_UNTIL(stats_of(heap).clients == 1 && sysfs_read("heaps_in_use") == 1);
	CHECK_EQ(loops_verify(loops), live);
	after = emptied(loops);
	note("%lu kills: %lu while opening, %llu in sections, %llu during pauses; %llu cycles",
	     kills->started, kills->before_ready, after.deaths_in_section, after.deaths_in_pause,
	     after.cycles);
	note("%lu stops; %llu frozen cycles; %llu traces", kills->stops, after.frozen_cycles,
	     after.traces);
	CHECK_OP(after.young_cycles, >, before.young_cycles);
	CHECK_EQ(after.threads, before.threads);
	CHECK_EQ(after.limit_bytes, before.limit_bytes);
	CHECK_EQ(after.metadata_bytes, before.metadata_bytes);
	CHECK_EQ(sysfs_read("charged_bytes"), charged);

	CHECK(!shmgc_unlink(name));
	shmgc_close(heap);
	await_no_heaps();
}

static const struct test_case cases[] = {
	TEST_WITHIN(random_kills, 250),
};

TEST_MAIN(cases)
