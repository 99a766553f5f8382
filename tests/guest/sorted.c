// SPDX-License-Identifier: MIT
/* Ordered maps: the order of keys, and ranges against a model while the tree grows and shrinks. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/values.h"

#define MAP(handle) shmgc_handle_get(t, handle)
#define KEYS_MAX 24000
#define RANGE_MAX 300

/* All the keys that the model knows, in order. Each present one has its place as its value. */
static struct shmgc_key keys[KEYS_MAX];
static bool present[KEYS_MAX];
static size_t key_count;

static int compare_keys(const void *left, const void *right)
{
	const struct shmgc_key *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->kind == SHMGC_VALUE_INT)
		return (a->number > b->number) - (a->number < b->number);
	return memcmp(a->data, b->data, a->size < b->size ? a->size : b->size) ?:
		       (a->size > b->size) - (a->size < b->size);
}

/* Integers that no double tells apart, and strings that are each other's prefixes, among others. */
static struct shmgc_key random_key(struct rng *rng)
{
	static const int64_t centres[] = { INT64_MIN + 500, -(1LL << 53), 0, 1LL << 60,
					   INT64_MAX - 500 };
	bool is_text = rng_below(rng, 2);
	size_t size = rng_below(rng, 14);
	char *data;

	if (!rng_below(rng, 4))
		return shmgc_key_int(centres[rng_below(rng, 5)] +
				     ((int)rng_below(rng, 1001) - 500));
	data = MUST(malloc(size + 1));
	for (size_t i = 0; i < size; i++)
		data[i] = (is_text ? "\0a\177" :
				     "\0a\377")[i < 8 && size > 10 ? 1 : rng_below(rng, 3)];
	return is_text ? shmgc_key_string_n(data, size) : shmgc_key_bytes(data, size);
}

static void choose_keys(struct rng *rng, size_t count)
{
	for (size_t i = 0; i < count; i++)
		keys[i] = random_key(rng);
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (size_t i = 0; i < count; i++)
		if (!key_count || compare_keys(&keys[i], &keys[key_count - 1]))
			keys[key_count++] = keys[i];
}

static bool is_in(const struct shmgc_range *range, const struct shmgc_key *key)
{
	const struct shmgc_key *prefix = range->prefix;

	if (range->min && compare_keys(key, range->min) < !!(range->flags & SHMGC_EXCLUDE_MIN))
		return false;
	if (range->max && compare_keys(range->max, key) < !!(range->flags & SHMGC_EXCLUDE_MAX))
		return false;
	return !prefix || (key->kind == prefix->kind && key->size >= prefix->size &&
			   !memcmp(key->data, prefix->data, prefix->size));
}

static void check_range(shmgc_thread *t, shmgc_value map, struct rng *rng)
{
	size_t start = rng_below(rng, key_count), most = rng_below(rng, RANGE_MAX), seen = 0;
	struct shmgc_key prefix = keys[start];
	struct shmgc_range range = { .flags = rng_below(rng, 8) };
	struct shmgc_item items[RANGE_MAX];
	ssize_t found;

	if (rng_below(rng, 4))
		range.min = &keys[start];
	if (rng_below(rng, 4))
		range.max = &keys[(start + rng_below(rng, RANGE_MAX)) % key_count];
	prefix.size = rng_below(rng, prefix.size + 1);
	if (prefix.kind != SHMGC_VALUE_INT && rng_below(rng, 2))
		range.prefix = &prefix;
	found = shmgc_sorted_range(t, map, &range, items, most);
	for (size_t i = 0; i < key_count && seen < most; i++) {
		size_t at = range.flags & SHMGC_REVERSE ? key_count - 1 - i : i;

		if (!present[at] || !is_in(&range, &keys[at]))
			continue;
		CHECK_OP(seen, <, found);
		CHECK(!compare_keys(&items[seen].key, &keys[at]));
		CHECK_EQ(int_value(t, items[seen++].value), at);
	}
	CHECK_EQ(found, seen);
}

static void check_all(shmgc_thread *t, shmgc_value map)
{
	shmgc_value snapshot = MUST(shmgc_map_snapshot(t, map)), value, first = NULL, last = NULL;
	uint64_t cursor = 0;
	size_t count = 0;

	for (size_t at = 0; at < key_count; at++) {
		CHECK_EQ(!!shmgc_map_get(t, map, keys[at]), present[at]);
		if (!present[at])
			continue;
		CHECK_EQ(shmgc_map_next(t, snapshot, &cursor, NULL, &value), 1);
		CHECK_EQ(int_value(t, value), at);
		first = count++ ? first : value;
		last = value;
	}
	CHECK_EQ(shmgc_map_next(t, snapshot, &cursor, NULL, NULL), 0);
	CHECK_EQ(shmgc_map_next(t, snapshot, &cursor, NULL, NULL), 0);
	CHECK_EQ(shmgc_map_count(t, map), count);
	CHECK_EQ(shmgc_sorted_first(t, map, NULL), first);
	CHECK_EQ(shmgc_sorted_last(t, snapshot, NULL), last);
}

static void set_key(shmgc_heap *heap, shmgc_handle map, size_t at, bool put)
{
	if (put)
		CHECK(!ALONE(heap, shmgc_map_put(t, MAP(map), keys[at], shmgc_int(t, at))));
	else
		CHECK_EQ(ALONE(heap, shmgc_map_delete(t, MAP(map), keys[at])), present[at] - 1);
	present[at] = put;
}

/* Runs of keys go in and out, upwards, downwards and at random, so that nodes split and merge. */
static void ranges_agree_with_a_model(void)
{
	shmgc_heap *heap = new_heap(32 * MIB);
	shmgc_handle map = MUST(shmgc_sorted_open(heap, "map", SHMGC_CREATE));
	struct rng rng = rng_stream(0);

	choose_keys(&rng, on_daemon() || soaking() ? KEYS_MAX : 2500);
	for (unsigned int round = 0; round < repeats(on_daemon() ? 48 : 12, 3000); round++) {
		size_t length = 1 + rng_below(&rng, key_count), start = rng_below(&rng, key_count);
		size_t steps[] = { 1, key_count - 1, 7919 }, step = steps[rng_below(&rng, 3)];
		bool puts = round % 6 < 3;

		if (round % 12 == 11) {
			length = key_count;
			step = 1;
		}
		for (size_t i = 0; i < length; i++)
			set_key(heap, map, (start + i * step) % key_count,
				round % 6 == 2 || round % 6 == 3 ? rng_below(&rng, 2) : puts);
		collect_verified(heap, round % 2 ? SHMGC_COLLECT_YOUNG : SHMGC_COLLECT_SHUFFLE);
		SHMGC_SCOPE(t, heap);
		for (int i = 0; i < 20; i++)
			check_range(t, MAP(map), &rng);
		if (round % 3)
			check_all(t, MAP(map));
	}
}

static void kinds_and_errors(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle map = MUST(shmgc_sorted_open(heap, "sorted", SHMGC_CREATE));
	struct shmgc_key number = shmgc_key_int(1), key;
	struct shmgc_item item;
	shmgc_thread *t;

	MUST(shmgc_map_open(heap, "plain", SHMGC_CREATE));
	CHECK_ERRNO(!shmgc_sorted_open(heap, "plain", SHMGC_CREATE), EINVAL);
	MUST(shmgc_map_open(heap, "sorted", 0));
	t = enter_with_room(heap, 64 * KIB);
	CHECK_EQ(shmgc_value_kind_of(t, MAP(map)), SHMGC_VALUE_SORTED_MAP);
	CHECK_ERRNO(!shmgc_sorted_first(t, shmgc_map_snapshot(t, MAP(map)), &key), ENOENT);
	CHECK_ERRNO(!shmgc_sorted_last(t, shmgc_map_new(t), &key), EINVAL);
	CHECK(!shmgc_map_incr(t, MAP(map), KEY("b"), 2, NULL));
	CHECK(!shmgc_map_add(t, MAP(map), KEY("a"), SHMGC_TRUE));
	CHECK(!shmgc_map_put(t, MAP(map), number, SHMGC_NULL));
	CHECK(shmgc_sorted_last(t, shmgc_map_copy(t, MAP(map)), &key));
	CHECK(key.size == 1 && *(const char *)key.data == 'b');
	CHECK_EQ(shmgc_pointer_get(t, MAP(map), "/a"), SHMGC_TRUE);
	CHECK_ERRNO(shmgc_sorted_range(t, MAP(map), &(struct shmgc_range){ .prefix = &number },
				       &item, 1) < 0,
		    EINVAL);
	CHECK_ERRNO(shmgc_sorted_range(t, MAP(map), &(struct shmgc_range){ .flags = 8 }, &item, 1) <
			    0,
		    EINVAL);
	shmgc_leave(t);
	CHECK_JSON(heap, map, 0, "{\"1\":null,\"a\":true,\"b\":2}");
}

/* A key that has gone may still divide two nodes, which must not keep its value. */
static void deleted_values_are_freed(void)
{
	static const char value[4000];
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle map = MUST(shmgc_sorted_open(heap, "map", SHMGC_CREATE));

	for (int key = 0; key < 200; key++)
		CHECK(!shmgc_map_write(heap, map, shmgc_key_int(key), value,
				       key % 2 ? 0 : sizeof(value)));
	for (int key = 0; key < 200; key += 2)
		CHECK(!ALONE(heap, shmgc_map_delete(t, MAP(map), shmgc_key_int(key))));
	CHECK_OP(live_bytes(heap), <, 100 * 80);
}

static const struct test_case cases[] = {
	TEST(kinds_and_errors),
	TEST(ranges_agree_with_a_model),
	TEST(deleted_values_are_freed),
};

TEST_MAIN(cases)
