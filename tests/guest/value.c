// SPDX-License-Identifier: MIT
/* Making, reading, comparing and changing values inside a section. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/values.h"

static void scalars(void)
{
	static const int64_t ints[] = { 0,	   -1,		 (1LL << 60) - 1,
					1LL << 60, -(1LL << 60), -(1LL << 60) - 1,
					INT64_MAX, INT64_MIN };
	static const double doubles[] = { 0,	      -0.0,    1.5,    0x1p-255, 0x1.fp-256,
					  -0x1.fp256, 0x1p257, 5e-324, INFINITY, NAN };
	static const char letters[] = "a\0cdefghijklmnopq";
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	struct shmgc_text text;
	double real;
	bool truth;

	for (size_t i = 0; i < ARRAY_SIZE(ints); i++)
		CHECK_EQ(int_value(t, shmgc_int(t, ints[i])), ints[i]);
	for (size_t i = 0; i < ARRAY_SIZE(doubles); i++) {
		CHECK(!shmgc_as_double(t, shmgc_double(t, doubles[i]), &real));
		CHECK(!memcmp(&real, &doubles[i], sizeof(real)));
	}
	for (size_t size = 0; size < sizeof(letters); size++) {
		const char *got = MUST(shmgc_as_string(t, shmgc_string_n(t, letters, size), &text));

		CHECK(text.size == size && !memcmp(got, letters, size) && !got[size]);
		got = MUST(shmgc_as_bytes(t, shmgc_bytes(t, letters, size), &text.size));
		CHECK(text.size == size && !memcmp(got, letters, size));
	}
	CHECK(!shmgc_as_bool(t, shmgc_bool(true), &truth) && truth);
	CHECK_EQ(shmgc_value_kind_of(t, SHMGC_NULL), SHMGC_VALUE_NULL);
	CHECK_ERRNO(shmgc_as_bool(t, shmgc_int(t, 1), &truth), EINVAL);
	CHECK_MESSAGE("integer");
	CHECK_ERRNO(!shmgc_string(t, "ab\xc0\x80"), EILSEQ);
	/* The first error comes through nested calls. */
	CHECK_ERRNO(!shmgc_pointer_with(t, SHMGC_NULL, "", shmgc_string(t, "\xed\xa0\x80")),
		    EILSEQ);
	CHECK_MESSAGE("UTF-8");
}

static void tagged_values(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle list = parse(heap, "[1,[2]]"), members = parse(heap, "{\"a\":null}"), handle;
	shmgc_thread *t = enter_with_room(heap, 64 * KIB);
	shmgc_value tag = shmgc_string(t, "tuple Point x y"), found, parts[3];
	shmgc_value tuple = shmgc_tagged(t, tag, shmgc_handle_value(t, list));

	CHECK_EQ(shmgc_value_kind_of(t, tuple), SHMGC_VALUE_TAGGED);
	CHECK(shmgc_as_tagged(t, tuple, &found) == shmgc_handle_value(t, list) && found == tag);
	CHECK_EQ(shmgc_value_length(t, tuple), 2);
	CHECK_EQ(int_value(t, shmgc_pointer_get(t, tuple, "/1/0")), 2);
	CHECK_EQ(shmgc_equal(t, tuple, shmgc_pointer_with(t, tuple, "/0", shmgc_double(t, 1))), 1);
	CHECK_EQ(shmgc_equal(t, tuple, shmgc_handle_value(t, list)), 0);
	CHECK_ERRNO(!shmgc_tagged(t, SHMGC_NULL, SHMGC_NULL), EINVAL);
	CHECK_ERRNO(!shmgc_tagged(t, shmgc_string(t, "int"), shmgc_string(t, "1,2")), EINVAL);

	parts[0] = tuple;
	parts[1] = shmgc_tagged(t, shmgc_string(t, "int"),
				shmgc_string(t, "-18446744073709551616"));
	parts[2] = shmgc_tagged(t, shmgc_string(t, "set"), shmgc_handle_value(t, members));
	list = MUST(shmgc_hold(t, shmgc_list(t, parts, 2)));
	handle = MUST(shmgc_hold(t, shmgc_list(t, parts + 2, 1)));
	shmgc_leave(t);
	CHECK_JSON(heap, list, 0, "[[1,[2]],-18446744073709551616]");
	CHECK_JSON(heap, handle, SHMGC_JSON_LOSSY, "[[\"a\"]]");
	CHECK_ERRNO(!shmgc_json_format(heap, handle, 0), EDOM);
}

static void packed_keys(void)
{
	struct {
		struct shmgc_packed_header header;
		int64_t identity;
		char text[8];
	} one = { { SHMGC_PACKED_MARK, SHMGC_VALUE_INT, 0, 8 }, 1, "1.0" };
	struct shmgc_key key = shmgc_key_packed(&one, 19), found;
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_thread *t = enter_with_room(heap, 256 * KIB);
	shmgc_value map = shmgc_map_new(t), dict = shmgc_dict(t, NULL, NULL, 0), name;
	struct shmgc_text text;
	shmgc_handle handle;

	CHECK(!shmgc_map_put(t, map, key, SHMGC_TRUE));
	CHECK(shmgc_map_get(t, map, shmgc_key_int(1)) == SHMGC_TRUE);
	dict = shmgc_dict_with(t, dict, key, SHMGC_TRUE);
	handle = MUST(shmgc_hold(t, dict));
	/* Short dictionaries are scanned, and long ones hashed. */
	for (uint8_t i = 0; i < 20; i++) {
		dict = shmgc_dict_with(t, dict, shmgc_key_bytes(&i, 1), SHMGC_FALSE);
		CHECK(shmgc_dict_get(t, dict, shmgc_key_int(1)) == SHMGC_TRUE);
		CHECK(shmgc_dict_get(t, dict, shmgc_key_bytes(&i, 1)) == SHMGC_FALSE);
		CHECK_ERRNO(!shmgc_dict_get(t, dict, shmgc_key_string_n((char *)&i, 1)), ENOENT);
	}
	CHECK(shmgc_dict_at(t, dict, 1, &name) && !shmgc_as_key(t, name, &text, &found));
	CHECK(found.kind == SHMGC_VALUE_BYTES && found.size == 1);
	for (size_t size = 0; size < 16; size++) {
		CHECK_ERRNO(!shmgc_key_value(t, shmgc_key_packed(&one, size)), EINVAL);
		CHECK_ERRNO(shmgc_map_put(t, map, shmgc_key_packed(&one, size), dict), EINVAL);
		CHECK_ERRNO(!shmgc_dict_get(t, dict, shmgc_key_packed(&one, size)), ENOENT);
	}
	shmgc_leave(t);
	CHECK_JSON(heap, handle, 0, "{\"1.0\":true}");
}

static void large_arrays_are_aligned(void)
{
	static const char data[SHMGC_ARRAY_ALIGNED_MIN] = { 7 };
	uint64_t shape[] = { sizeof(data), 1, 1, 1, 1, 1, 1, 1 };
	shmgc_thread *t = enter_with_room(new_heap(128 * MIB), 8 * MIB);
	struct shmgc_array_info info;

	for (unsigned int rank = 1; rank <= ARRAY_SIZE(shape); rank++) {
		CHECK(!shmgc_as_array(t, shmgc_array(t, SHMGC_DTYPE_INT8, rank, shape, data),
				      &info));
		CHECK_EQ((uintptr_t)info.data % 64, 0);
		CHECK(info.size == sizeof(data) && !memcmp(info.data, data, sizeof(data)));
	}
}

static void arrays(void)
{
	static const int16_t data[2][3] = { { 1, 2, 3 }, { 4, 5, -6 } };
	shmgc_thread *t = enter_with_room(new_heap(8 * MIB), 64 * KIB);
	shmgc_value array = shmgc_array(t, SHMGC_DTYPE_INT16, 2, (uint64_t[]){ 2, 3 }, data);
	struct shmgc_array_info info;

	CHECK(!shmgc_as_array(t, array, &info));
	CHECK(info.rank == 2 && info.shape[0] == 2 && info.shape[1] == 3);
	CHECK(info.size == sizeof(data) && !memcmp(info.data, data, sizeof(data)));
	CHECK_EQ((uintptr_t)info.data % 8, 0);
	CHECK(!strcmp(shmgc_dtype_name(info.dtype), "int16"));
	CHECK_EQ(shmgc_value_length(t, array), 6);
	CHECK_EQ(shmgc_equal(t, array, shmgc_array(t, info.dtype, 2, info.shape, data)), 1);
	CHECK_EQ(shmgc_equal(t, array, shmgc_array(t, info.dtype, 2, (uint64_t[]){ 3, 2 }, data)),
		 0);
	CHECK_ERRNO(!shmgc_array(t, info.dtype, 2, (uint64_t[]){ GIB << 3, GIB << 3 }, data),
		    EOVERFLOW);
	CHECK_ERRNO(!shmgc_array(t, 0, 0, NULL, data), EINVAL);
	CHECK_ERRNO(!shmgc_array(t, info.dtype, SHMGC_RANK_MAX + 1, info.shape, data), EINVAL);
}

#define LONGEST 66000

/* Lengths on both sides of each change of form. */
static const size_t lengths[] = { 0, 1, 16, 17, 255, 256, 257, 513, 65536, 65537 };

static void check_list(shmgc_thread *t, shmgc_value list, const shmgc_value *items, size_t count)
{
	CHECK_EQ(shmgc_value_length(t, list), count);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(shmgc_list_get(t, list, i), items[i]);
	CHECK_ERRNO(!shmgc_list_get(t, list, count), ENOENT);
}

static void splice_once(shmgc_heap *heap, struct rng *rng, size_t length, unsigned int round)
{
	static shmgc_value old[LONGEST], new[LONGEST];
	size_t index = round % 2 ? length : rng_below(rng, length + 1);
	size_t removed = rng_below(rng, length - index + 1) % 300;
	size_t count = round % 4 == 2 ? removed : round == 1 ? 1 : rng_below(rng, 300);
	shmgc_thread *t = enter_with_room(heap, 2 * MIB);
	shmgc_value list;

	for (size_t i = 0; i < length; i++)
		old[i] = new[i] = shmgc_int(t, i);
	memmove(new + index + count, old + index + removed,
		(length - index - removed) * sizeof(*old));
	for (size_t i = 0; i < count; i++)
		new[index + i] = shmgc_int(t, -1 - i);
	list = MUST(shmgc_list(t, old, length));
	check_list(t, MUST(shmgc_list_splice(t, list, index, removed, new + index, count)), new,
		   length - removed + count);
	check_list(t, list, old, length);
	CHECK_ERRNO(!shmgc_list_splice(t, list, index, SIZE_MAX, NULL, 0), ENOENT);
	shmgc_leave(t);
}

static void lists_match_a_model(void)
{
	shmgc_heap *heap = new_heap(32 * MIB);
	struct rng rng = rng_stream(0);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		for (unsigned int round = 0; round < scaled(lengths[i] > 1000 ? 3 : 12, 200);
		     round++)
			splice_once(heap, &rng, lengths[i], round);
}

/* Keys of all four representations, and integers that look like strings among them. */
static struct shmgc_key nth_key(size_t n, char text[32])
{
	if (n % 4 < 2)
		return shmgc_key_int(n % 4 ? INT64_MIN + (int64_t)n : (int64_t)n);
	snprintf(text, 32, n % 4 == 2 ? "%zu" : "a long key %zu", n - 2);
	return KEY(text);
}

static shmgc_value numbered_dict(shmgc_thread *t, size_t length, size_t repeats)
{
	static shmgc_value keys[2 * LONGEST], values[2 * LONGEST];
	char text[32];

	for (size_t i = 0; i < length + repeats; i++) {
		struct shmgc_key key = nth_key(i % length, text);

		keys[i] = key.data ? shmgc_string(t, text) : shmgc_int(t, key.number);
		values[i] = i < repeats ? SHMGC_NULL : shmgc_int(t, i % length);
	}
	return MUST(shmgc_dict(t, keys, values, length + repeats));
}

static void check_numbered(shmgc_thread *t, shmgc_value dict, size_t length)
{
	char text[32];

	CHECK_EQ(shmgc_value_length(t, dict), length);
	for (size_t i = 0; i < length; i++) {
		CHECK_EQ(int_value(t, shmgc_dict_get(t, dict, nth_key(i, text))), i);
		CHECK_EQ(int_value(t, shmgc_dict_at(t, dict, i, NULL)), i);
	}
	for (size_t i = length; i < length + 4; i++)
		CHECK_ERRNO(!shmgc_dict_get(t, dict, nth_key(i, text)), ENOENT);
	CHECK_ERRNO(!shmgc_dict_get(t, dict, shmgc_key_bytes("0", 1)), ENOENT);
	CHECK_ERRNO(!shmgc_dict_at(t, dict, length, NULL), ENOENT);
}

static void dictionaries(void)
{
	shmgc_heap *heap = new_heap(128 * MIB);

	for (size_t i = 0; i < ARRAY_SIZE(lengths) - scaled(2, 0); i++) {
		size_t length = lengths[i];
		shmgc_thread *t = enter_with_room(heap, MIB + length * 256);
		shmgc_value dict = numbered_dict(t, length, 0), longer, changed;
		char text[32];
		struct shmgc_key key = nth_key(length, text);

		check_numbered(t, numbered_dict(t, length, length), length);
		longer = MUST(shmgc_dict_with(t, dict, key, shmgc_int(t, length)));
		changed = MUST(shmgc_dict_with(t, longer, key, SHMGC_TRUE));
		CHECK_EQ(shmgc_dict_at(t, changed, length, NULL), SHMGC_TRUE);
		check_numbered(t, longer, length + 1);
		check_numbered(t, MUST(shmgc_dict_without(t, changed, key)), length);
		check_numbered(t, dict, length);
		CHECK_ERRNO(!shmgc_dict_without(t, dict, key), ENOENT);
		CHECK_ERRNO(!shmgc_dict(t, &dict, &dict, 1), EINVAL);
		shmgc_leave(t);
		collect_verified(heap, 0);
	}
}

static void copies_share_the_rest(void)
{
	shmgc_heap *heap = new_heap(32 * MIB);
	shmgc_thread *t = enter_with_room(heap, 4 * MIB);
	shmgc_handle dict = hold_value(t, numbered_dict(t, 20000, 0));
	shmgc_handle record = hold_value(t, numbered_dict(t, 4, 0));
	shmgc_value values[] = { SHMGC_NULL, SHMGC_TRUE, SHMGC_FALSE, SHMGC_NULL };
	uint64_t before;

	shmgc_leave(t);
	before = live_bytes(heap);
	CHECK(ALONE(heap, hold_value(t, shmgc_dict_with(t, shmgc_handle_get(t, dict),
							shmgc_key_int(400), SHMGC_NULL))) > 0);
	record = ALONE(heap,
		       hold_value(t, shmgc_dict_like(t, shmgc_handle_get(t, record), values, 4)));
	CHECK_OP(live_bytes(heap) - before, <, 4 * KIB);
	CHECK_JSON(
		heap, record, SHMGC_JSON_LOSSY,
		"{\"0 (2)\":null,\"-9223372036854775807\":true,\"0\":false,\"a long key 1\":null}");
}

static int equal_json(shmgc_heap *heap, const char *a, const char *b)
{
	shmgc_handle x = parse(heap, a), y = parse(heap, b);

	return ALONE(heap, shmgc_equal(t, shmgc_handle_get(t, x), shmgc_handle_get(t, y)));
}

static void equality(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_value a = SHMGC_NULL, b = SHMGC_NULL;
	shmgc_thread *t;

	CHECK_EQ(equal_json(heap, "{\"a\":[1,\"a long string\"],\"b\":0}",
			    "{\"b\":-0.0,\"a\":[1.0,\"a long string\"]}"),
		 1);
	CHECK_EQ(equal_json(heap, "9007199254740993", "9007199254740992.0"), 0);
	CHECK_EQ(equal_json(heap, "9223372036854775807", "9223372036854775808.0"), 0);
	CHECK_EQ(equal_json(heap, "-9223372036854775808", "-9223372036854775808.0"), 1);
	CHECK_EQ(equal_json(heap, "1", "true"), 0);
	CHECK_EQ(equal_json(heap, "[1,2]", "[1,2,3]"), 0);
	CHECK_EQ(equal_json(heap, "{\"a\":1}", "{\"b\":1}"), 0);
	CHECK_EQ(equal_json(heap, "\"a long string\"", "\"a long strinG\""), 0);

	t = enter_with_room(heap, 64 * KIB);
	CHECK_EQ(shmgc_equal(t, shmgc_string(t, "12345678"), shmgc_bytes(t, "12345678", 9)), 0);
	CHECK_EQ(shmgc_equal(t, shmgc_map_new(t), shmgc_map_new(t)), 0);
	for (int depth = 0; depth < SHMGC_DEPTH_MAX; depth++) {
		a = shmgc_list(t, &a, 1);
		b = shmgc_list(t, &b, 1);
	}
	CHECK_EQ(shmgc_equal(t, a, b), 1);
	CHECK_ERRNO(shmgc_equal(t, shmgc_list(t, &a, 1), shmgc_list(t, &b, 1)) < 0, ELOOP);
}

static void paths(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle handle = parse(heap, "{\"a/b\":{\"~\":[10,20]},\"\":{\"0\":1},\"c\":[]}");
	shmgc_thread *t = enter_with_room(heap, 64 * KIB);
	shmgc_value old = shmgc_handle_get(t, handle), new, map = shmgc_map_new(t);
	struct shmgc_key path[] = { KEY("a/b"), KEY("~"), shmgc_key_int(1) };
	static const char *const absent[] = { "/x",	    "/a~1b/~0/2",  "/a~1b/~0/01",
					      "/a~1b/~0/-", "/a~1b/~0/-0", "/a~1b/~0/-1",
					      "//0/x" };

	CHECK_EQ(shmgc_pointer_get(t, old, ""), old);
	CHECK_EQ(int_value(t, shmgc_path_get(t, old, path, 3)), 20);
	CHECK_EQ(int_value(t, shmgc_pointer_get(t, old, "/a~1b/~0/0")), 10);
	CHECK_EQ(int_value(t, shmgc_pointer_get(t, old, "//0")), 1);
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		CHECK_ERRNO(!shmgc_pointer_get(t, old, absent[i]), ENOENT);
	CHECK_MESSAGE("step 3");
	CHECK_ERRNO(!shmgc_pointer_get(t, old, "c"), EINVAL);
	CHECK_ERRNO(!shmgc_pointer_get(t, old, "/~"), EINVAL);
	CHECK_ERRNO(!shmgc_pointer_with(t, old, "/x/y", SHMGC_NULL), ENOENT);
	CHECK_ERRNO(!shmgc_pointer_with(t, old, "/c/1", SHMGC_NULL), ENOENT);
	CHECK_ERRNO(!shmgc_pointer_without(t, old, ""), EINVAL);

	CHECK(!shmgc_map_put(t, map, shmgc_key_int(7), SHMGC_TRUE));
	new = MUST(shmgc_pointer_with(t, old, "/c/-", map));
	CHECK_EQ(shmgc_pointer_get(t, new, "/c/0/7"), SHMGC_TRUE);
	CHECK_ERRNO(!shmgc_pointer_with(t, new, "/c/0/7", SHMGC_NULL), EINVAL);
	CHECK_EQ(shmgc_path_get(t, new, path, 1), shmgc_path_get(t, old, path, 1));
	new = shmgc_path_with(t, new, path, 3, SHMGC_FALSE);
	new = shmgc_pointer_without(t, new, "/a~1b/~0/0");
	new = shmgc_path_without(t, new, (struct shmgc_key[]){ KEY("") }, 1);
	handle = hold_value(t, MUST(new));
	shmgc_leave(t);
	CHECK_JSON(heap, handle, 0, "{\"a/b\":{\"~\":[false]},\"c\":[{\"7\":true}]}");
}

static void other_formats(void)
{
	struct thing {
		long number;
	};
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_type own = shmgc_define(heap, SHMGC_TYPE(struct thing, SHMGC_I64(number)));
	shmgc_type newer = shmgc_define(heap, SHMGC_NAMED_TYPE("shmgc.list", 2, struct thing,
							       SHMGC_I64(number)));
	shmgc_type unknown = shmgc_define(heap, SHMGC_NAMED_TYPE("shmgc.set", 1, struct thing,
								 SHMGC_I64(number)));
	shmgc_thread *t = enter_with_room(heap, 64 * KIB);

	CHECK_EQ(shmgc_value_kind_of(t, MUST(shmgc_new(t, own))), SHMGC_VALUE_OBJECT);
	CHECK_ERRNO(!shmgc_list_get(t, MUST(shmgc_new(t, newer)), 0), EPROTO);
	CHECK_MESSAGE("shmgc.list version 2");
	CHECK_ERRNO(!shmgc_value_kind_of(t, MUST(shmgc_new(t, unknown))), EPROTO);
}

static void write_shared(void *name)
{
	shmgc_heap *heap = MUST(shmgc_open(name, 0, NULL));
	shmgc_handle map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	shmgc_handle value = parse(heap, "{\"a long key\":[1e300,\"a long string\"]}");

	CHECK(!ALONE(heap, shmgc_map_put(t, shmgc_handle_get(t, map), KEY("another long key"),
					 shmgc_handle_get(t, value))));
}

/* The reader has seen none of the types, which it cannot define. */
static void read_only_client(void)
{
	char name[] = "value test";
	shmgc_heap *heap = MUST(shmgc_open(name, SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	shmgc_handle handle;
	shmgc_thread *t;
	shmgc_value map;

	shmgc_close(heap);
	join(spawn(write_shared, name));
	heap = MUST(shmgc_open(name, SHMGC_READ_ONLY, NULL));
	CHECK(!shmgc_unlink(name));
	handle = MUST(shmgc_map_open(heap, "map", 0));
	CHECK_JSON(heap, handle, 0,
		   "{\"another long key\":{\"a long key\":[1e300,\"a long string\"]}}");
	t = MUST(shmgc_enter(heap));
	map = shmgc_handle_get(t, handle);
	CHECK_EQ(shmgc_value_length(t, shmgc_pointer_get(t, map, "/another long key/a long key/1")),
		 13);
	CHECK_ERRNO(shmgc_map_put(t, map, KEY("a"), SHMGC_NULL), EROFS);
	CHECK_ERRNO(shmgc_map_clear(t, map), EROFS);
	CHECK_ERRNO(!shmgc_bytes(t, "a", 1), EROFS);
}

static void roots_and_handles(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_root *root = MUST(shmgc_root_open(heap, "root", SHMGC_CREATE));
	shmgc_thread *t = enter_with_room(heap, 64 * KIB);
	shmgc_handle handle = MUST(shmgc_hold(t, NULL));

	CHECK_ERRNO(!shmgc_root_value(t, root), ENOENT);
	CHECK_MESSAGE("root is empty");
	CHECK_ERRNO(!shmgc_root_value(t, NULL), EINVAL);
	CHECK_ERRNO(!shmgc_handle_value(t, handle), ENOENT);
	CHECK_MESSAGE("handle holds no value");
	CHECK_ERRNO(!shmgc_handle_value(t, 0), EINVAL);
	CHECK_ERRNO(shmgc_map_read(heap, handle, KEY("a"), NULL, 0) < 0, EINVAL);

	CHECK(!shmgc_root_publish(t, root, SHMGC_TRUE));
	CHECK_ERRNO(shmgc_root_publish(t, root, shmgc_string(t, "\xff")), EILSEQ);
	CHECK_ERRNO(shmgc_root_publish(t, root, NULL), EINVAL);
	CHECK(shmgc_root_value(t, root) == SHMGC_TRUE && shmgc_root_version(root) == 1);
	CHECK(!shmgc_handle_set(t, handle, SHMGC_TRUE));
	CHECK_EQ(shmgc_handle_value(t, handle), SHMGC_TRUE);
	CHECK(!shmgc_drop(heap, handle));
	CHECK_ERRNO(!shmgc_handle_value(t, handle), ESTALE);
}

static void a_pinned_buffer_is_an_object(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_pin *pin = MUST(shmgc_pin_new(heap, 64, 8));

	CHECK_EQ(ALONE(heap, shmgc_value_kind_of(t, shmgc_pin_object(pin))), SHMGC_VALUE_OBJECT);
}

static const struct test_case cases[] = {
	TEST(scalars),
	TEST(tagged_values),
	TEST(packed_keys),
	TEST(large_arrays_are_aligned),
	TEST(arrays),
	TEST(lists_match_a_model),
	TEST(dictionaries),
	TEST(copies_share_the_rest),
	TEST(equality),
	TEST(paths),
	TEST(other_formats),
	TEST(read_only_client),
	TEST(roots_and_handles),
	TEST(a_pinned_buffer_is_an_object),
};

TEST_MAIN(cases)
