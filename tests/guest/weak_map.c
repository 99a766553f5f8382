// SPDX-License-Identifier: MIT
/* Weak maps. A value is bytes that start with its key, and is kept by a plain map if at all. */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/values.h"

#define TABLE(handle) shmgc_handle_get(t, handle)
#define KEYS 1000

static shmgc_heap *heap;
static shmgc_handle weak, strong;

static void open_maps(shmgc_heap *opened)
{
	heap = MUST(opened);
	weak = MUST(shmgc_weak_map_open(heap, "weak", SHMGC_CREATE));
	strong = MUST(shmgc_map_open(heap, "strong", SHMGC_CREATE));
}

static shmgc_value value_for(shmgc_thread *t, int64_t key)
{
	return shmgc_bytes(t, &key, sizeof(key));
}

static void check_value(shmgc_thread *t, shmgc_value value, int64_t key)
{
	size_t size;

	CHECK_EQ(*(const int64_t *)MUST(shmgc_as_bytes(t, value, &size)), key);
}

/* The value is kept under @place, unless that is negative. */
static int put(shmgc_thread *t, int64_t key, int64_t place)
{
	shmgc_value value = value_for(t, key);

	if (place >= 0 && shmgc_map_put(t, TABLE(strong), shmgc_key_int(place), value))
		return -1;
	return shmgc_map_put(t, TABLE(weak), shmgc_key_int(key), value);
}

static void put_keeping_every(int64_t keys, int64_t period)
{
	for (int64_t key = 0; key < keys; key++)
		CHECK(!ALONE(heap, put(t, key, key % period ? -1 : key)));
}

static ssize_t count_listed(shmgc_thread *t, shmgc_value table)
{
	shmgc_value snapshot = MUST(shmgc_map_snapshot(t, table)), value;
	struct shmgc_key key;
	uint64_t cursor = 0;
	ssize_t count = 0;
	int found;

	for (; (found = shmgc_map_next(t, snapshot, &cursor, &key, &value)) > 0; count++)
		check_value(t, value, key.number);
	CHECK_EQ(found, 0);
	CHECK_EQ(shmgc_map_count(t, snapshot), count);
	return count;
}

static void check_has_every(shmgc_handle table, int64_t keys, int64_t period)
{
	SHMGC_SCOPE(t, heap);

	for (int64_t number = 0; number < keys; number++) {
		struct shmgc_key key = shmgc_key_int(number);

		if (number % period)
			CHECK_ERRNO(!shmgc_map_get(t, TABLE(table), key), ENOENT);
		else
			CHECK_EQ(shmgc_map_get(t, TABLE(table), key),
				 MUST(shmgc_map_get(t, TABLE(strong), key)));
	}
	CHECK_EQ(shmgc_map_count(t, TABLE(table)), keys / period);
	CHECK_EQ(count_listed(t, TABLE(table)), keys / period);
}

static void check_read_only(void *unused)
{
	(void)unused;
	CHECK(!shmgc_make_read_only(heap));
	check_has_every(weak, KEYS, 4);
	CHECK_ERRNO(ALONE(heap, shmgc_map_delete(t, TABLE(weak), shmgc_key_int(0))), EROFS);
}

static void entries_go_with_their_values(void)
{
	for (int tracing = 0; tracing < 2; tracing++) {
		shmgc_handle copy, snapshot;

		set_parameter("trace_always", tracing);
		open_maps(new_heap(16 * MIB));
		put_keeping_every(KEYS, 2);
		copy = ALONE(heap, hold_value(t, shmgc_map_copy(t, TABLE(weak))));
		snapshot = ALONE(heap, hold_value(t, shmgc_map_snapshot(t, TABLE(weak))));
		/* These puts leave the map in lanes, for the reader. */
		for (int64_t key = 0; key < KEYS; key++)
			CHECK(!ALONE(heap, put(t, KEYS + key, -1)));
		for (int64_t key = 2; key < KEYS; key += 4)
			CHECK(!ALONE(heap, shmgc_map_delete(t, TABLE(strong), shmgc_key_int(key))));
		CHECK(!shmgc_collect(heap));
		CHECK_EQ(!stats_of(heap).full_cycles, tracing);
		join(spawn(check_read_only, NULL));
		collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
		check_has_every(weak, KEYS, 4);
		check_has_every(copy, KEYS, 4);
		check_has_every(snapshot, KEYS, 4);
	}
}

static void updates_take_a_dead_entry_for_absent(void)
{
	struct shmgc_key live = shmgc_key_int(0), dead = shmgc_key_int(1);
	struct shmgc_change changes[] = { { .op = SHMGC_OP_ABSENT, .key = dead },
					  { .op = SHMGC_OP_PUT, .key = dead },
					  { .op = SHMGC_OP_DELETE, .key = live } };
	shmgc_value equal, kept;
	shmgc_thread *t;

	open_maps(new_heap(4 * MIB));
	put_keeping_every(2, 2);
	CHECK(!shmgc_collect(heap));
	t = enter_with_room(heap, 64 * KIB);
	equal = value_for(t, 1);
	kept = MUST(shmgc_map_get(t, TABLE(strong), live));
	/* Each has a copy, since an update may sweep the entry away. */
#define COPY shmgc_map_copy(t, TABLE(weak))
	CHECK_ERRNO(shmgc_map_delete(t, COPY, dead), ENOENT);
	CHECK_EQ(shmgc_map_cas(t, COPY, dead, equal, kept), 0);
	CHECK_EQ(shmgc_map_cas(t, COPY, live, value_for(t, 0), equal), 1);
	CHECK(!shmgc_map_add(t, COPY, dead, equal));
	CHECK_ERRNO(shmgc_map_add(t, COPY, live, equal), EEXIST);
	CHECK_ERRNO(shmgc_map_apply(t, COPY,
				    &(struct shmgc_change){ SHMGC_OP_PRESENT, .key = dead }, 1),
		    ENOENT);
	changes[1].value = equal;
	CHECK(!shmgc_map_apply(t, TABLE(weak), changes, ARRAY_SIZE(changes)));
	CHECK(!changes[1].previous && changes[1].value == equal && changes[2].previous == kept);
	CHECK_EQ(shmgc_pointer_get(t, TABLE(weak), "/1"), equal);
}

static void what_cannot_be_collected_is_refused(void)
{
	shmgc_thread *t;

	open_maps(new_heap(4 * MIB));
	CHECK_ERRNO(!shmgc_weak_map_open(heap, "strong", 0), EINVAL);
	CHECK_ERRNO(!shmgc_cache_open(heap, "weak", 0, 0, 0), EINVAL);
	t = enter_with_room(heap, 64 * KIB);
	shmgc_value values[] = { SHMGC_NULL,
				 SHMGC_TRUE,
				 shmgc_int(t, 1),
				 shmgc_int(t, INT64_MAX),
				 shmgc_double(t, 0.5),
				 shmgc_double(t, 1e300),
				 shmgc_string(t, "7 bytes") };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		CHECK_ERRNO(shmgc_map_put(t, TABLE(weak), KEY("a"), values[i]), EINVAL);
		CHECK_MESSAGE("never collected");
	}
	CHECK_ERRNO(shmgc_map_incr(t, TABLE(weak), KEY("a"), 1, NULL), EINVAL);
	CHECK_ERRNO(shmgc_map_put(t, TABLE(weak), KEY("a"), (void *)shmgc_weak_new(t, NULL)),
		    EPROTO);
	CHECK_MESSAGE("a weak reference is no value");
	CHECK_EQ(shmgc_map_count(t, TABLE(weak)), 0);
	CHECK(!shmgc_map_put(t, TABLE(weak), KEY("a"), shmgc_string(t, "8 bytes.")));
	CHECK_ERRNO(shmgc_map_apply(t, TABLE(weak),
				    &(struct shmgc_change){ SHMGC_OP_TOUCH, .key = KEY("a") }, 1),
		    EINVAL);
}

static int put_batch(shmgc_thread *t, int64_t first, size_t count)
{
	struct shmgc_change changes[100] = { 0 };

	for (size_t i = 0; i < count; i++) {
		changes[i].key = shmgc_key_int(first + i);
		changes[i].value = value_for(t, first + i);
	}
	return shmgc_map_apply(t, TABLE(weak), changes, count);
}

/* An entry with its weak reference and its share of the trie takes about 64 bytes. */
static void updates_give_the_room_back(void)
{
	for (size_t batch = 1; batch <= 100; batch *= 100) {
		open_maps(new_heap(64 * MIB));
		for (int64_t key = 0; key < 10 * KEYS; key += batch) {
			CHECK(!ALONE(heap, put_batch(t, key, batch)));
			if (key % KEYS == 0)
				CHECK_OP(live_bytes(heap), <, 2 * KEYS * 64);
		}
		/* Updates of one key reach the entries of all lanes. */
		CHECK_OP(live_bytes(heap), >, KEYS * 32);
		for (int i = 0; i < KEYS / 2; i++)
			CHECK(!ALONE(heap, put(t, 0, -1)));
		CHECK_OP(live_bytes(heap), <, 16 * KIB);
	}
}

static int put_long_key(shmgc_thread *t, int64_t number, bool keeps)
{
	int64_t name[256] = { number };
	shmgc_value value = value_for(t, number);

	if (keeps && value && shmgc_map_put(t, TABLE(strong), shmgc_key_int(number), value))
		return -1;
	return shmgc_map_put(t, TABLE(weak), shmgc_key_bytes(name, sizeof(name)), value);
}

/* The keys fill the heap, so collecting the values gives next to no room. */
static void a_heap_full_of_dead_entries_takes_more(void)
{
	static const char large[256 * KIB];
	int64_t number = 0;

	open_maps(new_heap(2 * MIB));
	while (!ALONE(heap, put_long_key(t, number, true)))
		number++;
	CHECK_EQ(errno, ENOMEM);
	CHECK_EQ(ALONE(heap, shmgc_map_count(t, TABLE(weak))), number);
	CHECK(!ALONE(heap, shmgc_map_clear(t, TABLE(strong))));
	CHECK(!shmgc_map_write(heap, weak, KEY("large"), large, sizeof(large)));
	for (int64_t end = 4 * number; number < end; number++)
		CHECK(!ALONE(heap, put_long_key(t, number, false)));
}

static void images_and_json_have_only_live_entries(void)
{
	int fd = memfd_create("image", MFD_CLOEXEC);

	open_maps(new_heap(4 * MIB));
	put_keeping_every(KEYS, 2);
	/* A handle is not saved. */
	MUST(ALONE(heap, (CHECK(!put(t, 1, -1)),
			  hold_value(t, shmgc_map_get(t, TABLE(weak), shmgc_key_int(1))))));
	CHECK(!shmgc_save_fd(heap, fd, NULL) && !lseek(fd, 0, SEEK_SET));
	open_maps(shmgc_restore_fd(fd, NULL, SHMGC_UNNAMED, NULL));
	check_has_every(weak, KEYS, 2);
	CHECK(!ALONE(heap, shmgc_map_clear(t, TABLE(strong))));
	CHECK(!ALONE(heap, put(t, 7, 7)));
	collect_verified(heap, 0);
	CHECK_JSON(heap, weak, SHMGC_JSON_LOSSY, "{\"7\":\"BwAAAAAAAAA=\"}");
}

#define KEPT 64 /* of each worker's latest values */
#define SHARED_KEYS 256

/* All workers share these keys, which keep dying and coming back. Returns 1 after a race. */
static int intern(shmgc_thread *t, int64_t key, unsigned int worker)
{
	shmgc_value value = shmgc_map_get(t, TABLE(weak), shmgc_key_int(key));

	if (!value) {
		CHECK_EQ(errno, ENOENT);
		value = value_for(t, key);
		if (shmgc_map_add(t, TABLE(weak), shmgc_key_int(key), value))
			return errno == EEXIST ? 1 : -1;
	}
	check_value(t, value, key);
	return shmgc_map_put(t, TABLE(strong), shmgc_key_int(-1 - (int)worker), value);
}

/* A sweep must never take the entry of a value that is kept. */
static int check_kept(shmgc_thread *t, int64_t place)
{
	shmgc_value value = shmgc_map_get(t, TABLE(strong), shmgc_key_int(place));
	size_t size;

	if (value)
		CHECK_EQ(shmgc_map_get(t, TABLE(weak),
				       shmgc_key_int(*(int64_t *)shmgc_as_bytes(t, value, &size))),
			 value);
	return 0;
}

static int put_then_keep(shmgc_thread *t, int64_t key, int64_t place)
{
	shmgc_value value = value_for(t, key);

	return shmgc_map_put(t, TABLE(weak), shmgc_key_int(key), value) ?:
		       shmgc_map_put(t, TABLE(strong), shmgc_key_int(place), value);
}

static void keep_putting(struct crew *crew, unsigned int worker)
{
	struct rng rng = rng_stream(crew->births);

	for (int64_t key = crew->births << 32;; key += 1 + 20, crew->rounds[worker]++) {
		int64_t place = worker * KEPT + rng_below(&rng, KEPT);

		ALONE(heap, check_kept(t, place) ?: check_kept(t, -1 - (int)worker));
		CHECK(!ALONE(heap, put_then_keep(t, key, place)));
		CHECK(ALONE(heap, intern(t, rng_below(&rng, SHARED_KEYS), worker)) >= 0);
		if (!rng_below(&rng, 512))
			CHECK(!ALONE(heap, put_batch(t, key + 1, 20)));
	}
}

static void inspect(struct crew *crew)
{
	(void)crew;
	ALONE(heap, count_listed(t, TABLE(weak)));
	CHECK(!shmgc_collect(heap));
	for (int64_t place = -CREW_SIZE; place < CREW_SIZE * KEPT; place++)
		ALONE(heap, check_kept(t, place));
}

static void writers_die_and_stop_during_traces(void)
{
	struct crew crew = { .work = keep_putting, .never_stopped = on_daemon() };

	set_parameter("trace_always", 1);
	open_maps(new_heap(16 * MIB));
	crew.heap = heap;
	harass(&crew, repeats(on_daemon() ? 40 : 8, 2000), inspect);
	CHECK(stats_of(heap).traces);
	/* This calls off any batch that a dead writer has announced. */
	CHECK(!ALONE(heap, put(t, -1, -1)));
	CHECK(!shmgc_collect(heap));
	CHECK_OP(ALONE(heap, count_listed(t, TABLE(weak))), <=, CREW_SIZE * (KEPT + 1));
	note("%lu rounds and %llu traces", crew.rounds[0], stats_of(heap).traces);
}

static const struct test_case cases[] = {
	TEST(entries_go_with_their_values),	      TEST(updates_take_a_dead_entry_for_absent),
	TEST(what_cannot_be_collected_is_refused),    TEST(updates_give_the_room_back),
	TEST(a_heap_full_of_dead_entries_takes_more), TEST(images_and_json_have_only_live_entries),
	TEST(writers_die_and_stop_during_traces),
};

TEST_MAIN(cases)
