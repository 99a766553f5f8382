// SPDX-License-Identifier: MIT
/* Caches: the bound, the order of eviction, expiry, and the accounts under kills. */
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

struct model {
	uint64_t written[MODEL_KEYS]; /* 0 if absent */
	uint64_t charges[MODEL_KEYS];
	uint64_t bytes;
	uint64_t evictions;
};

static void model_remove(struct model *model, size_t key)
{
	model->bytes -= model->written[key] ? model->charges[key] : 0;
	model->written[key] = 0;
}

static void model_put(struct model *model, size_t key, uint64_t charge, uint64_t time)
{
	model_remove(model, key);
	model->written[key] = time;
	model->charges[key] = charge;
	for (model->bytes += charge; model->bytes > MODEL_BOUND; model->evictions++) {
		size_t oldest = key;

		for (size_t i = 0; i < MODEL_KEYS; i++)
			if (model->written[i] && model->written[i] < model->written[oldest])
				oldest = i;
		model_remove(model, oldest);
	}
}

static void check_model(shmgc_heap *heap, shmgc_handle cache, const struct model *model, bool keys)
{
	SHMGC_SCOPE(t, heap);

	CHECK_EQ(cache_stats(t, CACHE(cache)).bytes, model->bytes);
	CHECK_EQ(cache_stats(t, CACHE(cache)).evictions, model->evictions);
	for (size_t i = 0; keys && i < MODEL_KEYS; i++)
		CHECK_EQ(!!shmgc_map_get(t, CACHE(cache), shmgc_key_int(i)), !!model->written[i]);
}

static void evicts_the_oldest_writes(void)
{
	shmgc_heap *heap = new_heap(4 * MIB);
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, MODEL_BOUND, 0));
	struct rng rng = rng_stream(0);
	struct model model = { 0 };

	for (uint64_t time = 1; time < repeats(4000, 1000000); time++) {
		size_t key = rng_below(&rng, MODEL_KEYS);
		struct shmgc_change change = {
			.op = rng_below(&rng, 8) ? SHMGC_OP_PUT : SHMGC_OP_DELETE,
			.key = shmgc_key_int(key),
			.value = SHMGC_NULL,
			.ttl_ns = rng_below(&rng, 4) * HOUR_NS,
			.charge = 1 + rng_below(&rng, time % 100 ? 600 : MODEL_BOUND / 2),
		};

		CHECK(!ALONE(heap, shmgc_map_apply(t, CACHE(cache), &change, 1)));
		if (change.op == SHMGC_OP_PUT)
			model_put(&model, key, BARE_CHARGE + change.charge, time);
		else
			model_remove(&model, key);
		check_model(heap, cache, &model, time % 100 == 0);
	}
	CHECK(model.evictions);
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
	CHECK_OP(live_bytes(crew.heap), <, CREW_BOUND + KIB);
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
	TEST(evicts_the_oldest_writes),
	TEST(charges),
	TEST(expiry_times),
	TEST(expired_entries_go_first),
	MODULE_TEST(bound_and_expiry_under_kills, "cycles around a stopped section"),
	DAEMON_TEST(bound_and_expiry_without_stops),
	TEST(structs_may_be_older_or_newer),
};

TEST_MAIN(cases)
