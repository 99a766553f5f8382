// SPDX-License-Identifier: MIT
/* What could stop a large heap for long, and does not: no case here may need a full cycle. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/cells.h"

static uint64_t full_cycles;

static struct lists old_lists(uint64_t max_size, uint64_t bytes)
{
	struct lists lists = lists_create(new_tracing_heap(max_size), bytes / LIST_BYTES);

	CHECK(!shmgc_collect_with(lists.heap, SHMGC_COLLECT_COMPACT, NULL));
	full_cycles = stats_of(lists.heap).full_cycles;
	return lists;
}

static void check_lists(struct lists *lists, size_t count)
{
	collect_verified(lists->heap, SHMGC_COLLECT_YOUNG);
	CHECK_EQ(lists_check(lists), count);
	CHECK_EQ(stats_of(lists->heap).full_cycles, full_cycles);
}

static void collect_young(shmgc_heap *heap)
{
	CHECK(!shmgc_collect_with(heap, SHMGC_COLLECT_YOUNG, NULL));
}

/* Dirties a card in each list, and changes nothing. */
static void touch_all(struct lists *lists)
{
	for (size_t i = 0; i < lists->count; i++) {
		SHMGC_SCOPE(t, lists->heap);
		struct cell *cell = *lists_slot(MUST(t), lists, i);

		shmgc_store(t, &cell->next, cell->next);
	}
}

/* A dead old cell keeps a young list through its card, and that list leads to all the rest. */
static void collecting_reclaims_all_by_a_trace(void)
{
	struct lists lists = old_lists(16 * MIB, 2 * MIB);
	uint64_t live = stats_of(lists.heap).live_bytes;
	shmgc_thread *t = MUST(shmgc_enter(lists.heap));
	struct cell *old = *lists_slot(t, &lists, 0);
	struct cell *young = MUST(shmgc_new_array(t, lists.cell, 0));
	void *table = shmgc_root_get(t, lists.root);

	CHECK(!shmgc_root_set(t, lists.root, MUST(shmgc_clone(t, table))));
	shmgc_store(t, &young->next, table);
	shmgc_store(t, &old->next, young);
	shmgc_leave(t);
	for (size_t i = 0; i < lists.count; i += 2)
		lists_drop(&lists, i);

	CHECK(!shmgc_collect(lists.heap));
	CHECK_OP(stats_of(lists.heap).live_bytes, <, live * 9 / 16);
	check_lists(&lists, lists.count / 2);
}

static void too_many_dirty_cards_are_not_scanned(void)
{
	struct lists lists = old_lists(16 * MIB, 2 * MIB);
	uint64_t tenured = stats_of(lists.heap).tenuring_cycles;

	touch_all(&lists);
	lists_churn(&lists, 100);
	collect_young(lists.heap);
	CHECK_OP(stats_of(lists.heap).tenuring_cycles, ==, tenured + 1);
	check_lists(&lists, lists.count);
	CHECK_OP(stats_of(lists.heap).tenuring_cycles, ==, tenured + 1);
}

/* More regions are dirty than one cycle cleans. The later ones finish that. */
static void a_backlog_of_cards_is_worked_off(void)
{
	struct lists lists = old_lists(12 * MIB, 8 * MIB);
	uint64_t first = stats_of(lists.heap).tenuring_cycles, tenured;

	WAIT_UNTIL(!stats_of(lists.heap).tracing);
	touch_all(&lists);
	do {
		tenured = stats_of(lists.heap).tenuring_cycles;
		lists_churn(&lists, 10);
		collect_verified(lists.heap, SHMGC_COLLECT_YOUNG);
	} while (stats_of(lists.heap).tenuring_cycles > tenured);
	CHECK_OP(tenured, >, first + 1);
	check_lists(&lists, lists.count);
}

/* Together the rounds dirty far more cards than a cycle may scan. */
static void cards_do_not_pile_up_for_a_stopped_section(void)
{
	struct lists lists = old_lists(16 * MIB, 2 * MIB);
	pid_t stopped = spawn_stopped_in_section(lists.heap);
	uint64_t tenured = stats_of(lists.heap).tenuring_cycles;

	for (size_t i = 0; i < lists.count; i++) {
		shmgc_thread *t = MUST(shmgc_enter(lists.heap));
		struct cell *cell = *lists_slot(t, &lists, i);

		shmgc_store(t, &cell->next, cell->next);
		shmgc_leave(t);
		if (i % 256 == 0)
			collect_young(lists.heap);
	}
	CHECK(stats_of(lists.heap).frozen_cycles);
	CHECK_EQ(stats_of(lists.heap).tenuring_cycles, tenured);

	/* They are all scanned, or tenured over, once it has gone. */
	kill_and_join(stopped);
	collect_young(lists.heap);
	CHECK_OP(stats_of(lists.heap).tenuring_cycles, >, tenured);
	check_lists(&lists, lists.count);
}

static void stop_holding_a_list(void *arg)
{
	struct lists *lists = arg;
	shmgc_thread *t = MUST(shmgc_enter(lists->heap));
	struct cell *list = *lists_slot(t, lists, 0);
	uint64_t id = list->id;

	shmgc_store(t, lists_slot(t, lists, 0), NULL);
	raise(SIGSTOP);
	CHECK_EQ(cells_check(lists, list), id);
	shmgc_store(t, lists_slot(t, lists, 0), list);
	shmgc_leave(t);
}

static void a_trace_closes_around_a_stopped_section(void)
{
	struct lists lists = old_lists(16 * MIB, MIB);
	pid_t stopped = spawn(stop_holding_a_list, &lists);
	uint64_t live;

	CHECK_EQ(waitpid(stopped, NULL, WUNTRACED), stopped);
	collect_young(lists.heap);
	for (size_t i = 1; i < lists.count; i++)
		lists_renew(&lists, i);
	collect_young(lists.heap);
	live = stats_of(lists.heap).live_bytes;
	for (size_t i = 1; i < lists.count; i++)
		lists_renew(&lists, i);

	set_parameter("verify", 1);
	CHECK(!shmgc_collect(lists.heap));
	CHECK_OP(stats_of(lists.heap).live_bytes, <, live + MIB / 4);
	CHECK(!kill(stopped, SIGCONT));
	join(stopped);
	check_lists(&lists, lists.count);
}

static void stop_with_much_mapped(void *heap)
{
	shmgc_thread *t = MUST(shmgc_enter(heap));
	size_t size = stats_of(heap).max_size / 2;
	char *bytes = MUST(shmgc_new_array(t, bytes_type(heap), size));

	for (size_t i = 0; i < size; i += 4 * KIB)
		bytes[i] = 1;
	raise(SIGSTOP);
	for (size_t i = 0; i < size; i += 4 * KIB)
		CHECK_EQ(bytes[i], 1);
	shmgc_leave(t);
}

static uint64_t resident_bytes(pid_t pid)
{
	unsigned long pages;
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/statm", pid);
	file = MUST(fopen(path, "r"));
	CHECK_EQ(fscanf(file, "%*u %lu", &pages), 1);
	fclose(file);
	return pages * getpagesize();
}

/* The KUnit suite checks that the others run meanwhile. */
static void a_sleeper_that_maps_much_is_unmapped_whole(void)
{
	shmgc_heap *heap = new_heap(repeats(64, 1024) * MIB);
	pid_t stopped = spawn(stop_with_much_mapped, heap);
	uint64_t resident, size = stats_of(heap).max_size / 2;

	CHECK_EQ(waitpid(stopped, NULL, WUNTRACED), stopped);
	resident = resident_bytes(stopped);
	collect_young(heap);
	CHECK_OP(resident - resident_bytes(stopped), >, size - size / 32);
	note("the pause took %llu us", stats_of(heap).pause_last_ns / 1000);
	CHECK(!kill(stopped, SIGCONT));
	join(stopped);
}

static void stop_reading(void *heap)
{
	CHECK(!shmgc_make_read_only(heap) && shmgc_enter(heap));
	raise(SIGSTOP);
}

static pid_t spawn_stopped_reader(shmgc_heap *heap)
{
	pid_t reader = spawn(stop_reading, heap);

	CHECK_EQ(waitpid(reader, NULL, WUNTRACED), reader);
	return reader;
}

/* Nobody waits for this cycle, so it gives up no candidates. */
static void allocate_through_a_cycle(shmgc_heap *heap)
{
	uint64_t cycles = stats_of(heap).cycles;

	while (stats_of(heap).cycles == cycles)
		make_garbage(heap, 16 * KIB, KIB);
}

/*
 * The first reader holds a trace back from evacuating. The second freezes new cells, which are the
 * only holders of old ones. Returns false if the heap was evacuated before all that.
 */
static bool evacuate_after_a_thaw(void)
{
	struct lists lists = old_lists(16 * MIB, 2 * MIB);
	uint64_t live, evacuated;
	struct cell *list;
	pid_t readers[2];
	shmgc_thread *t;

	for (size_t i = 0; i < lists.count; i++) {
		if (i % 4)
			lists_drop(&lists, i);
	}
	CHECK(!shmgc_collect(lists.heap));
	readers[0] = spawn_stopped_reader(lists.heap);
	collect_young(lists.heap);
	CHECK(!shmgc_set_options(lists.heap, SHMGC_SET_PATIENCE,
				 &SHMGC_OPTIONS(.patience_ms = 50)));

	/* Only a sweep changes the live bytes from here on. */
	for (size_t i = 1; i < lists.count; i += 4)
		lists_renew(&lists, i);
	allocate_through_a_cycle(lists.heap);
	for (size_t i = 1; i < lists.count; i += 4)
		lists_drop(&lists, i);
	live = stats_of(lists.heap).live_bytes;
	set_parameter("trace_always", 1);
	while (stats_of(lists.heap).live_bytes == live)
		allocate_through_a_cycle(lists.heap);
	set_parameter("trace_always", 0);

	t = MUST(shmgc_enter(lists.heap));
	for (size_t i = 0; i < lists.count; i += 64) {
		list = *lists_slot(t, &lists, i);
		shmgc_store(t, lists_slot(t, &lists, i), MUST(shmgc_clone(t, list)));
		shmgc_store(t, &list->next, NULL);
	}
	shmgc_leave(t);
	readers[1] = spawn_stopped_reader(lists.heap);
	allocate_through_a_cycle(lists.heap);

	evacuated = stats_of(lists.heap).evacuated_bytes;
	kill_and_join(readers[0]);
	kill_and_join(readers[1]);
	WAIT_UNTIL(!stats_of(lists.heap).tracing);
	check_lists(&lists, lists.count / 4);
	return stats_of(lists.heap).evacuated_bytes > evacuated;
}

static void a_frozen_cell_keeps_what_is_evacuated_after_the_thaw(void)
{
	while (!evacuate_after_a_thaw())
		;
}

static bool new_bytes(shmgc_thread *t, void *heap)
{
	return shmgc_new_array(t, bytes_type(heap), 11 * MIB / 2);
}

/* Nothing has told the collector of the garbage, and the object needs its room. */
static void a_thread_without_room_waits_for_a_trace(void)
{
	struct lists lists = old_lists(16 * MIB, 11 * MIB);

	for (size_t i = lists.count / 8; i < lists.count; i++)
		lists_drop(&lists, i);
	CHECK(in_section(lists.heap, new_bytes, lists.heap));
	check_lists(&lists, lists.count / 8);
}

/* Every region keeps a few cells, and a root leads into each, so none can be evacuated. */
static void only_an_unwanted_full_cycle_is_a_last_resort(void)
{
	struct lists lists = old_lists(16 * MIB, 11 * MIB);

	for (size_t i = 0; i < lists.count; i++) {
		if (i % 16) {
			lists_drop(&lists, i);
		} else {
			SHMGC_SCOPE(t, lists.heap);

			CHECK(shmgc_hold(t, *lists_slot(MUST(t), &lists, i)));
		}
	}
	CHECK(stats_of(lists.heap).full_cycles && !stats_of(lists.heap).last_resorts);
	CHECK(in_section(lists.heap, new_bytes, lists.heap));
	CHECK_EQ(stats_of(lists.heap).last_resorts, 1);
}

static bool pin_a_list(shmgc_thread *t, void *arg)
{
	struct lists *lists = arg;
	struct cell *cell = *lists_slot(t, lists, 0);

	return shmgc_pin_open(t, cell, &cell->id, sizeof(cell->id));
}

/* New cells are made between the pinned ones, while those are traced and swept. */
static void cells_between_pins_survive_traces(void)
{
	struct lists lists = old_lists(16 * MIB, MIB);
	uint64_t traces = stats_of(lists.heap).traces;

	set_parameter("trace_always", 1);
	for (int i = 0; i < 300 || stats_of(lists.heap).traces < traces + 3; i++) {
		lists_renew(&lists, 0);
		CHECK(in_section(lists.heap, pin_a_list, &lists));
		make_garbage(lists.heap, 64 * KIB, KIB);
		lists_churn(&lists, 2);
		if (i % 50 == 0)
			collect_verified(lists.heap, SHMGC_COLLECT_YOUNG);
	}
	CHECK_OP(stats_of(lists.heap).used_bytes, <, 8 * MIB);
	check_lists(&lists, lists.count);
}

static const struct test_case cases[] = {
	TEST_WITHIN(collecting_reclaims_all_by_a_trace, 150),
	TEST_WITHIN(too_many_dirty_cards_are_not_scanned, 150),
	TEST_WITHIN(a_backlog_of_cards_is_worked_off, 150),
	MODULE_TEST_WITHIN(cards_do_not_pile_up_for_a_stopped_section, 150,
			   "cycles around a stopped section"),
	MODULE_TEST_WITHIN(a_trace_closes_around_a_stopped_section, 150,
			   "cycles around a stopped section"),
	MODULE_TEST_WITHIN(a_sleeper_that_maps_much_is_unmapped_whole, 150,
			   "cycles around a stopped section"),
	MODULE_TEST_WITHIN(a_frozen_cell_keeps_what_is_evacuated_after_the_thaw, 150,
			   "cycles around a stopped section"),
	TEST_WITHIN(cells_between_pins_survive_traces, 150),
	TEST_WITHIN(a_thread_without_room_waits_for_a_trace, 150),
	TEST_WITHIN(only_an_unwanted_full_cycle_is_a_last_resort, 150),
};

TEST_MAIN(cases)
