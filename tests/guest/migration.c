// SPDX-License-Identifier: MIT
/* Tables that release 1.0.0's library has stored in a live heap, and may still be using. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../release/old_tables.h"
#include "lib/values.h"

static shmgc_heap *heap;

#define ROOT(name) shmgc_root_value(t, MUST(shmgc_root_open(heap, name, 0)))

static void become_old(void *job)
{
	execl("build/release/old_tables", "old_tables", "old", job, NULL);
	FAIL("cannot run release 1.0.0's program");
}

static void open_filled_heap(void)
{
	use_private_names();
	heap = MUST(shmgc_open("old", SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 32 * MIB)));
	join(spawn(become_old, "fill"));
}

static unsigned int version_of(const void *table)
{
	return shmgc_type_describe(MUST(shmgc_type_by_id(heap, shmgc_type_id_of(table))))->version;
}

static int check_keys(shmgc_thread *t, shmgc_value table, int count, int others)
{
	shmgc_value snapshot = MUST(shmgc_map_snapshot(t, table));
	uint64_t cursor = 0;
	int listed = 0;

	for (int i = 0; i < count; i++)
		CHECK_EQ(int_value(t, shmgc_map_get(t, table, shmgc_key_int(i))), i);
	while (shmgc_map_next(t, snapshot, &cursor, NULL, NULL) > 0)
		listed++;
	CHECK_EQ(listed, count + others);
	CHECK_EQ(shmgc_map_count(t, table), listed);
	return 0;
}

static void read_all(void *read_only)
{
	struct shmgc_cache_stats stats;

	if (read_only)
		CHECK(!shmgc_make_read_only(heap));
	SHMGC_SCOPE(t, heap);
	check_keys(t, ROOT("map"), OLD_KEYS, 0);
	check_keys(t, ROOT("snapshot"), OLD_KEYS, 0);
	check_keys(t, ROOT("cache"), OLD_KEYS, 0);
	CHECK(!shmgc_cache_get_stats(t, ROOT("cache"), &stats));
	CHECK(stats.max_bytes == OLD_BOUND && stats.ttl_ns == OLD_TTL_NS);
	CHECK_EQ(stats.bytes, OLD_KEYS * OLD_CHARGE);
	CHECK(version_of(ROOT("map")) == 1 && version_of(ROOT("cache")) == 1);
}

static void old_tables_are_read_and_changed(void)
{
	struct shmgc_cache_stats stats;
	shmgc_handle map, cache;

	open_filled_heap();
	join(spawn(read_all, "read-only"));
	read_all(NULL);
	map = MUST(shmgc_map_open(heap, "map", 0));
	cache = MUST(shmgc_cache_open(heap, "cache", 0, 0, 0));
	for (int i = 1; i <= OLD_KEYS; i++) {
		CHECK(!ALONE(heap, shmgc_map_incr(t, shmgc_handle_get(t, map), shmgc_key_int(-i), 1,
						  NULL)));
		CHECK(!ALONE(heap, shmgc_map_incr(t, shmgc_handle_get(t, cache), shmgc_key_int(-i),
						  1, NULL)));
	}
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	ALONE(heap, check_keys(t, ROOT("map"), OLD_KEYS, OLD_KEYS));
	ALONE(heap, check_keys(t, ROOT("cache"), OLD_KEYS, OLD_KEYS));
	CHECK(!ALONE(heap,
		     shmgc_cache_put(t, ROOT("cache"), shmgc_key_int(OLD_KEYS), SHMGC_NULL, 0)));
	CHECK(!ALONE(heap, shmgc_cache_get_stats(t, ROOT("cache"), &stats)));
	CHECK(stats.bytes == OLD_BOUND && stats.evictions == 1 && stats.hits == OLD_KEYS);
	join(spawn(become_old, "check"));
}

static int64_t counter(shmgc_thread *t, shmgc_value table)
{
	shmgc_value value = shmgc_map_get(t, table, KEY("n"));

	return value ? int_value(t, value) : 0;
}

/* The old library is stopped in a call, which it finishes only after much has happened. */
static void an_old_writer_loses_nothing(void)
{
	const int increments = 2 * OLD_KEYS;
	shmgc_handle map;
	pid_t old;

	open_filled_heap();
	map = MUST(shmgc_map_open(heap, "map", 0));
	old = spawn(become_old, "count");
	WAIT_UNTIL(ALONE(heap, counter(t, shmgc_handle_get(t, map))) > 100);
	for (uint64_t frozen = stats_of(heap).frozen_cycles;; usleep(300)) {
		CHECK(!kill(old, SIGSTOP) && waitpid(old, NULL, WUNTRACED) == old);
		CHECK(!shmgc_collect(heap));
		if (stats_of(heap).frozen_cycles > frozen)
			break;
		CHECK(!kill(old, SIGCONT));
	}
	for (int i = 0; i < 2 * increments; i++) {
		CHECK(!ALONE(heap, shmgc_map_incr(t, shmgc_handle_get(t, map), KEY("n"), 1, NULL)));
		if (i == increments / 2)
			CHECK(!shmgc_collect(heap));
		if (i != increments)
			continue;
		CHECK_ERRNO(!shmgc_type_find(heap, "shmgc.lanes", 1), ENOENT);
		CHECK(!kill(old, SIGCONT));
		join(old);
	}
	MUST(shmgc_type_find(heap, "shmgc.lanes", 1));
	SHMGC_SCOPE(t, heap);
	CHECK_EQ(counter(t, ROOT("map")), 2 * increments + int_value(t, ROOT("made")));
}

static int increment_small(shmgc_thread *t, shmgc_value tables, uint64_t number)
{
	return shmgc_map_incr(t, shmgc_list_get(t, tables, number % OLD_SMALL_TABLES), KEY("n"), 1,
			      NULL);
}

/* All go through the tables in the same order, so that they meet at those that are still old. */
static void keep_migrating(struct crew *crew, unsigned int worker)
{
	for (;; crew->rounds[worker]++)
		CHECK(!ALONE(heap, increment_small(t, shmgc_handle_get(t, crew->map),
						   crew->rounds[worker])));
}

static void inspect_small(struct crew *crew)
{
	SHMGC_SCOPE(t, heap);

	for (int i = 0; i < OLD_SMALL_TABLES; i++) {
		shmgc_value table = shmgc_list_get(t, shmgc_handle_get(t, crew->map), i);
		int64_t least = 0;
		shmgc_value snapshot;

		for (int worker = 0; worker < CREW_SIZE; worker++)
			least += (crew->rounds[worker] + OLD_SMALL_TABLES - 1 - i) /
				 OLD_SMALL_TABLES;
		snapshot = shmgc_map_snapshot(t, table);
		CHECK_OP(counter(t, snapshot), >=, least);
		check_keys(t, snapshot, i % 5, !!counter(t, snapshot));
	}
}

static void migration_survives_kills(void)
{
	struct crew crew = { .work = keep_migrating };

	open_filled_heap();
	crew.heap = heap;
	crew.map = ALONE(heap, hold_value(t, ROOT("small")));
	harass(&crew, 8, inspect_small);
}

/* A migrator that died after each of its steps: the seed is tagged, and then the type is new. */
static void a_half_migrated_table_is_finished(void)
{
	shmgc_thread *t;

	open_filled_heap();
	t = enter_with_room(heap, MIB);
	for (int i = 0; i < 8; i++) {
		shmgc_value table = shmgc_list_get(t, ROOT("small"), i);
		shmgc_value fresh = i % 2 ? shmgc_cache_new(t, 1, 0) : shmgc_map_new(t);

		((uint64_t *)table)[1] = (((uint64_t *)table)[1] & ~7UL) | 3;
		if (i >= 4)
			((uint64_t *)table)[-1] = ((uint64_t *)MUST(fresh))[-1];
	}
	shmgc_leave(t);
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	for (int i = 0; i < 8; i++) {
		ALONE(heap, check_keys(t, shmgc_list_get(t, ROOT("small"), i), i % 5, 0));
		CHECK(!ALONE(heap, increment_small(t, ROOT("small"), i)));
		ALONE(heap, check_keys(t, shmgc_list_get(t, ROOT("small"), i), i % 5, 1));
		CHECK_EQ(ALONE(heap, version_of(shmgc_list_get(t, ROOT("small"), i))), 2);
	}
	collect_verified(heap, 0);
}

static void the_old_library_refuses_a_weak_map(void)
{
	shmgc_root *root;
	shmgc_thread *t;

	open_filled_heap();
	MUST(shmgc_weak_map_open(heap, "weak", SHMGC_CREATE));
	root = MUST(shmgc_root_open(heap, "weak snapshot", SHMGC_CREATE));
	t = enter_with_room(heap, 64 * KIB);
	CHECK(!shmgc_map_put(t, ROOT("weak"), shmgc_key_int(1), ROOT("small")));
	CHECK(!shmgc_root_publish(t, root, shmgc_map_snapshot(t, ROOT("weak"))));
	shmgc_leave(t);
	join(spawn(become_old, "weak"));
}

static const struct test_case cases[] = {
	TEST(the_old_library_refuses_a_weak_map), TEST(old_tables_are_read_and_changed),
	TEST(an_old_writer_loses_nothing),	  TEST(migration_survives_kills),
	TEST(a_half_migrated_table_is_finished),
};

TEST_MAIN_REPEATED(cases, 100)
