// SPDX-License-Identifier: MIT
/* The streaming builder: cycles in mid-value, sharing, misuse and fork. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/values.h"

static void build_text(shmgc_builder *b, const char *text)
{
	shmgc_build_string(b, text, strlen(text));
}

static void every_kind(void)
{
	static const uint16_t halves[] = { 0x3c00, 0xc100, 0x0001, 0x7bff };
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));

	shmgc_build_dict(b);
	shmgc_build_int(b, INT64_MIN);
	shmgc_build_list(b);
	shmgc_build_null(b);
	shmgc_build_bool(b, true);
	shmgc_build_double(b, 1e300);
	shmgc_build_bytes(b, "\xff\0ab", 4);
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	shmgc_build_array(b, SHMGC_DTYPE_FLOAT16, 2, (uint64_t[]){ 2, 2 }, halves);
	shmgc_build_array(b, SHMGC_DTYPE_UINT8, 2, (uint64_t[]){ 2, 0 }, NULL);
	shmgc_build_array(b, SHMGC_DTYPE_COMPLEX64, 0, NULL, (float[]){ 1, -2 });
	shmgc_build_end(b);
	build_text(b, "a long key");
	shmgc_build_handle(b, parse(heap, "[{}]"));
	shmgc_build_end(b);
	CHECK_JSON(
		heap, MUST(shmgc_builder_finish(b)), SHMGC_JSON_LOSSY,
		"{\"-9223372036854775808\":[null,true,1e300,\"/wBhYg==\",[[1.0,-2.5],[5.960464477539063e-8,65504.0]],[[],[]],[1.0,-2.0]],\"a long key\":[{}]}");
	shmgc_builder_free(b);
	shmgc_close(heap);
}

static void marked_parts_are_added_again(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));
	const int count = 700;
	shmgc_handle handle;
	shmgc_value list;
	shmgc_thread *t;

	shmgc_build_list(b);
	for (int i = 0; i < count; i++) {
		shmgc_build_tagged(b);
		build_text(b, "number");
		shmgc_build_int(b, i);
		shmgc_build_end(b);
		CHECK_EQ(shmgc_builder_mark(b), i);
	}
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	for (int i = 0; i < count; i++)
		shmgc_build_again(b, i);
	shmgc_build_end(b);
	handle = MUST(shmgc_builder_finish(b));
	CHECK_ERRNO(shmgc_build_again(b, 0), EINVAL);

	t = MUST(shmgc_enter(heap));
	list = shmgc_handle_value(t, handle);
	for (int i = 0; i < count; i++) {
		CHECK(shmgc_list_get(t, list, i) == shmgc_list_get(t, list, count + i));
		CHECK_EQ(int_value(t, shmgc_as_tagged(t, shmgc_list_get(t, list, i), NULL)), i);
	}
	shmgc_leave(t);
	shmgc_builder_free(b);
}

static void shuffle_for_ever(void *heap)
{
	for (;; sleep_ms(100))
		collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
}

/* Pair i has the key i % @distinct, so later pairs replace the values of earlier ones. */
static void check_long_dict(shmgc_heap *heap, shmgc_builder *b, size_t pairs, size_t distinct)
{
	shmgc_handle handle;
	shmgc_thread *t;
	char key[32];

	shmgc_build_dict(b);
	for (size_t i = 0; i < pairs; i++) {
		shmgc_build_string(b, key, sprintf(key, "key %zu", i % distinct));
		shmgc_build_int(b, INT64_MAX - i);
	}
	shmgc_build_end(b);
	handle = MUST(shmgc_builder_finish(b));
	t = MUST(shmgc_enter(heap));
	CHECK_EQ(shmgc_value_length(t, shmgc_handle_get(t, handle)), distinct);
	shmgc_leave(t);
	for (size_t i = pairs - distinct; i < pairs; i++) {
		SHMGC_SCOPE(t, heap);
		shmgc_value dict = shmgc_handle_get(t, handle);

		sprintf(key, "key %zu", i % distinct);
		CHECK_EQ(int_value(t, shmgc_dict_get(t, dict, KEY(key))), INT64_MAX - i);
		CHECK_EQ(int_value(t, shmgc_dict_at(t, dict, i % distinct, NULL)), INT64_MAX - i);
	}
	shmgc_drop(heap, handle);
}

static void check_long_list(shmgc_heap *heap, shmgc_builder *b, size_t length)
{
	shmgc_handle list;

	shmgc_build_list(b);
	for (size_t i = 0; i < length; i++)
		shmgc_build_int(b, INT64_MAX - i);
	shmgc_build_end(b);
	list = MUST(shmgc_builder_finish(b));
	CHECK_EQ(ALONE(heap, shmgc_value_length(t, shmgc_handle_get(t, list))), length);
	for (size_t i = 0; i < length; i++)
		CHECK_EQ(ALONE(heap, int_value(t, shmgc_list_get(t, shmgc_handle_get(t, list), i))),
			 INT64_MAX - i);
	shmgc_drop(heap, list);
}

static void long_values_while_objects_move(void)
{
	static const size_t lengths[] = { 16, 17, 256, 257, 512, 513, 65537, 65536, 65793, 500000 };
	shmgc_heap *heap = new_heap(256 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));
	pid_t shuffler = spawn(shuffle_for_ever, heap);

	for (size_t i = 0; i < scaled(7, ARRAY_SIZE(lengths)); i++) {
		check_long_list(heap, b, lengths[i]);
		check_long_dict(heap, b, lengths[i], lengths[i] - 1);
		if (lengths[i] > 1000 && !soaking())
			continue;
		check_long_dict(heap, b, lengths[i], lengths[i]);
		check_long_dict(heap, b, lengths[i], 3);
	}
	kill_and_join(shuffler);
	CHECK(stats_of(heap).moving_cycles);
}

static void large_bytes(void)
{
	size_t size = 3 * MIB + 5, got;
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));
	unsigned char *data = MUST(malloc(size));

	for (size_t i = 0; i < size; i++)
		data[i] = i % 251;
	/* Each has to wait for the one before it to be collected. */
	for (int round = 0; round < 4; round++) {
		shmgc_handle handle;

		CHECK(!shmgc_build_bytes(b, data, size));
		handle = MUST(shmgc_builder_finish(b));
		CHECK(!ALONE(heap,
			     memcmp(MUST(shmgc_as_bytes(t, shmgc_handle_get(t, handle), &got)),
				    data, size)));
		CHECK_EQ(got, size);
		shmgc_drop(heap, handle);
	}
	free(data);
}

static void records_share_keys_and_strings(void)
{
	const uint64_t records = 5000, record_bytes = 8 + 8 + 3 * 8;
	shmgc_heap *heap = new_heap(16 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));

	shmgc_build_list(b);
	for (size_t i = 0; i < records; i++) {
		shmgc_build_dict(b);
		build_text(b, i % 2 ? "identifier" : "another identifier");
		shmgc_build_int(b, i);
		build_text(b, "score");
		shmgc_build_double(b, i / 7.0);
		build_text(b, "category");
		build_text(b, i % 3 ? "traffic light" : "fire hydrant");
		shmgc_build_end(b);
	}
	shmgc_build_end(b);
	CHECK(shmgc_builder_finish(b));
	CHECK_OP(live_bytes(heap), <, records * (record_bytes + 8) + 4 * KIB);
}

static void check_refused(shmgc_builder *b, int error, const char *message)
{
	CHECK_ERRNO(shmgc_build_null(b), error);
	CHECK_ERRNO(!shmgc_builder_finish(b), error);
	CHECK_MESSAGE(message);
}

static void failures_stick(void)
{
	shmgc_heap *heap = new_heap(2 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));
	char text[1000] = { 0 };

	CHECK_ERRNO(!shmgc_builder_finish(b), EINVAL);
	CHECK(shmgc_build_end(b));
	check_refused(b, EINVAL, "is open");
	CHECK(!shmgc_build_null(b) && shmgc_build_null(b));
	check_refused(b, EINVAL, "whole value");
	CHECK(!shmgc_build_dict(b) && shmgc_build_double(b, 1));
	check_refused(b, EINVAL, "key");
	CHECK(!shmgc_build_dict(b) && shmgc_build_list(b));
	check_refused(b, EINVAL, "key");
	CHECK(!shmgc_build_dict(b) && !shmgc_build_int(b, 1) && shmgc_build_end(b));
	check_refused(b, EINVAL, "no value");
	CHECK(shmgc_build_string(b, "\x80", 1));
	check_refused(b, EILSEQ, "UTF-8");
	for (int depth = 0; depth <= SHMGC_DEPTH_MAX; depth++)
		CHECK_EQ(shmgc_build_list(b), depth < SHMGC_DEPTH_MAX ? 0 : -1);
	check_refused(b, ELOOP, "1024");
	shmgc_build_list(b);
	while (!shmgc_build_bytes(b, text, sizeof(text)))
		;
	CHECK_OP(live_bytes(heap), <, 4 * KIB);
	check_refused(b, ENOMEM, "full");
	shmgc_build_int(b, 7);
	CHECK_JSON(heap, shmgc_builder_finish(b), 0, "7");
}

/* The section stays open until the heap runs out, which only leaving it can cure. */
static void inside_a_section(void)
{
	static const char data[4000];
	shmgc_heap *heap = new_heap(2 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));
	shmgc_thread *t = MUST(shmgc_enter(heap));
	int added = 0;
	shmgc_handle list;

	CHECK(!shmgc_build_list(b));
	while (shmgc_bytes(t, data, sizeof(data)))
		;
	while (!shmgc_build_bytes(b, data, sizeof(data)))
		added++;
	CHECK_EQ(errno, EAGAIN);
	shmgc_leave(t);
	CHECK(!shmgc_build_bytes(b, data, sizeof(data)));
	CHECK(!shmgc_build_end(b));
	list = MUST(shmgc_builder_finish(b));
	CHECK_EQ(ALONE(heap, shmgc_value_length(t, shmgc_handle_get(t, list))), added + 1);
}

static void use_inherited(void *b)
{
	CHECK_ERRNO(shmgc_build_int(b, 2), ENOTCONN);
	shmgc_builder_reset(b);
	CHECK(!shmgc_build_int(b, 3) && shmgc_builder_finish(b));
}

static void a_child_leaves_the_parents_value_alone(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_builder *b = MUST(shmgc_builder_new(heap));

	shmgc_build_list(b);
	shmgc_build_int(b, 1);
	join(spawn(use_inherited, b));
	shmgc_build_end(b);
	CHECK_JSON(heap, shmgc_builder_finish(b), 0, "[1]");
}

static const struct test_case cases[] = {
	TEST(every_kind),
	TEST(marked_parts_are_added_again),
	TEST(long_values_while_objects_move),
	TEST(large_bytes),
	TEST(records_share_keys_and_strings),
	TEST(failures_stick),
	TEST(inside_a_section),
	TEST(a_child_leaves_the_parents_value_alone),
};

TEST_MAIN(cases)
