// SPDX-License-Identifier: MIT
/* Maps: each call, a model, equal hashes, a full heap, and processes that die or stop. */
#include <endian.h>
#include <math.h>

#include "lib/values.h"

#define MAP(handle) shmgc_handle_get(t, handle)

static void conditions_and_counters(void)
{
	static char long_key[SHMGC_KEY_MAX + 1];
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 512 * KIB);
	shmgc_value map = MUST(shmgc_map_new(t)), one = shmgc_int(t, 1);
	int64_t sum;

	CHECK_ERRNO(!shmgc_map_get(t, map, KEY("")), ENOENT);
	CHECK_ERRNO(shmgc_map_delete(t, map, KEY("")), ENOENT);
	CHECK(!shmgc_map_add(t, map, KEY(""), shmgc_string(t, "a long string")));
	CHECK(!shmgc_map_add(t, map, shmgc_key_bytes(NULL, 0), one));
	CHECK_ERRNO(shmgc_map_add(t, map, KEY(""), one), EEXIST);
	CHECK_EQ(shmgc_map_cas(t, map, KEY(""), one, one), 0);
	CHECK_EQ(shmgc_map_cas(t, map, KEY("absent"), one, one), 0);
	CHECK_ERRNO(shmgc_map_incr(t, map, KEY(""), 1, NULL), EINVAL);
	CHECK_EQ(shmgc_map_cas(t, map, KEY(""), shmgc_string(t, "a long string"), one), 1);
	CHECK(!shmgc_map_incr(t, map, KEY(""), INT64_MAX - 1, &sum) && sum == INT64_MAX);
	CHECK_ERRNO(shmgc_map_incr(t, map, KEY(""), 1, &sum), EOVERFLOW);
	CHECK(!shmgc_map_incr(t, map, shmgc_key_int(0), -5, &sum) && sum == -5);
	CHECK(!shmgc_map_put(t, map, shmgc_key_bytes(long_key, SHMGC_KEY_MAX), one));
	CHECK_ERRNO(shmgc_map_put(t, map, shmgc_key_bytes(long_key, sizeof(long_key)), one), E2BIG);
	CHECK_ERRNO(shmgc_map_put(t, map, KEY("\xff"), one), EILSEQ);
	CHECK_ERRNO(shmgc_map_put(t, shmgc_map_snapshot(t, map), KEY(""), one), EINVAL);
	CHECK_ERRNO(!shmgc_map_get(t, one, KEY("")), EINVAL);
	CHECK_EQ(shmgc_map_count(t, map), 4);
}

static void counters_of_doubles(void)
{
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	shmgc_value map = MUST(shmgc_map_new(t));
	double sum;

	CHECK(!shmgc_map_incr_double(t, map, KEY("a"), 0.25, &sum) && sum == 0.25);
	CHECK(!shmgc_map_incr(t, map, KEY("b"), 2, NULL));
	CHECK(!shmgc_map_incr_double(t, map, KEY("b"), 0.5, &sum) && sum == 2.5);
	CHECK_ERRNO(shmgc_map_incr(t, map, KEY("b"), 1, NULL), EINVAL);
	CHECK(!shmgc_map_incr_double(t, map, KEY("a"), 1e308, NULL));
	CHECK_ERRNO(shmgc_map_incr_double(t, map, KEY("a"), 1e308, NULL), EOVERFLOW);
	CHECK_ERRNO(shmgc_map_incr_double(t, map, KEY("b"), NAN, NULL), EOVERFLOW);
	CHECK(!shmgc_as_double(t, shmgc_map_get(t, map, KEY("b")), &sum) && sum == 2.5);
}

static void pointers_into_a_programs_objects(void)
{
	struct text {
		int32_t sizes[2];
		shmgc_value map;
		uint16_t letters[];
	};
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_type type = shmgc_define(heap,
				       SHMGC_ARRAY_TYPE(struct text, letters,
							SHMGC_ARRAY(SHMGC_KIND_I32, sizes),
							SHMGC_REF(map), SHMGC_U16(letters[0])));
	shmgc_thread *t = enter_with_room(heap, 64 * KIB);
	struct text *text = MUST(shmgc_new_array(t, type, 3));
	struct shmgc_key path[] = { KEY("map"), KEY("text"), KEY("sizes"), shmgc_key_int(1) };
	struct shmgc_array_info info;

	text->sizes[1] = -7;
	text->letters[2] = 60000;
	shmgc_store(t, &text->map, MUST(shmgc_map_new(t)));
	CHECK(!shmgc_map_put(t, text->map, KEY("text"), (shmgc_value)text));
	CHECK_EQ(int_value(t, shmgc_path_get(t, (shmgc_value)text, path, ARRAY_SIZE(path))), -7);
	CHECK_EQ(int_value(t, shmgc_pointer_get(t, text->map, "/text/letters/2")), 60000);
	CHECK(!shmgc_as_array(t, shmgc_pointer_get(t, text->map, "/text/letters"), &info));
	CHECK(info.dtype == SHMGC_DTYPE_UINT16 && !memcmp(info.data, text->letters, 6));
	CHECK_ERRNO(!shmgc_pointer_get(t, text->map, "/text/letters/3"), ENOENT);
}

static void batches_and_versions(void)
{
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	shmgc_value map = MUST(shmgc_map_new(t)), empty = shmgc_map_snapshot(t, map), before, copy;
	struct shmgc_change changes[] = {
		{ .op = SHMGC_OP_INCR, .key = KEY("a"), .delta = 2 },
		{ .op = SHMGC_OP_EXPECT, .key = KEY("a"), .value = shmgc_int(t, 2) },
		{ .op = SHMGC_OP_DELETE, .key = KEY("absent") },
		{ .op = SHMGC_OP_ABSENT, .key = KEY("b") },
		{ .op = SHMGC_OP_PUT, .key = KEY("b"), .value = SHMGC_TRUE },
	};

	CHECK(!shmgc_map_apply(t, map, changes, ARRAY_SIZE(changes)));
	before = shmgc_map_snapshot(t, map);
	CHECK_ERRNO(shmgc_map_apply(t, map, changes, ARRAY_SIZE(changes)), ESTALE);
	CHECK(!changes[0].error && changes[1].error == ESTALE);
	CHECK_ERRNO(shmgc_map_apply(t, map, changes + 2, 3), EEXIST);
	CHECK_EQ(shmgc_map_snapshot(t, map), before);
	CHECK_EQ(int_value(t, shmgc_map_get(t, map, KEY("a"))), 2);

	copy = MUST(shmgc_map_copy(t, map));
	CHECK(!shmgc_map_delete(t, copy, KEY("a")) && !shmgc_map_clear(t, map));
	CHECK_EQ(shmgc_map_count(t, map), 0);
	CHECK_EQ(shmgc_map_get(t, copy, KEY("b")), SHMGC_TRUE);
	CHECK_EQ(shmgc_map_count(t, before), 2);
	CHECK_EQ(shmgc_map_next(t, empty, &(uint64_t){ 0 }, NULL, NULL), 0);
	CHECK_ERRNO(shmgc_map_next(t, copy, &(uint64_t){ 0 }, NULL, NULL) == -1, EINVAL);
}

static void opening_and_copying_bytes(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	char buffer[4] = "...";
	shmgc_handle map;

	CHECK_ERRNO(!shmgc_map_open(heap, "map", 0), ENOENT);
	map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	CHECK(!shmgc_map_write(heap, map, KEY("a"), "hello", 5));
	map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	CHECK_EQ(shmgc_map_read(heap, map, KEY("a"), buffer, 2), 5);
	CHECK(!strcmp(buffer, "he."));
	CHECK_ERRNO(shmgc_map_read(heap, map, KEY("b"), buffer, 2) < 0, ENOENT);
	CHECK_ERRNO(!shmgc_cache_open(heap, "map", SHMGC_CREATE, MIB, 0), EINVAL);
	CHECK_ERRNO(shmgc_map_write(heap, 0, KEY("a"), "", 0), EINVAL);
}

#define MODEL_KEYS 1500
#define BATCH_MAX 20

/*
 * When the map's seed is 0, XXH3 multiplies the second word of such a key by 0,
 * so all the keys have one hash. With any other seed they are ordinary keys.
 */
static struct shmgc_key model_key(size_t n)
{
	static uint64_t keys[MODEL_KEYS][4];

	keys[n][0] = htole64(0xbe4ba423396cfeb8 + SHMGC_VALUE_BYTES);
	keys[n][1] = n;
	return shmgc_key_bytes(keys[n], sizeof(keys[n]));
}

/* @values has a number for each key, or 0 if that is absent. */
struct model {
	int64_t values[MODEL_KEYS];
	size_t count;
};

/* Each entry comes from a section of its own. */
static void check_snapshot(shmgc_heap *heap, shmgc_handle snapshot, const struct model *model)
{
	bool seen[MODEL_KEYS] = { 0 };
	uint64_t cursor = 0;
	size_t present = 0;

	for (size_t i = 0; i < model->count; i++) {
		SHMGC_SCOPE(t, heap);
		shmgc_value value = shmgc_map_get(t, MAP(snapshot), model_key(i));

		CHECK_EQ(value ? int_value(t, value) : 0, model->values[i]);
		present += !!value;
	}
	CHECK_EQ(ALONE(heap, shmgc_map_count(t, MAP(snapshot))), present);
	for (; present; present--) {
		struct shmgc_key key;
		shmgc_value value;
		size_t i;

		SHMGC_SCOPE(t, heap);
		CHECK_EQ(shmgc_map_next(t, MAP(snapshot), &cursor, &key, &value), 1);
		i = int_value(t, value) % MODEL_KEYS;
		CHECK(!memcmp(key.data, model_key(i).data, model_key(i).size) && !seen[i]);
		seen[i] = true;
	}
	CHECK(!ALONE(heap, shmgc_map_next(t, MAP(snapshot), &cursor, NULL, NULL)));
}

static void change_at_random(shmgc_heap *heap, shmgc_handle map, struct model *model,
			     struct rng *rng, unsigned int puts_in_four)
{
	struct shmgc_change changes[BATCH_MAX] = { 0 };
	size_t count = 1 + rng_below(rng, BATCH_MAX);
	int64_t values[BATCH_MAX];
	size_t places[BATCH_MAX];

	SHMGC_SCOPE(t, heap);
	for (size_t i = 0; i < count; i++) {
		bool put = rng_below(rng, 4) < puts_in_four;

		places[i] = rng_below(rng, model->count);
		values[i] = put ? (1 + rng_below(rng, 1000)) * MODEL_KEYS + places[i] : 0;
		changes[i].op = put ? SHMGC_OP_PUT : SHMGC_OP_DELETE;
		changes[i].key = model_key(places[i]);
		changes[i].value = shmgc_int(t, values[i]);
	}
	if (shmgc_map_apply(t, MAP(map), changes, count)) {
		CHECK_EQ(errno, EAGAIN);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		CHECK_EQ(changes[i].previous ? int_value(t, changes[i].previous) : 0,
			 model->values[places[i]]);
		model->values[places[i]] = values[i];
	}
}

/* The map fills and drains in turn, and each snapshot is checked after the changes that follow. */
static void follow_model(shmgc_heap *heap, shmgc_handle map, struct model *model)
{
	struct rng rng = rng_stream(1);

	for (unsigned int round = 0; round < repeats(10, 1000); round++) {
		shmgc_handle snapshot = ALONE(heap, hold_value(t, shmgc_map_snapshot(t, MAP(map))));
		struct model old = *model;

		for (size_t i = 0; i < 10 + model->count / 10; i++)
			change_at_random(heap, map, model, &rng, 4 - round % 5);
		collect_verified(heap, round % 2 ? SHMGC_COLLECT_YOUNG : SHMGC_COLLECT_SHUFFLE);
		check_snapshot(heap, snapshot, &old);
		shmgc_drop(heap, snapshot);
	}
	for (size_t i = 0; i < model->count; i++)
		CHECK_EQ(ALONE(heap, shmgc_map_delete(t, MAP(map), model_key(i))),
			 model->values[i] ? 0 : -1);
	/* The deletions may have left lanes, which a batch closes. */
	CHECK(!ALONE(heap, shmgc_map_apply(t, MAP(map), NULL, 0)));
	CHECK_OP(live_bytes(heap), <, 128);
}

static void agrees_with_a_model(void)
{
	static struct model model = { .count = MODEL_KEYS };
	shmgc_heap *heap = new_heap(4 * MIB);

	follow_model(heap, MUST(shmgc_map_open(heap, "map", SHMGC_CREATE)), &model);
}

/* A map that has been emptied, but not cleared, has a version with the seed of all that follow. */
static void zero_seed(shmgc_thread *t, shmgc_value map)
{
	const struct shmgc_field *seed;
	shmgc_value version;

	CHECK(!shmgc_map_put(t, map, KEY(""), SHMGC_NULL) && !shmgc_map_delete(t, map, KEY("")));
	version = shmgc_map_snapshot(t, map);
	seed = MUST(
		shmgc_type_field(shmgc_type_by_id(shmgc_thread_heap(t), shmgc_type_id_of(version)),
				 "seed"));
	memset((char *)version + seed->offset, 0, seed->size);
}

/* This also pins down the hash, which is part of the format. */
static void keys_with_equal_hashes(void)
{
	static struct model model = { .count = 100 };
	shmgc_heap *heap = new_heap(4 * MIB);
	shmgc_handle map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	shmgc_thread *t = enter_with_room(heap, 512 * KIB);
	uint64_t cursor = 0;

	zero_seed(t, MAP(map));
	for (size_t i = 0; i < model.count; i++)
		CHECK(!shmgc_map_put(t, MAP(map), model_key(i), SHMGC_NULL));
	while (shmgc_map_next(t, shmgc_map_snapshot(t, MAP(map)), &cursor, NULL, NULL) > 0)
		if ((uint32_t)cursor == model.count)
			break;
	/* The low half of a cursor is a place in one bucket. */
	CHECK_EQ((uint32_t)cursor, model.count);
	CHECK(!shmgc_map_clear(t, MAP(map)));
	zero_seed(t, MAP(map));
	shmgc_leave(t);
	follow_model(heap, map, &model);
}

/* Unlike puts, this leaves no garbage in which a deletion could find room. */
static int lengthen_chain(shmgc_thread *t, shmgc_handle chain)
{
	shmgc_value link = shmgc_handle_get(t, chain);

	link = shmgc_list(t, &link, 1);
	return link ? shmgc_handle_set(t, chain, link) : -1;
}

static void removal_in_a_full_heap(void)
{
	shmgc_heap *heap = new_heap(2 * MIB);
	shmgc_handle map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	shmgc_handle chain = parse(heap, "null");
	int64_t count = fill_heap(heap, map);

	CHECK_OP(count, >, 1000);
	while (!ALONE(heap, lengthen_chain(t, chain)))
		;
	CHECK_ERRNO(shmgc_map_write(heap, map, shmgc_key_int(-1), "", 0), ENOMEM);
	CHECK_EQ(ALONE(heap, shmgc_map_count(t, MAP(map))), count);
	for (int64_t key = 0; key < count / 2; key++)
		CHECK(!ALONE(heap, shmgc_map_delete(t, MAP(map), shmgc_key_int(key))));
	CHECK_OP(fill_heap(heap, map), >, count / 3);
	CHECK(!ALONE(heap, shmgc_map_clear(t, MAP(map))));
	shmgc_drop(heap, chain);
	CHECK_OP(live_bytes(heap), <, 128);
}

/*
 * Each worker's state follows from its counter alone: update n adds the key for
 * n, deletes the one for n - WINDOW, and counts in the worker's counter and in
 * the total. A reader can thus tell any lost, repeated or partial update.
 */
#define WINDOW 40

static struct shmgc_key counter_key(unsigned int worker)
{
	return shmgc_key_int(-1 - (int64_t)worker);
}

static struct shmgc_key update_key(unsigned int worker, int64_t n)
{
	return shmgc_key_int((n + WINDOW) * CREW_SIZE + worker);
}

static int64_t counter(shmgc_thread *t, shmgc_value map, struct shmgc_key key)
{
	shmgc_value value = shmgc_map_get(t, map, key);

	return value ? int_value(t, value) : 0;
}

static int update_once(shmgc_thread *t, shmgc_value map, unsigned int worker, int64_t *n)
{
	int64_t next = counter(t, map, counter_key(worker));
	struct shmgc_change changes[] = {
		{ .op = SHMGC_OP_INCR, .key = counter_key(worker), .delta = 1 },
		{ .op = SHMGC_OP_ADD,
		  .key = update_key(worker, next),
		  .value = shmgc_int(t, INT64_MAX - next) },
		{ .op = SHMGC_OP_DELETE, .key = update_key(worker, next - WINDOW) },
		{ .op = SHMGC_OP_INCR, .key = KEY("total"), .delta = 1 },
	};

	*n = next + 1;
	return shmgc_map_apply(t, map, changes, ARRAY_SIZE(changes));
}

static void check_whole(shmgc_thread *t, shmgc_value map)
{
	shmgc_value snapshot = MUST(shmgc_map_snapshot(t, map));
	int64_t total = 0, entries = 0;

	for (unsigned int worker = 0; worker < CREW_SIZE; worker++) {
		int64_t count = counter(t, snapshot, counter_key(worker));

		for (int64_t n = count > WINDOW ? count - WINDOW : 0; n < count; n++, entries++)
			CHECK_EQ(counter(t, snapshot, update_key(worker, n)), INT64_MAX - n);
		entries += !!count;
		total += count;
	}
	CHECK_EQ(counter(t, snapshot, KEY("total")), total);
	CHECK_EQ(shmgc_map_count(t, snapshot), entries + !!total);
}

static void keep_updating(struct crew *crew, unsigned int worker)
{
	for (;;) {
		int64_t n;

		CHECK(!ALONE(crew->heap, update_once(t, MAP(crew->map), worker, &n)));
		/* A predecessor may have died between its update and this acknowledgement. */
		CHECK_OP(n, >, crew->rounds[worker]);
		crew->rounds[worker] = n;
		if (n % 64 == 0) {
			SHMGC_SCOPE(t, crew->heap);

			check_whole(t, MAP(crew->map));
		}
	}
}

static void inspect_updates(struct crew *crew)
{
	SHMGC_SCOPE(t, crew->heap);

	for (unsigned int worker = 0; worker < CREW_SIZE; worker++) {
		int64_t acknowledged = crew->rounds[worker];

		CHECK_OP(counter(t, MAP(crew->map), counter_key(worker)), >=, acknowledged);
	}
	check_whole(t, MAP(crew->map));
}

static void harass_updaters(bool never_stopped)
{
	struct crew crew = { .work = keep_updating,
			     .heap = new_heap(8 * MIB),
			     .never_stopped = never_stopped };

	crew.map = MUST(shmgc_map_open(crew.heap, "map", SHMGC_CREATE));
	harass(&crew, repeats(24, 3000), inspect_updates);
	CHECK_OP(live_bytes(crew.heap), <, 16 * KIB);
}

static void kills_and_stops(void)
{
	harass_updaters(false);
}

static void kills_alone(void)
{
	harass_updaters(true);
}

static void a_failed_value_is_no_condition(void)
{
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	shmgc_value map = MUST(shmgc_map_new(t));
	struct shmgc_change changes[] = {
		{ .op = SHMGC_OP_EXPECT, .key = KEY("a") },
		{ .op = SHMGC_OP_PUT, .key = KEY("a"), .value = SHMGC_TRUE },
	};

	CHECK(!shmgc_string(t, "\xff"));
	CHECK_EQ(shmgc_map_apply(t, map, changes, 2), -1);
	CHECK(errno == EILSEQ && changes[0].error == EILSEQ);
	CHECK_ERRNO(shmgc_map_cas(t, map, KEY("a"), shmgc_string(t, "\xff"), SHMGC_TRUE) == -1,
		    EILSEQ);
	CHECK_ERRNO(shmgc_map_cas(t, map, KEY("a"), SHMGC_TRUE, shmgc_string(t, "\xff")) == -1,
		    EILSEQ);
	/* As after a stale handle, which is not to pass for another value. */
	errno = ESTALE;
	CHECK_EQ(shmgc_map_cas(t, NULL, KEY("a"), SHMGC_TRUE, SHMGC_TRUE), -1);
	for (size_t i = 0; i < ARRAY_SIZE(changes->reserved); i++) {
		struct shmgc_change newer = changes[1];

		newer.reserved[i] = 1;
		CHECK_ERRNO(shmgc_map_apply(t, map, &newer, 1), EINVAL);
	}
	CHECK_EQ(shmgc_map_count(t, map), 0);
}

static void conditional_removal_in_a_full_heap(void)
{
	shmgc_heap *heap = new_heap(2 * MIB);
	shmgc_handle map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	shmgc_handle chain = parse(heap, "null");
	struct shmgc_change changes[] = {
		{ .op = SHMGC_OP_EXPECT, .key = KEY("kept"), .value = SHMGC_TRUE },
		{ .op = SHMGC_OP_ABSENT, .key = KEY("absent") },
		{ .op = SHMGC_OP_DELETE },
	};
	int64_t count;

	CHECK(!ALONE(heap, shmgc_map_put(t, MAP(map), KEY("kept"), SHMGC_TRUE)));
	count = fill_heap(heap, map);
	while (!ALONE(heap, lengthen_chain(t, chain)))
		;
	for (int64_t i = 0; i < 100; i++) {
		changes[2].key = shmgc_key_int(i);
		CHECK(!ALONE(heap, shmgc_map_apply(t, MAP(map), changes, ARRAY_SIZE(changes))));
	}
	CHECK_EQ(ALONE(heap, shmgc_map_count(t, MAP(map))), count + 1 - 100);
}

static const struct test_case cases[] = {
	TEST(conditions_and_counters),
	TEST(counters_of_doubles),
	TEST(pointers_into_a_programs_objects),
	TEST(batches_and_versions),
	TEST(opening_and_copying_bytes),
	TEST(agrees_with_a_model),
	TEST(keys_with_equal_hashes),
	TEST(removal_in_a_full_heap),
	MODULE_TEST(kills_and_stops, "cycles around a stopped section"),
	DAEMON_TEST(kills_alone),
	TEST(a_failed_value_is_no_condition),
	TEST(conditional_removal_in_a_full_heap),
};

TEST_MAIN(cases)
