// SPDX-License-Identifier: MIT
/* Caches: the bound, the order of eviction, expiry, and the accounts under kills. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lib/values.h"

#define CACHE(handle) shmgc_handle_get(t, handle)
#define HOUR_NS (3600 * SECOND_NS)

static uint64_t wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static struct shmgc_cache_stats cache_stats(shmgc_thread *t, shmgc_value cache)
{
	struct shmgc_cache_stats stats;

	CHECK(!shmgc_cache_get_stats(t, cache, &stats));
	return stats;
}

static struct shmgc_cache_entry entry_of(shmgc_thread *t, shmgc_value cache, struct shmgc_key key)
{
	struct shmgc_cache_entry entry;

	CHECK(shmgc_cache_get(t, cache, key, &entry));
	return entry;
}

/* What an entry with an integer key and a value that needs no object is charged. */
#define BARE_CHARGE 88

#define MODEL_KEYS 300
#define MODEL_BOUND (100 * 500)

/* Each key's charge, or 0 if it is absent. */
struct model {
	uint64_t charges[MODEL_KEYS];
	uint64_t evictions;
};

/* The cache may have evicted any key but @put, as long as the last that it evicted had to go. */
static void check_model(shmgc_thread *t, shmgc_value cache, struct model *model, size_t put)
{
	shmgc_value snapshot = MUST(shmgc_map_snapshot(t, cache));
	uint64_t bytes = 0, largest = 0;

	for (size_t i = 0; i < MODEL_KEYS; i++) {
		struct shmgc_cache_entry entry = { 0 };

		if (!shmgc_cache_get(t, snapshot, shmgc_key_int(i), &entry) && model->charges[i]) {
			CHECK_OP(i, !=, put);
			largest = model->charges[i] > largest ? model->charges[i] : largest;
			model->charges[i] = 0;
			model->evictions++;
		}
		CHECK_EQ(entry.charge, model->charges[i]);
		bytes += entry.charge;
	}
	CHECK_OP(bytes, <=, MODEL_BOUND);
	CHECK(!largest || bytes + largest > MODEL_BOUND);
	CHECK_EQ(cache_stats(t, cache).bytes, bytes);
	CHECK_EQ(cache_stats(t, cache).evictions, model->evictions);
}

static void evicts_what_the_bound_requires(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, MODEL_BOUND, 0));
	struct rng rng = rng_stream(0);
	struct model model = { 0 };

	for (uint64_t time = 1; time < repeats(1500, 1000000); time++) {
		size_t key = rng_below(&rng, MODEL_KEYS);
		struct shmgc_change change = {
			.op = rng_below(&rng, 8) ? SHMGC_OP_PUT : SHMGC_OP_DELETE,
			.key = shmgc_key_int(key),
			.value = SHMGC_NULL,
			.ttl_ns = rng_below(&rng, 4) * HOUR_NS,
			.charge = 1 + rng_below(&rng, time % 50 ? 600 : MODEL_BOUND - BARE_CHARGE),
		};

		CHECK(!ALONE(heap, shmgc_map_apply(t, CACHE(cache), &change, 1)));
		model.charges[key] = change.op == SHMGC_OP_PUT ? BARE_CHARGE + change.charge : 0;
		SHMGC_SCOPE(t, heap);
		check_model(t, CACHE(cache), &model, key);
		for (int i = 0; i < 3; i++)
			shmgc_map_get(t, CACHE(cache), shmgc_key_int(rng_below(&rng, MODEL_KEYS)));
	}
	CHECK(model.evictions);
}

static void put_bare(shmgc_heap *heap, shmgc_handle cache, int64_t from, int64_t end)
{
	for (int64_t key = from; key < end; key++)
		CHECK(!ALONE(heap, shmgc_map_put(t, CACHE(cache), shmgc_key_int(key), SHMGC_NULL)));
}

static int64_t count_present(shmgc_heap *heap, shmgc_handle cache, int64_t from, int64_t end)
{
	int64_t present = 0;

	SHMGC_SCOPE(t, heap);
	for (int64_t key = from; key < end; key++)
		present += !!shmgc_map_get(t, CACHE(cache), shmgc_key_int(key));
	return present;
}

/* More hot keys lie side by side than one put requeues, and each scan would fill half the cache. */
static void keys_that_are_read_outlast_scans(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle cache =
		MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, 1000 * BARE_CHARGE, 0));

	put_bare(heap, cache, 0, 300);
	for (int64_t scan = 1000; scan < 6000; scan += 500) {
		CHECK_EQ(count_present(heap, cache, 0, 300), 300);
		put_bare(heap, cache, scan, scan + 500);
	}
	CHECK_EQ(count_present(heap, cache, 1000, 1100), 0);
	CHECK_EQ(ALONE(heap, cache_stats(t, CACHE(cache)).hits), 3000);
	CHECK_EQ(ALONE(heap, cache_stats(t, CACHE(cache)).misses), 100);
	/* Once they are no longer read, they go too. */
	put_bare(heap, cache, 10000, 25000);
	CHECK_EQ(count_present(heap, cache, 0, 300), 0);
}

static void keeps_putting(uint64_t heap_size, uint64_t bound, size_t size)
{
	shmgc_heap *heap = new_heap(heap_size);
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, bound, 0));
	char *value = MUST(calloc(1, size));
	size_t count = 2 * heap_size / (size + BARE_CHARGE);

	for (size_t i = 0; i < count; i++) {
		CHECK(!shmgc_map_write(heap, cache, shmgc_key_int(i), value, size));
		CHECK_EQ(shmgc_map_read(heap, cache, shmgc_key_int(i), NULL, 0), size);
	}
	CHECK(ALONE(heap, cache_stats(t, CACHE(cache)).evictions));
	CHECK_OP(ALONE(heap, cache_stats(t, CACHE(cache)).bytes), >, heap_size / 5);
	free(value);
	shmgc_close(heap);
}

static void makes_room_when_the_heap_fills_first(void)
{
	keeps_putting(2 * MIB, GIB, 100);
	keeps_putting(4 * MIB, GIB, 3000);
	keeps_putting(8 * MIB, 5 * MIB, 33 * KIB);
	keeps_putting(8 * MIB, GIB, 3 * MIB);
}

static void evicts_nothing_for_what_cannot_fit(void)
{
	static char value[6 * MIB];
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, GIB, 0));

	MUST(ALONE(heap, hold_value(t, shmgc_bytes(t, value, 4 * MIB))));
	put_bare(heap, cache, 0, 100);
	CHECK_ERRNO(shmgc_map_write(heap, cache, KEY("big"), value, sizeof(value)), ENOMEM);
	CHECK_MESSAGE("the heap is full");
	/* This is within the limit, but not once the heap's reserve is taken from that. */
	CHECK_ERRNO(shmgc_map_write(heap, cache, KEY("big"), value, 4 * MIB - 32 * KIB), ENOMEM);
	CHECK_EQ(count_present(heap, cache, 0, 100), 100);
}

static void evicts_nothing_for_a_batch_that_cannot_fit(void)
{
	static struct shmgc_change changes[60000];
	shmgc_heap *heap = new_heap(4 * MIB);
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, GIB, 0));
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		changes[i] = (struct shmgc_change){ .key = shmgc_key_int(i), .value = SHMGC_TRUE };
	put_bare(heap, cache, -100, 0);
	do {
		SHMGC_SCOPE(t, heap);

		err = shmgc_map_apply(t, CACHE(cache), changes, ARRAY_SIZE(changes)) ? errno : 0;
	} while (err == EAGAIN);
	CHECK_EQ(err, ENOMEM);
	CHECK_EQ(count_present(heap, cache, -100, 100), 100);
}

#define FULL_KEYS 2900

static const char piece[1000];

/* It takes three quarters of a heap of 4 MiB. */
static shmgc_handle fill_cache(shmgc_heap *heap)
{
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, GIB, 0));

	for (int key = 0; key < FULL_KEYS; key++)
		CHECK(!shmgc_map_write(heap, cache, shmgc_key_int(key), piece, sizeof(piece)));
	CHECK_EQ(count_present(heap, cache, 0, FULL_KEYS), FULL_KEYS);
	return cache;
}

/* With @gives_up it abandons the value at the first failure, so its size stays unknown. */
static shmgc_handle build_pieces(shmgc_heap *heap, int count, bool gives_up)
{
	shmgc_builder *b = MUST(shmgc_builder_new(heap));
	int err = shmgc_build_list(b);
	shmgc_handle value = 0;

	for (int i = 0; i < count && !(err && gives_up); i++)
		err = shmgc_build_bytes(b, piece, sizeof(piece));
	if (!(err && gives_up)) {
		shmgc_build_end(b);
		value = shmgc_builder_finish(b);
	}
	shmgc_builder_free(b);
	return value;
}

static shmgc_handle parse_pieces(shmgc_heap *heap, int count)
{
	char *text = MUST(malloc(count * 1000 + 2)), *end = text;
	shmgc_handle value;

	for (int i = 0; i < count; i++)
		end += sprintf(end, "%c\"%997d\"", i ? ',' : '[', i);
	*end++ = ']';
	value = shmgc_json_parse(heap, text, end - text, NULL);
	free(text);
	return value;
}

static bool has_made_room(shmgc_heap *heap, shmgc_handle cache)
{
	CHECK_EQ(errno, ENOMEM);
	return ALONE(heap, shmgc_map_make_room(t, CACHE(cache))) == 1;
}

static void makes_room_only_for_a_built_value_that_can_fit(void)
{
	for (int way = 0; way < 3; way++) {
		shmgc_heap *heap = new_heap(4 * MIB);
		shmgc_handle cache = fill_cache(heap), value;

		while (!(way == 2 ? parse_pieces(heap, 5000) : build_pieces(heap, 5000, way)) &&
		       has_made_room(heap, cache))
			;
		CHECK_EQ(count_present(heap, cache, 0, FULL_KEYS), FULL_KEYS);
		if (way == 1)
			continue;
		while (!(value = way ? parse_pieces(heap, 1100) : build_pieces(heap, 1200, false)))
			CHECK(has_made_room(heap, cache));
		CHECK_OP(count_present(heap, cache, 0, FULL_KEYS), <, FULL_KEYS);
		CHECK_OP(count_present(heap, cache, 0, FULL_KEYS), >, FULL_KEYS / 3);
	}
}

static void takes_its_openers_settings(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, MIB, HOUR_NS));
	struct shmgc_cache_stats stats;

	put_bare(heap, cache, 0, 2000);
	MUST(shmgc_cache_open(heap, "cache", 0, 0, 0));
	CHECK_EQ(ALONE(heap, cache_stats(t, CACHE(cache)).ttl_ns), HOUR_NS);
	put_bare(heap, cache, 0, 2000);
	MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, 500 * BARE_CHARGE, 2 * HOUR_NS));
	CHECK(!ALONE(heap, shmgc_cache_get_stats(t, CACHE(cache), &stats)));
	CHECK(stats.max_bytes == 500 * BARE_CHARGE && stats.ttl_ns == 2 * HOUR_NS);
	CHECK(stats.entries == 500 && stats.evictions == 1500);
	MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, MIB, 0));
	put_bare(heap, cache, 0, 2000);
	CHECK_EQ(count_present(heap, cache, 0, 2000), 2000);
	CHECK_EQ(ALONE(heap, entry_of(t, CACHE(cache), shmgc_key_int(0)).expires_ns),
		 SHMGC_FOREVER);
}

/* The hours that a key has left, to the nearest. */
static uint64_t hours_left(shmgc_thread *t, shmgc_value cache, struct shmgc_key key)
{
	return (entry_of(t, cache, key).expires_ns - wall_ns() + HOUR_NS / 2) / HOUR_NS;
}

static void each_write_keeps_or_sets_the_time_to_live(void)
{
	static const enum shmgc_op ops[] = { SHMGC_OP_PUT, SHMGC_OP_INCR, SHMGC_OP_INCR_DOUBLE };
	static const uint32_t flags[] = { 0, SHMGC_KEEP_TTL, SHMGC_RENEW_TTL };
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	shmgc_value cache = MUST(shmgc_cache_new(t, MIB, HOUR_NS)), one = shmgc_int(t, 1);

	for (int i = 0; i < 9; i++) {
		struct shmgc_change change = { .op = ops[i / 3],
					       .key = shmgc_key_int(i),
					       .value = one,
					       .ttl_ns = 2 * HOUR_NS,
					       .flags = flags[i % 3] };
		bool keeps = change.flags ? change.flags == SHMGC_KEEP_TTL : i / 3;

		CHECK(!shmgc_map_apply(t, cache, &change, 1));
		CHECK_EQ(hours_left(t, cache, change.key), 2);
		change.ttl_ns = 3 * HOUR_NS;
		CHECK(!shmgc_map_apply(t, cache, &change, 1));
		CHECK_EQ(hours_left(t, cache, change.key), keeps ? 2 : 3);
	}
	CHECK(!shmgc_cache_put(t, cache, KEY("a"), one, 5 * HOUR_NS));
	CHECK_EQ(shmgc_map_cas(t, cache, KEY("a"), one, SHMGC_TRUE), 1);
	CHECK_EQ(hours_left(t, cache, KEY("a")), 5);
	CHECK(!shmgc_cache_touch(t, cache, KEY("a"), 7 * HOUR_NS));
	CHECK_EQ(hours_left(t, cache, KEY("a")), 7);
	CHECK(!shmgc_cache_touch(t, cache, KEY("a"), 0));
	CHECK_EQ(hours_left(t, cache, KEY("a")), 1);
	CHECK_EQ(shmgc_map_get(t, cache, KEY("a")), SHMGC_TRUE);
	CHECK_ERRNO(shmgc_cache_touch(t, cache, KEY("absent"), 0), ENOENT);
}

static void charges(void)
{
	static const char data[5000];
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle value = parse(heap,
				   "[{\"a long key\":1e300},{\"a long key\":\"a long string\"}]");
	uint64_t size = live_bytes(heap);
	shmgc_thread *t = enter_with_room(heap, 64 * KIB);
	shmgc_value cache = MUST(shmgc_cache_new(t, sizeof(data), 0)), pair[2] = { SHMGC_NULL };

	CHECK(!shmgc_map_put(t, cache, shmgc_key_int(0), shmgc_handle_get(t, value)));
	CHECK_EQ(entry_of(t, cache, shmgc_key_int(0)).charge, BARE_CHARGE + size);
	CHECK_ERRNO(shmgc_map_put(t, cache, KEY("big"), shmgc_bytes(t, data, sizeof(data))), E2BIG);
	/* Measuring gives up at the bound, and does not visit 2^100 lists. */
	for (int i = 0; i < 100; i++) {
		pair[1] = pair[0];
		pair[0] = MUST(shmgc_list(t, pair, 2));
	}
	CHECK_ERRNO(shmgc_map_put(t, cache, KEY("vast"), pair[0]), E2BIG);
	CHECK_EQ(cache_stats(t, cache).entries, 1);
	CHECK(!shmgc_map_clear(t, cache));
	CHECK_EQ(cache_stats(t, cache).bytes, 0);
	CHECK_ERRNO(!shmgc_cache_new(t, 0, 0), EINVAL);
	CHECK_ERRNO(shmgc_cache_put(t, shmgc_map_new(t), KEY("a"), SHMGC_NULL, 1), EINVAL);
}

static void expiry_times(void)
{
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	shmgc_value cache = MUST(shmgc_cache_new(t, MIB, HOUR_NS));
	uint64_t start = wall_ns(), expires;
	int64_t sum;

	CHECK(!shmgc_map_incr(t, cache, KEY("count"), 1, NULL));
	expires = entry_of(t, cache, KEY("count")).expires_ns;
	CHECK(expires >= start + HOUR_NS && expires <= wall_ns() + HOUR_NS);
	CHECK(!shmgc_map_incr(t, cache, KEY("count"), 1, NULL));
	CHECK_EQ(entry_of(t, cache, KEY("count")).expires_ns, expires);
	CHECK(!shmgc_cache_put(t, cache, KEY("kept"), SHMGC_NULL, SHMGC_FOREVER));
	CHECK_EQ(entry_of(t, cache, KEY("kept")).expires_ns, SHMGC_FOREVER);

	CHECK(!shmgc_cache_put(t, cache, KEY("count"), shmgc_int(t, 9), 1));
	sleep_ms(1);
	CHECK_ERRNO(!shmgc_map_get(t, cache, KEY("count")), ENOENT);
	CHECK(!shmgc_map_incr(t, cache, KEY("count"), 1, &sum) && sum == 1);
	CHECK_EQ(cache_stats(t, cache).expirations, 1);
}

/* One batch has one time, so none of its entries can expire before the last is in. */
static void put_brief_entries(shmgc_thread *t, shmgc_value cache, size_t count)
{
	struct shmgc_change changes[100] = { 0 };

	for (size_t i = 0; i < count; i++) {
		changes[i].key = shmgc_key_int(i);
		changes[i].value = SHMGC_NULL;
		changes[i].ttl_ns = 1 + mix64(i) % 1000;
	}
	CHECK(!shmgc_map_apply(t, cache, changes, count));
	sleep_ms(1);
}

static void expired_entries_go_first(void)
{
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 512 * KIB);
	shmgc_value cache = MUST(shmgc_cache_new(t, 101 * BARE_CHARGE, 0)), snapshot, value;
	struct shmgc_change large = { .key = shmgc_key_int(-2),
				      .value = SHMGC_NULL,
				      .charge = 9 * BARE_CHARGE };
	uint64_t cursor = 0;

	CHECK(!shmgc_map_put(t, cache, shmgc_key_int(-1), SHMGC_TRUE));
	put_brief_entries(t, cache, 100);
	snapshot = shmgc_map_snapshot(t, cache);
	CHECK_EQ(cache_stats(t, cache).entries, 101);
	CHECK_EQ(shmgc_map_count(t, cache), 1);
	CHECK(shmgc_map_next(t, snapshot, &cursor, NULL, &value) == 1 && value == SHMGC_TRUE);
	CHECK_EQ(shmgc_map_next(t, snapshot, &cursor, NULL, &value), 0);

	CHECK(!shmgc_map_apply(t, cache, &large, 1));
	CHECK_EQ(cache_stats(t, cache).expirations, 10);
	CHECK_EQ(shmgc_cache_purge(t, cache, SIZE_MAX), SHMGC_PURGE_MAX);
	CHECK_EQ(shmgc_cache_purge(t, cache, SIZE_MAX), 90 - SHMGC_PURGE_MAX);
	CHECK_EQ(cache_stats(t, cache).evictions, 0);
	CHECK_EQ(cache_stats(t, cache).bytes, 11 * BARE_CHARGE);
	CHECK_EQ(shmgc_map_get(t, cache, shmgc_key_int(-1)), SHMGC_TRUE);
}

#define CREW_BOUND (64 * KIB)
#define CREW_KEYS 400

/* The start of a value, which says when its entry should expire. */
struct stamp {
	uint64_t before_put;
	uint64_t ttl;
	char padding[1000];
};

static int put_stamp(shmgc_thread *t, shmgc_value cache, struct rng *rng)
{
	struct stamp stamp = { wall_ns(),
			       rng_below(rng, 2) ? HOUR_NS : 1 + rng_below(rng, SECOND_NS / 200),
			       "" };
	size_t size = offsetof(struct stamp, padding) + rng_below(rng, sizeof(stamp.padding));

	return shmgc_cache_put(t, cache, shmgc_key_int(rng_below(rng, CREW_KEYS)),
			       shmgc_bytes(t, &stamp, size), stamp.ttl);
}

static void keep_putting(struct crew *crew, unsigned int worker)
{
	struct rng rng = rng_stream(crew->births);

	for (;; crew->rounds[worker]++)
		CHECK(!ALONE(crew->heap, put_stamp(t, CACHE(crew->map), &rng)));
}

static uint64_t check_entries(shmgc_thread *t, shmgc_value cache)
{
	uint64_t bytes = 0;

	for (int64_t key = 0; key < CREW_KEYS; key++) {
		uint64_t before_get = wall_ns();
		struct shmgc_cache_entry entry;
		const struct stamp *stamp;
		size_t size;

		stamp = shmgc_as_bytes(t, shmgc_cache_get(t, cache, shmgc_key_int(key), &entry),
				       &size);
		if (!stamp)
			continue;
		CHECK_OP(entry.expires_ns, >, before_get);
		CHECK_OP(entry.expires_ns, >=, stamp->before_put + stamp->ttl);
		CHECK_OP(entry.expires_ns, <=, wall_ns() + stamp->ttl);
		CHECK_EQ(entry.charge, BARE_CHARGE + 8 + (size + 7) / 8 * 8);
		bytes += entry.charge;
	}
	return bytes;
}

/* In a private copy, once all that is brief has expired, the accounts must match the entries. */
static void inspect_accounts(struct crew *crew)
{
	shmgc_handle copy = ALONE(crew->heap, hold_value(t, shmgc_map_copy(t, CACHE(crew->map))));
	long purged;

	CHECK_OP(ALONE(crew->heap, check_entries(t, CACHE(copy))), <=, CREW_BOUND);
	CHECK_OP(ALONE(crew->heap, cache_stats(t, CACHE(copy)).bytes), <=, CREW_BOUND);
	sleep_ms(6);
	do {
		purged = ALONE(crew->heap, shmgc_cache_purge(t, CACHE(copy), SIZE_MAX));
		CHECK(purged >= 0);
	} while (purged);
	CHECK_EQ(ALONE(crew->heap,
		       check_entries(t, CACHE(copy)) - cache_stats(t, CACHE(copy)).bytes),
		 0);
	shmgc_drop(crew->heap, copy);
}

static void harass_putters(bool never_stopped)
{
	struct crew crew = { .work = keep_putting,
			     .heap = new_heap(8 * MIB),
			     .never_stopped = never_stopped };

	crew.map = MUST(shmgc_cache_open(crew.heap, "cache", SHMGC_CREATE, CREW_BOUND, 0));
	harass(&crew, repeats(20, 3000), inspect_accounts);
	CHECK(ALONE(crew.heap, cache_stats(t, CACHE(crew.map)).evictions));
	CHECK(ALONE(crew.heap, cache_stats(t, CACHE(crew.map)).expirations));
	CHECK_OP(live_bytes(crew.heap), <, CREW_BOUND + 16 * KIB);
}

static void bound_and_expiry_under_kills(void)
{
	harass_putters(false);
}

static void bound_and_expiry_without_stops(void)
{
	harass_putters(true);
}

static void structs_may_be_older_or_newer(void)
{
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	shmgc_value cache = MUST(shmgc_cache_new(t, MIB, 0));
	uint64_t words[sizeof(struct shmgc_cache_stats) / 8 + 1];

	CHECK(!shmgc_map_put(t, cache, KEY("a"), SHMGC_TRUE));
	memset(words, 1, sizeof(words));
	CHECK(shmgc_cache_get_sized(t, cache, KEY("a"), (void *)words, 8));
	CHECK(words[0] == SHMGC_FOREVER && words[1] == words[2]);
	CHECK(!shmgc_cache_get_stats_sized(t, cache, (void *)words, 8));
	CHECK(words[0] == MIB && words[1] == words[2]);
	CHECK(!shmgc_cache_get_stats_sized(t, cache, (void *)words, sizeof(words)));
	CHECK(words[2] == 1 && !words[ARRAY_SIZE(words) - 1]);
}

static const struct test_case cases[] = {
	TEST(evicts_what_the_bound_requires),
	TEST(keys_that_are_read_outlast_scans),
	TEST(makes_room_when_the_heap_fills_first),
	TEST(evicts_nothing_for_what_cannot_fit),
	TEST(evicts_nothing_for_a_batch_that_cannot_fit),
	TEST(makes_room_only_for_a_built_value_that_can_fit),
	TEST(takes_its_openers_settings),
	TEST(each_write_keeps_or_sets_the_time_to_live),
	TEST(charges),
	TEST(expiry_times),
	TEST(expired_entries_go_first),
	MODULE_TEST(bound_and_expiry_under_kills, "cycles around a stopped section"),
	DAEMON_TEST(bound_and_expiry_without_stops),
	TEST(structs_may_be_older_or_newer),
};

TEST_MAIN(cases)
