// SPDX-License-Identifier: MIT
/* A heap's room: reusing it, running out of it, and giving it back. */
#include <string.h>

#include "lib/list.h"

#define BATCH 4096

static void garbage_32_times_the_heap(void)
{
	shmgc_heap *heap = new_heap(64 * MIB);
	struct list list = list_new(heap);
	struct shmgc_heap_stats stats;

	list_grow(&list, MIB / CELL_BYTES, BATCH);
	for (int i = 0; i < 32; i++) {
		make_garbage(heap, 64 * MIB, scaled(128 << i % 4, 32));
		CHECK_OP(stats_of(heap).committed_bytes, <=, 64 * MIB);
	}
	list_check(&list);

	stats = stats_of(heap);
	note("%llu cycles, %llu KiB committed", stats.cycles, stats.committed_bytes >> 10);
	CHECK_OP(stats.allocated_bytes, >=, 2 * GIB);
	CHECK_OP(stats.reclaimed_bytes, >=, 2 * GIB - 64 * MIB);
	CHECK_OP(stats.young_cycles, >, stats.full_cycles);
	collect_verified(heap, 0);
	CHECK_EQ(stats_of(heap).live_bytes, list.count * CELL_BYTES);
}

/* The same heap, full, also shows what the collector's tables cost. */
static void holes_make_room_for_40_percent(void)
{
	const uint64_t size = 64 * MIB, wanted = size * 2 / 5;
	shmgc_heap *heap = new_heap(size);
	struct list list = list_new(heap);
	shmgc_type bytes = bytes_type(heap);
	struct shmgc_heap_stats stats;
	shmgc_thread *t;
	char *object;

	list_grow(&list, UINT64_MAX, BATCH);
	stats = stats_of(heap);
	note("%lu KiB of cells, %llu KiB of metadata", list.count * CELL_BYTES >> 10,
	     stats.metadata_bytes >> 10);
	CHECK_OP(list.count * CELL_BYTES, >, size * 98 / 100);
	CHECK_OP(stats.metadata_bytes, <, size * 7 / 100);
	list_drop_every_other(&list);

	t = MUST(shmgc_enter(heap));
	object = MUST(new_retrying(t, bytes, wanted));
	for (uint64_t i = 0; i < wanted; i += 4 * KIB + 8) {
		CHECK_EQ(object[i], 0);
		object[i] = 1;
	}
	shmgc_leave(t);
	CHECK_OP(stats_of(heap).committed_bytes, <=, size);
	list_check(&list);
}

static void a_full_heap_loses_nothing(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	struct list list = list_new(heap);
	uint64_t full;

	/* No cycle can run inside these sections, so the first has to be told to leave. */
	make_garbage(heap, 128 * KIB, 64);
	list_grow(&list, UINT64_MAX, UINT64_MAX);
	CHECK_EQ(errno, ENOMEM);
	note("%s", shmgc_error());
	CHECK(strstr(shmgc_error(), "max_size"));
	CHECK_OP(list.retries, >, 0);
	CHECK_OP(list.count * CELL_BYTES, >, 4 * MIB * 95 / 100);
	full = list.count;

	list_grow(&list, UINT64_MAX, 1);
	CHECK_EQ(list.count, full);
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	list_check(&list);

	list_drop_every_other(&list);
	list_grow(&list, UINT64_MAX, BATCH);
	CHECK_OP(list.count, >=, full - full / 100);
	list_check(&list);
}

/* Each needs a cycle, which finds only just enough room. None of that may count against the next. */
static void large_garbage_never_fills_the_heap(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	shmgc_type bytes = bytes_type(heap);

	for (int round = 0; round < 8; round++) {
		shmgc_thread *t = MUST(shmgc_enter(heap));
		shmgc_handle held = MUST(shmgc_hold(t, MUST(new_retrying(t, bytes, 5 * MIB / 2))));

		shmgc_leave(t);
		shmgc_leave(MUST(shmgc_enter(heap)));
		CHECK(!shmgc_drop(heap, held));
	}
}

static void trying_to_enter_gets_its_cycle(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	shmgc_type bytes = bytes_type(heap);
	shmgc_thread *t = MUST(shmgc_enter(heap));
	shmgc_handle held = MUST(shmgc_hold(t, MUST(shmgc_new_array(t, bytes, 5 * MIB / 2))));

	shmgc_leave(t);
	CHECK(!shmgc_collect(heap));
	CHECK(!shmgc_drop(heap, held));

	t = MUST(shmgc_enter(heap));
	CHECK_ERRNO(!shmgc_new_array(t, bytes, 5 * MIB / 2), EAGAIN);
	shmgc_leave(t);
	for (t = shmgc_try_enter(heap); !t; t = shmgc_try_enter(heap))
		CHECK_EQ(errno, EAGAIN);
	MUST(shmgc_new_array(t, bytes, 5 * MIB / 2));
	shmgc_leave(t);
}

static void the_smallest_heap_works(void)
{
	shmgc_heap *heap = new_heap(MIB);
	struct list list = list_new(heap);

	CHECK_ERRNO(!shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = MIB - 1)), EINVAL);
	list_grow(&list, MIB / 2 / CELL_BYTES, 64);
	CHECK_EQ(list.count, MIB / 2 / CELL_BYTES);
	make_garbage(heap, 8 * MIB, 256);
	list_check(&list);
}

static void fill_and_stay(void *arg)
{
	struct list *shared = arg;
	struct list list = list_new(shared->heap);

	list_grow(&list, UINT64_MAX, BATCH);
	__atomic_store_n(&shared->count, list.count, __ATOMIC_RELEASE);
	for (;;)
		sleep_ms(1000);
}

static void reserved_room_is_kept_from_others(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	struct list list = list_new(heap), *other = shared_memory(sizeof(*other));
	shmgc_thread *t;
	pid_t filler;

	CHECK(!shmgc_reserve(heap, 4 * MIB));
	other->heap = heap;
	filler = spawn(fill_and_stay, other);
	WAIT_UNTIL(__atomic_load_n(&other->count, __ATOMIC_ACQUIRE));
	CHECK_OP(other->count * CELL_BYTES, >, 3 * MIB);

	t = MUST(shmgc_enter(heap));
	CHECK(list_push(&list, t, 4 * MIB / CELL_BYTES));
	CHECK_ERRNO(shmgc_reserve(heap, 1), EDEADLK);
	shmgc_leave(t);
	CHECK_ERRNO(shmgc_reserve(heap, 2 * MIB), ENOMEM);
	CHECK_ERRNO(shmgc_reserve(heap, SIZE_MAX), ENOMEM);

	/* The room is now garbage, so this has to collect. */
	kill_and_join(filler);
	CHECK(!shmgc_reserve(heap, 3 * MIB));
	t = MUST(shmgc_enter(heap));
	CHECK(list_push(&list, t, 3 * MIB / CELL_BYTES));
	shmgc_leave(t);
	list_check(&list);
}

static void a_reservation_can_be_given_back(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	struct list *other = shared_memory(sizeof(*other));

	CHECK(!shmgc_reserve(heap, 3 * MIB));
	CHECK(!shmgc_reserve(heap, 0));
	other->heap = heap;
	spawn(fill_and_stay, other);
	WAIT_UNTIL(__atomic_load_n(&other->count, __ATOMIC_ACQUIRE));
	CHECK_OP(other->count * CELL_BYTES, >, 3 * MIB);
}

static void an_empty_heap_is_small(void)
{
	uint64_t before = sysfs_read("charged_bytes");
	shmgc_heap *heap = new_heap(0);
	struct shmgc_heap_stats stats;

	list_new(heap);
	stats = stats_of(heap);
	note("%llu KiB", (stats.committed_bytes + stats.metadata_bytes) >> 10);
	CHECK_EQ(stats.max_size, GIB);
	CHECK_OP(stats.committed_bytes + stats.metadata_bytes, <, MIB);
	CHECK_OP(sysfs_read("charged_bytes") - before, <, MIB);
}

static void hold_8_mib(void *heap)
{
	struct list list = list_new(heap);

	list_grow(&list, 8 * MIB / CELL_BYTES, BATCH);
	CHECK_OP(stats_of(heap).committed_bytes, >=, 8 * MIB);
}

/* Nobody asks for a cycle here. */
static void idle_regions_go_back_down_to_min_size(void)
{
	const struct shmgc_options options = SHMGC_OPTIONS(.min_size = 2 * MIB);
	shmgc_heap *plain = new_heap(0), *padded = MUST(shmgc_open(NULL, SHMGC_CREATE, &options));
	uint64_t charged;

	CHECK_EQ(stats_of(plain).committed_bytes, 0);
	CHECK_EQ(stats_of(padded).committed_bytes, 2 * MIB);
	charged = sysfs_read("charged_bytes");
	join(spawn(hold_8_mib, padded));
	join(spawn(hold_8_mib, plain));

	WAIT_UNTIL(!stats_of(plain).committed_bytes && stats_of(padded).committed_bytes <= 2 * MIB);
	CHECK_EQ(stats_of(padded).committed_bytes, 2 * MIB);
	WAIT_UNTIL(sysfs_read("charged_bytes") < charged + MIB);
	hold_8_mib(plain);
}

static const struct test_case cases[] = {
	TEST_WITHIN(garbage_32_times_the_heap, 120),
	TEST(holes_make_room_for_40_percent),
	TEST(a_full_heap_loses_nothing),
	TEST(large_garbage_never_fills_the_heap),
	TEST(trying_to_enter_gets_its_cycle),
	TEST(the_smallest_heap_works),
	TEST(reserved_room_is_kept_from_others),
	TEST(a_reservation_can_be_given_back),
	TEST(an_empty_heap_is_small),
	TEST(idle_regions_go_back_down_to_min_size),
};

TEST_MAIN(cases)
