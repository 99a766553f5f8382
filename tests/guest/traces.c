// SPDX-License-Identifier: MIT
/* Collecting old objects while the threads run: marking, filling holes and evacuating. */
#include <signal.h>
#include <sys/wait.h>

#include "lib/cells.h"

#define WORKERS 3

static void note_traces(shmgc_heap *heap)
{
	struct shmgc_heap_stats stats = stats_of(heap);

	note("%llu traces, beside %llu of %llu cycles; %llu full and %llu frozen cycles",
	     stats.traces, stats.tracing_cycles, stats.cycles, stats.full_cycles,
	     stats.frozen_cycles);
	note("%llu KiB live, %llu committed and %llu evacuated", stats.live_bytes >> 10,
	     stats.committed_bytes >> 10, stats.evacuated_bytes >> 10);
}

/* The garbage is spread so evenly that no region empties, and only the holes can take more. */
static void old_garbage_needs_no_full_cycle(void)
{
	struct lists lists = lists_create(new_heap(24 * MIB), 6 * MIB / LIST_BYTES);

	while (stats_of(lists.heap).allocated_bytes < repeats(40, 2000) * MIB)
		lists_churn(&lists, 200);
	note_traces(lists.heap);
	CHECK_EQ(lists_check(&lists), lists.count);
	CHECK_OP(stats_of(lists.heap).traces, >, 0);
	CHECK_EQ(stats_of(lists.heap).full_cycles, 0);
	collect_verified(lists.heap, SHMGC_COLLECT_YOUNG);
}

static void an_idle_heap_is_evacuated_when_it_has_shrunk(void)
{
	struct shmgc_options options = { .struct_size = sizeof(options), .pause_goal_us = 200 };
	struct lists lists = lists_create(new_heap(64 * MIB), 12 * MIB / LIST_BYTES);
	struct shmgc_heap_stats stats;

	/* With this goal, what is left is still too much for a full cycle. */
	CHECK(!shmgc_set_options(lists.heap, SHMGC_SET_PAUSE_GOAL, &options));
	/* After this, only the drops can bring a trace about. The wait is long under emulation. */
	if (on_daemon() || soaking())
		CHECK(!shmgc_collect(lists.heap));
	for (size_t i = 0; i < lists.count; i++) {
		if (i % 10)
			lists_drop(&lists, i);
	}
	lists_renew(&lists, 0);
	WAIT_UNTIL((stats = stats_of(lists.heap)).committed_bytes < 4 * MIB && !stats.tracing);
	note_traces(lists.heap);
	CHECK_EQ(lists_check(&lists), (lists.count + 9) / 10);
	CHECK_OP(stats.committed_bytes, <, stats.live_bytes * 3 / 2 + MIB);
	CHECK_OP(stats.evacuated_bytes, >, MIB);
	CHECK_EQ(stats.full_cycles, 0);
	collect_verified(lists.heap, SHMGC_COLLECT_YOUNG);
}

static volatile uint64_t *swaps;

static void swap_for_ever(void *lists)
{
	for (;; ++*swaps)
		lists_swap(lists);
}

/* Every card of the table is dirty again before the tracer has scanned it. */
static void a_trace_ends_beside_a_writer_that_only_swaps(void)
{
	struct shmgc_options options = { .struct_size = sizeof(options), .pause_goal_us = 1 };
	struct lists lists = lists_create(new_heap(32 * MIB), 20000);
	uint64_t traces;
	pid_t swapper;

	CHECK(!shmgc_collect_with(lists.heap, SHMGC_COLLECT_COMPACT, NULL));
	CHECK(!shmgc_set_options(lists.heap, SHMGC_SET_PAUSE_GOAL, &options));
	traces = stats_of(lists.heap).traces;
	swaps = shared_memory(sizeof(*swaps));
	swapper = spawn(swap_for_ever, &lists);
	WAIT_UNTIL(*swaps);
	set_parameter("trace_always", 1);
	CHECK(!shmgc_collect_with(lists.heap, SHMGC_COLLECT_YOUNG, NULL));
	WAIT_UNTIL(stats_of(lists.heap).traces > traces);
	kill_and_join(swapper);
	note_traces(lists.heap);
	CHECK_EQ(lists_check(&lists), lists.count);
}

static void rewrite_for_ever(void *arg)
{
	struct lists *lists = arg;

	for (;; ++*swaps) {
		SHMGC_SCOPE(t, lists->heap);

		for (size_t i = 0; i < lists->count; i += 8) {
			struct cell **slot = lists_slot(MUST(t), lists, i);

			shmgc_store(t, &(*slot)->next, (*slot)->next);
		}
	}
}

/* Holding the writer back does not help: each of its sections dirties more than a closing scans. */
static void a_trace_ends_beside_sections_that_rewrite_everything(void)
{
	struct lists lists = lists_create(new_tracing_heap(16 * MIB), 20000);
	uint64_t full_cycles = stats_of(lists.heap).full_cycles;
	pid_t swapper;

	swaps = shared_memory(sizeof(*swaps));
	swapper = spawn(rewrite_for_ever, &lists);
	WAIT_UNTIL(*swaps);
	do
		CHECK(!shmgc_collect(lists.heap));
	while (!stats_of(lists.heap).delayed_ns);
	kill_and_join(swapper);
	note_traces(lists.heap);
	CHECK_EQ(stats_of(lists.heap).full_cycles, full_cycles);
	CHECK_EQ(lists_check(&lists), lists.count);
}

/* The young cycles here have nothing to mark, so only tracers send each other references. */
static void tracers_share_the_marking(void)
{
	uint64_t marked;
	struct lists lists;

	set_parameter("trace_always", 1);
	set_parameter("verify", 1);
	set_parameter("bytes_per_collector", MIB);
	lists = lists_create(new_heap(16 * MIB), 2 * MIB / LIST_BYTES);
	CHECK(!shmgc_collect(lists.heap));
	set_parameter("trace_always", 0);
	WAIT_UNTIL(!stats_of(lists.heap).tracing);
	CHECK(!shmgc_collect_with(lists.heap, SHMGC_COLLECT_COMPACT, NULL));
	set_parameter("trace_always", 1);

	marked = sysfs_read("messages/marked");
	for (size_t i = 0; i < lists.count; i += 2)
		lists_drop(&lists, i);
	CHECK(!shmgc_collect(lists.heap));
	CHECK_OP(sysfs_read("messages/marked"), >, marked);
	CHECK_EQ(lists_check(&lists), lists.count / 2);
	CHECK_OP(stats_of(lists.heap).live_bytes, <, 3 * MIB / 2);
}

/**
 * struct hidden - a list that has left the table
 * @lists: the table
 * @list: its first cell, while the section lasts
 * @id: of that cell
 * @handle: that holds it later
 * @until: how many traces there must have been before it is checked
 */
struct hidden {
	struct lists *lists;
	struct cell *list;
	uint64_t id;
	shmgc_handle handle;
	uint64_t until;
};

static struct hidden hide(shmgc_thread *t, struct lists *lists, size_t index)
{
	struct cell **slot = lists_slot(t, lists, index), *list = *slot;

	shmgc_store(t, slot, NULL);
	return (struct hidden){ lists, list, list->id, 0, stats_of(lists->heap).traces + 1 };
}

/* Setting the handle anew has the verifier look at it. */
static void check_hidden(void *arg)
{
	struct hidden *hidden = arg;
	shmgc_heap *heap = hidden->lists->heap;
	shmgc_thread *t;

	WAIT_UNTIL(stats_of(heap).traces >= hidden->until);
	t = MUST(shmgc_enter(heap));
	CHECK_EQ(cells_check(hidden->lists, shmgc_handle_get(t, hidden->handle)), hidden->id);
	CHECK(!shmgc_handle_set(t, hidden->handle, shmgc_handle_get(t, hidden->handle)));
	shmgc_leave(t);
	collect_verified(heap, SHMGC_COLLECT_YOUNG);
}

static void hold_something(void *lists)
{
	SHMGC_SCOPE(t, ((struct lists *)lists)->heap);

	CHECK(shmgc_hold(MUST(t), *lists_slot(t, lists, 0)));
}

static uint64_t count_attempts(shmgc_heap *heap)
{
	struct shmgc_heap_stats stats = stats_of(heap);

	return stats.cycles + stats.abandoned_stops;
}

/* Three old lists are only in registers until the tracer has seen everything else. */
static void a_list_survives_in_a_handle_a_message_or_a_child(void)
{
	struct lists lists = lists_create(new_heap(16 * MIB), 100);
	shmgc_channel *channel = MUST(shmgc_channel_open(lists.heap, "queue", SHMGC_CREATE, 0));
	struct hidden held, sent, inherited;
	uint64_t attempts;
	shmgc_thread *t;
	pid_t child;

	CHECK(!shmgc_collect_with(lists.heap, SHMGC_COLLECT_COMPACT, NULL));
	set_parameter("trace_always", 1);
	t = MUST(shmgc_enter(lists.heap));
	held = hide(t, &lists, 1);
	sent = hide(t, &lists, 2);
	inherited = hide(t, &lists, 3);

	/* A client's end earns the idle heap a trace, which asks for a cycle when it is done. */
	attempts = count_attempts(lists.heap);
	join(spawn(hold_something, &lists));
	WAIT_UNTIL(count_attempts(lists.heap) > attempts);
	CHECK(stats_of(lists.heap).tracing);

	inherited.handle = MUST(shmgc_hold(t, inherited.list));
	child = spawn(check_hidden, &inherited);
	CHECK(!shmgc_drop(lists.heap, inherited.handle));
	held.handle = MUST(shmgc_hold(t, held.list));
	CHECK(!shmgc_try_send(t, channel, sent.list, 0));
	shmgc_leave(t);

	join(child);
	check_hidden(&held);
	CHECK(!shmgc_receive(channel, SHMGC_ANY_TAG, 0, 0, &sent.handle, NULL));
	check_hidden(&sent);
	CHECK_EQ(stats_of(lists.heap).full_cycles, 1);
}

static void churn_for_ever(void *arg)
{
	struct lists *lists = arg;

	lists->rng = rng_stream(rng_next(&lists->rng));
	for (;;)
		lists_churn(lists, 100);
}

static bool has_seen_enough(shmgc_heap *heap, uint64_t rounds, bool stop)
{
	struct shmgc_heap_stats stats = stats_of(heap);

	return rounds >= repeats(8, 2000) && stats.traces >= repeats(8, 2000) &&
	       (!stop || stats.frozen_cycles);
}

/* Kills or stops random workers. Only some stops hit a section. */
static void disturb_workers(bool stop)
{
	struct lists lists = lists_create(new_heap(16 * MIB), 3000);
	pid_t workers[WORKERS], *victim;

	set_parameter("trace_always", 1);
	set_parameter("verify", 1);
	for (int i = 0; i < WORKERS; i++, rng_next(&lists.rng))
		workers[i] = spawn(churn_for_ever, &lists);
	for (uint64_t rounds = 0; !has_seen_enough(lists.heap, rounds, stop); rounds++) {
		uint64_t cycles = stats_of(lists.heap).cycles + rng_below(&lists.rng, 4);

		victim = &workers[rng_below(&lists.rng, WORKERS)];
		CHECK(!kill(*victim, stop ? SIGSTOP : 0));
		WAIT_UNTIL(stats_of(lists.heap).cycles > cycles);
		if (stop && rounds % 2) {
			CHECK(!kill(*victim, SIGCONT));
		} else {
			kill_and_join(*victim);
			*victim = spawn(churn_for_ever, &lists);
		}
		cycles = stats_of(lists.heap).cycles + rng_below(&lists.rng, 3);
		WAIT_UNTIL(stats_of(lists.heap).cycles >= cycles);
	}
	for (int i = 0; i < WORKERS; i++)
		kill_and_join(workers[i]);

	note_traces(lists.heap);
	CHECK_EQ(lists_check(&lists), lists.count);
	collect_verified(lists.heap, 0);
}

static void workers_are_killed_during_traces(void)
{
	disturb_workers(false);
}

static void stopped_workers_resume_during_traces(void)
{
	disturb_workers(true);
}

/* No card is dirty, so only a trace comes across the reference. */
static void damage_that_a_trace_meets_is_flagged(void)
{
	struct lists lists = lists_create(new_heap(16 * MIB), 1000);
	shmgc_thread *t;
	struct cell *cell;

	CHECK(!shmgc_collect_with(lists.heap, SHMGC_COLLECT_COMPACT, NULL));
	t = MUST(shmgc_enter(lists.heap));
	cell = *lists_slot(t, &lists, 500);
	cell->next = (struct cell *)4096;
	shmgc_leave(t);

	set_parameter("trace_always", 1);
	CHECK(!shmgc_collect_with(lists.heap, SHMGC_COLLECT_YOUNG, NULL));
	WAIT_UNTIL(stats_of(lists.heap).damage.cause);
	CHECK_EQ(stats_of(lists.heap).damage.cause, SHMGC_DAMAGE_REFERENCE);
	CHECK_EQ(stats_of(lists.heap).damage.address, (uintptr_t)&cell->next);
	WAIT_UNTIL(!stats_of(lists.heap).tracing);
	CHECK_EQ(stats_of(lists.heap).traces, 0);
}

static const struct test_case cases[] = {
	TEST_WITHIN(old_garbage_needs_no_full_cycle, 150),
	TEST_WITHIN(an_idle_heap_is_evacuated_when_it_has_shrunk, 150),
	TEST_WITHIN(a_trace_ends_beside_a_writer_that_only_swaps, 150),
	TEST_WITHIN(a_trace_ends_beside_sections_that_rewrite_everything, 150),
	TEST_WITHIN(tracers_share_the_marking, 150),
	TEST_WITHIN(a_list_survives_in_a_handle_a_message_or_a_child, 150),
	TEST_WITHIN(workers_are_killed_during_traces, 350),
	MODULE_TEST_WITHIN(stopped_workers_resume_during_traces, 350,
			   "cycles around a stopped section"),
	TEST(damage_that_a_trace_meets_is_flagged),
};

TEST_MAIN(cases)
