// SPDX-License-Identifier: MIT
/* A full heap: how much fits in it, what a failure costs, and what the error says. */
#include <fnmatch.h>
#include <signal.h>
#include <string.h>

#include "lib/values.h"

#define HEAP_SIZE (16 * MIB)
#define OBJECTS_MAX 8192

struct store {
	shmgc_heap *heap;
	shmgc_type bytes;
	size_t size;
	size_t count;
	shmgc_handle handles[OBJECTS_MAX];
};

static struct store store;

static void open_store(uint64_t max_size)
{
	shmgc_close(store.heap);
	store.heap = new_heap(max_size);
	store.bytes = bytes_type(store.heap);
	store.count = 0;
}

/* The ends of an object are what a wrongly trimmed region would lose. */
static bool add_object(shmgc_thread *t, void *arg __attribute__((unused)))
{
	char *object = shmgc_new_array(t, store.bytes, store.size);

	if (!object)
		return false;
	CHECK_OP(store.count, <, OBJECTS_MAX);
	object[0] = object[store.size - 1] = shmgc_length(object) % 251 + 1;
	store.handles[store.count++] = MUST(shmgc_hold(t, object));
	return true;
}

static bool add(size_t size)
{
	store.size = size;
	return in_section(store.heap, add_object, NULL);
}

/* Returns the bytes that the objects hold. */
static uint64_t check_objects(void)
{
	SHMGC_SCOPE(t, store.heap);
	uint64_t bytes = 0;

	for (size_t i = 0; i < store.count; i++) {
		char *object = MUST(shmgc_handle_get(MUST(t), store.handles[i]));
		size_t size = shmgc_length(object);

		CHECK(object[0] == (char)(size % 251 + 1) && object[size - 1] == object[0]);
		bytes += size;
	}
	return bytes;
}

static void drop(size_t index)
{
	CHECK(!shmgc_drop(store.heap, store.handles[index]));
	store.handles[index] = store.handles[--store.count];
}

/* 85 with 4 KiB pages. Larger ones cost most for an object just over half of a 64 KiB region. */
static unsigned int least_percent(void)
{
	return 85 * (32 * KIB + 4 * KIB) / (32 * KIB + getpagesize());
}

static void check_share(uint64_t max_size, size_t size)
{
	uint64_t bytes;

	CHECK_EQ(errno, ENOMEM);
	bytes = check_objects();
	if (bytes < max_size * least_percent() / 100)
		FAIL("objects of %zu bytes fill %lu%% of %lu MiB", size, bytes * 100 / max_size,
		     max_size >> 20);
	CHECK_OP(stats_of(store.heap).committed_bytes, <=, max_size);
}

static void fill_with_size(uint64_t max_size, size_t size)
{
	open_store(max_size);
	while (add(size))
		;
	check_share(max_size, size);
	collect_verified(store.heap, SHMGC_COLLECT_SHUFFLE);
	check_objects();
}

/* The worst sizes are just over a third, a half or a whole of each size of region. */
static void objects_of_any_size_use_85_percent(void)
{
	static const unsigned int kib[][2] = { { 16, 13 },  { 16, 22 }, { 16, 32 }, { 16, 64 },
					       { 32, 43 },  { 32, 64 }, { 64, 86 }, { 64, 128 },
					       { 64, 256 }, { 16, 300 } };
	struct rng rng = rng_stream(0);

	for (size_t i = 0; i < ARRAY_SIZE(kib); i++)
		fill_with_size(kib[i][0] * MIB, kib[i][1] * KIB + 1);
	for (uint64_t i = 0; i < repeats(3, 300); i++)
		fill_with_size(HEAP_SIZE, 4 * KIB + rng_below(&rng, 8 * KIB << rng_below(&rng, 7)));
}

/* Regions that have been trimmed for one size are compacted into, freed and used for others. */
static void the_share_lasts_while_sizes_change(void)
{
	struct rng rng = rng_stream(1);

	open_store(HEAP_SIZE);
	set_parameter("verify", 1);
	for (uint64_t round = 0; round < repeats(12, 400); round++) {
		size_t least = 6 * KIB << rng_below(&rng, 5);

		while (add(least + rng_below(&rng, least)))
			;
		check_share(HEAP_SIZE, least);
		for (size_t drops = store.count / 3; drops; drops--)
			drop(rng_below(&rng, store.count));
	}
}

/* A region that has been trimmed is no use to the next objects, so it does not count. */
static void min_size_stays_committed_after_trimming(void)
{
	store.heap = MUST(shmgc_open(NULL, SHMGC_CREATE,
				     &SHMGC_OPTIONS(.max_size = HEAP_SIZE, .min_size = 12 * MIB)));
	store.bytes = bytes_type(store.heap);
	while (add(32 * KIB + 1))
		;
	while (store.count)
		drop(0);
	CHECK(!shmgc_collect(store.heap));
	WAIT_UNTIL(stats_of(store.heap).committed_bytes == 12 * MIB);
}

static bool pin_a_new_object(shmgc_thread *t, void *arg __attribute__((unused)))
{
	char *object = shmgc_new_array(t, store.bytes, 16);

	return object && shmgc_pin_open(t, object, object, 1);
}

static bool new_mebibyte(shmgc_thread *t, void *arg __attribute__((unused)))
{
	return shmgc_new_array(t, store.bytes, MIB);
}

/* Each would be alone at the start of a region, if such regions were only ever trimmed. */
static void small_pins_share_regions(void)
{
	open_store(4 * MIB);
	for (int i = 0; i < 500; i++) {
		CHECK(in_section(store.heap, pin_a_new_object, NULL));
		CHECK(!shmgc_collect_with(store.heap, SHMGC_COLLECT_YOUNG, NULL));
	}
	CHECK_OP(stats_of(store.heap).metadata_bytes, <, MIB);
}

/* Each falls in a region of its own at first, and there are many more of them than regions. */
static void pins_among_garbage_leave_the_room_around_them(void)
{
	open_store(4 * MIB);
	for (int i = 0; i < 600; i++) {
		make_garbage(store.heap, (48 + i % 32) * KIB, 256);
		CHECK(in_section(store.heap, pin_a_new_object, NULL));
	}
	collect_verified(store.heap, SHMGC_COLLECT_YOUNG);
	CHECK(in_section(store.heap, new_mebibyte, NULL));
}

static bool put(shmgc_handle map, int64_t key, size_t size)
{
	static const char value[1000];

	if (!shmgc_map_write(store.heap, map, shmgc_key_int(key), value, size))
		return true;
	CHECK_EQ(errno, ENOMEM);
	return false;
}

/* A cycle is allowed for each 20 ms, when the last one's finding may have expired. */
static void failed_writes_cost_no_cycles(void)
{
	uint64_t start, cycles, failed;
	shmgc_handle map;
	int64_t key = 0;

	open_store(4 * MIB);
	map = MUST(shmgc_map_open(store.heap, "map", SHMGC_CREATE));

	/* A write that succeeds drops a version of the map, so only an unbroken run counts. */
	do {
		while (put(map, key, 1000))
			key++;
		start = now_ns();
		cycles = stats_of(store.heap).cycles;
		for (failed = 0; failed < 500 && !put(map, key++, failed % 2 ? 1000 : 300);)
			failed++;
	} while (failed < 500);
	cycles = stats_of(store.heap).cycles - cycles;
	note("%lu cycles for %lu failures", cycles, failed);
	CHECK_OP(cycles, <=, 10 + (now_ns() - start) / 20000000);
	CHECK_OP(cycles, <, failed / 5);
}

static bool can_add(void)
{
	bool added = add(MIB / 2);

	CHECK(added || errno == ENOMEM);
	return added;
}

/* The second failure is one that runs no cycle. */
static void fill_up(void)
{
	while (can_add())
		;
	CHECK(!can_add());
}

static bool take_into(shmgc_thread *t, void *place)
{
	shmgc_root *root = place;

	return !shmgc_root_set(t, root, shmgc_handle_get(t, store.handles[0]));
}

static bool clear_root(shmgc_thread *t, void *root)
{
	return !shmgc_root_set(t, root, NULL);
}

struct box {
	void *content;
	char padding[1024]; /* keeps the reference off the cards of later objects */
};

static void set_box(shmgc_handle box, shmgc_handle content)
{
	SHMGC_SCOPE(t, store.heap);
	struct box *object = MUST(shmgc_handle_get(MUST(t), box));

	shmgc_store(t, &object->content, shmgc_handle_get(t, content));
}

static void a_write_succeeds_as_soon_as_something_is_dropped(void)
{
	shmgc_channel *channel;
	shmgc_handle box, received = 0;
	shmgc_root *root;
	shmgc_type type;
	shmgc_thread *t;

	open_store(4 * MIB);
	root = MUST(shmgc_root_open(store.heap, "root", SHMGC_CREATE));
	channel = MUST(shmgc_channel_open(store.heap, "queue", SHMGC_CREATE, 0));
	type = MUST(shmgc_define(store.heap, SHMGC_TYPE(struct box, SHMGC_REF(content))));
	t = MUST(shmgc_enter(store.heap));
	box = MUST(shmgc_hold(t, MUST(shmgc_new(t, type))));
	shmgc_leave(t);

	fill_up();
	drop(0);
	CHECK(can_add());

	CHECK(in_section(store.heap, take_into, root));
	drop(0);
	fill_up();
	CHECK(in_section(store.heap, clear_root, root));
	CHECK(can_add());

	set_box(box, store.handles[0]);
	drop(0);
	fill_up();
	set_box(box, 0);
	CHECK(can_add());

	CHECK(!shmgc_send(channel, store.handles[0], 0, 0, 0));
	drop(0);
	fill_up();
	CHECK(!shmgc_receive(channel, SHMGC_ANY_TAG, 0, 0, &received, NULL));
	CHECK(!shmgc_drop(store.heap, received));
	CHECK(can_add());

	fill_up();
	CHECK(!shmgc_set_options(store.heap, SHMGC_SET_MAX_SIZE,
				 &SHMGC_OPTIONS(.max_size = 5 * MIB)));
	CHECK(can_add());
}

static void hold_until_told(void *step)
{
	CHECK(can_add());
	*(volatile int *)step = 1;
	WAIT_UNTIL(*(volatile int *)step == 2);
	drop(0);
	*(volatile int *)step = 3;
	for (;;)
		sleep_ms(1000);
}

static void another_process_dropping_a_handle_is_noticed(void)
{
	volatile int *step = shared_memory(sizeof(*step));

	open_store(4 * MIB);
	spawn(hold_until_told, (void *)step);
	WAIT_UNTIL(*step == 1);
	fill_up();
	*step = 2;
	WAIT_UNTIL(*step == 3);
	WAIT_UNTIL(can_add());
}

/* Fills a heap with objects that only @keep holds, and checks the message against @pattern. */
static void check_message(void (*keep)(shmgc_thread *t, char *object), const char *pattern)
{
	open_store(4 * MIB);
	CHECK(add(MIB / 2));
	while (add(8 * KIB - SHMGC_HEADER_SIZE)) {
		SHMGC_SCOPE(t, store.heap);

		keep(MUST(t), shmgc_handle_get(t, store.handles[1]));
		drop(1);
	}
	note("%s", shmgc_error());
	CHECK_EQ(errno, ENOMEM);
	CHECK(!fnmatch(pattern, shmgc_error(), 0));
}

static void keep_handle(shmgc_thread *t, char *object)
{
	CHECK(shmgc_hold(t, object));
}

static void keep_pin(shmgc_thread *t, char *object)
{
	CHECK(shmgc_pin_open(t, object, object, 1));
}

/* The pinned objects take little, but keep their regions from being compacted. */
static void keep_every_fourth_pin(shmgc_thread *t, char *object)
{
	static unsigned int count;

	if (++count % 4 == 0)
		keep_pin(t, object);
}

static void keep_ticket(shmgc_thread *t, char *object)
{
	struct shmgc_ticket ticket;

	CHECK(!shmgc_ticket_issue(t, object, 0, 0, &ticket));
}

static void keep_message(shmgc_thread *t, char *object)
{
	shmgc_channel *channel = MUST(shmgc_channel_open(store.heap, "queue", SHMGC_CREATE, 1024));

	CHECK(!shmgc_try_send(t, channel, object, 0));
	shmgc_channel_close(channel);
}

static void the_error_says_what_fills_the_heap(void)
{
	set_parameter("bytes_per_collector", 65536);
	check_message(keep_handle, "*is full: its max_size is 4.0 MiB, with 3.? MiB of live data*");
	check_message(keep_pin, "*with 3.? MiB of pins, 513 KiB of live data*; close pins*");
	check_message(keep_every_fourth_pin, "*with 3.? MiB of pins, 513 KiB of live data*");
	check_message(keep_ticket, "*with 3.? MiB of tickets, 513 KiB of live data*; redeem*");
	check_message(keep_message, "*with 3.? MiB of messages, 513 KiB of live data*; receive*");

	open_store(4 * MIB);
	while (add(32 * KIB))
		;
	CHECK(!fnmatch(getpagesize() == 4 * KIB ? "*of live data, 4?? KiB of rounding;*" :
						  "*of live data, 1.? MiB of rounding;*",
		       shmgc_error(), 0));
}

static void the_error_names_stopped_sections(void)
{
	set_parameter("bytes_per_collector", 65536);
	open_store(4 * MIB);
	CHECK(add(MIB));
	spawn_stopped_in_section(store.heap);
	CHECK(!shmgc_collect(store.heap));
	while (add(8 * KIB))
		;
	note("%s", shmgc_error());
	CHECK(!fnmatch("*stayed in a section*, 1.? MiB of stopped sections*", shmgc_error(), 0));
}

static const struct test_case cases[] = {
	TEST(objects_of_any_size_use_85_percent),
	TEST(the_share_lasts_while_sizes_change),
	TEST(min_size_stays_committed_after_trimming),
	TEST(small_pins_share_regions),
	TEST(pins_among_garbage_leave_the_room_around_them),
	TEST(failed_writes_cost_no_cycles),
	TEST(a_write_succeeds_as_soon_as_something_is_dropped),
	TEST(another_process_dropping_a_handle_is_noticed),
	TEST(the_error_says_what_fills_the_heap),
	MODULE_TEST(the_error_names_stopped_sections, "cycles around a stopped section"),
};

TEST_MAIN(cases)
