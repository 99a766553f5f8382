// SPDX-License-Identifier: MIT
/* JSON in and out. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/loops.h"
#include "lib/values.h"

/* Gives a byte at a time, so that every token is cut at every place. */
static ssize_t trickle(void *context, void *buffer, size_t size)
{
	const char **text = context;

	if (!size || !**text)
		return 0;
	*(char *)buffer = *(*text)++;
	return 1;
}

static shmgc_handle import(shmgc_heap *heap, const char *text, bool whole,
			   struct shmgc_json_position *position)
{
	if (whole)
		return shmgc_json_parse(heap, text, strlen(text), position);
	return shmgc_json_read(heap, trickle, &text, position);
}

static void valid_documents(void)
{
	static const struct {
		const char *in, *out; /* the same if @out is NULL */
	} documents[] = {
		{ "null", NULL },
		{ "7", NULL },
		{ "\"\"", NULL },
		{ "{\"\":[[],{},true,false]}", NULL },
		{ "[\"a\\u0000b\",{\"\\u0000\":0}]", NULL },
		{ "[9223372036854775807,-9223372036854775808]", NULL },
		{ "[9223372036854775808,-9223372036854775809,18446744073709551617]", NULL },
		{ "[NaN,Infinity,-Infinity,{\"a\":NaN}]", NULL },
		{ "[0.1,-0.0,1.0,5e-324,1.7976931348623157e308,0.30000000000000004]", NULL },
		{ "[1e16,1000000000000000.0,0.0001,1e-5,5.684341886080802e-14,1e23]", NULL },
		{ "[-0,1E2,0e999,2.2250738585072011e-308]",
		  "[0,100.0,0.0,2.225073858507201e-308]" },
		{ "9007199254740993.00000000000000000000000000000000001", "9007199254740994.0" },
		{ "\"\\ud83d\\uDE00\\udbff\\udfff\\u00e9\"",
		  "\"\xf0\x9f\x98\x80\xf4\x8f\xbf\xbf\xc3\xa9\"" },
		{ "\"\\/\\\\ud800\\\"\\b\\f\\n\\r\\t\x7f\xc2\x9b\"",
		  "\"/\\\\ud800\\\"\\b\\f\\n\\r\\t\\u007f\\u009b\"" },
		{ "{\"b\":1,\"a\":2,\"\\u0062\":3}", "{\"b\":3,\"a\":2}" },
		{ "\xef\xbb\xbf{\r\n\t\"a\" : 1\r\n}\r\n", "{\"a\":1}" },
	};
	shmgc_heap *heap = new_heap(8 * MIB);

	for (size_t i = 0; i < ARRAY_SIZE(documents); i++)
		for (int whole = 0; whole < 2; whole++)
			CHECK_JSON(heap, MUST(import(heap, documents[i].in, whole, NULL)),
				   SHMGC_JSON_NAN, documents[i].out ?: documents[i].in);
}

/* Plain bytes are copied a word at a time, so every other kind is tried at each place in one. */
static void special_bytes_among_plain_ones(void)
{
	static const char *const specials[][2] = {
		{ "\\\"", "\\\"" },    { "\\\\", "\\\\" },	   { "\\u001f", "\\u001f" },
		{ "\x7f", "\\u007f" }, { "\xc3\xa9", "\xc3\xa9" }, { "\x1f", NULL },
		{ "\x80", NULL },      { "\xff", NULL },	   { "\"", NULL },
	};
	static const char plain[] = " !#[]~ !#[]~ !#[]~ !#[]~";
	shmgc_heap *heap = new_heap(8 * MIB);
	char in[64], out[64];

	for (size_t i = 0; i < ARRAY_SIZE(specials); i++) {
		for (int at = 0; at < 17; at++) {
			struct shmgc_json_position position;

			sprintf(in, "\"%.*s%s%s\"", at, plain, specials[i][0], plain);
			if (!specials[i][1]) {
				CHECK(!import(heap, in, true, &position));
				CHECK_EQ(position.offset, at + (*specials[i][0] == '"' ? 3 : 1));
				continue;
			}
			sprintf(out, "\"%.*s%s%s\"", at, plain, specials[i][1], plain);
			CHECK_JSON(heap, MUST(import(heap, in, true, NULL)), 0, out);
		}
	}
}

static void invalid_documents(void)
{
	static const struct {
		const char *text;
		int error;
		uint64_t line, column, offset;
		const char *cause;
	} documents[] = {
		{ "", EBADMSG, 1, 1, 0, "empty" },
		{ " \r\n", EBADMSG, 2, 1, 3, "empty" },
		{ "\xef\xbb\xbf", EBADMSG, 1, 1, 3, "empty" },
		{ "[1,\r\n", EBADMSG, 2, 1, 5, "ends before the document" },
		{ "[1,]", EBADMSG, 1, 4, 3, "trailing comma" },
		{ "{\"a\":1,\n }", EBADMSG, 2, 2, 9, "trailing comma" },
		{ "{\"a\":]", EBADMSG, 1, 6, 5, "expected a value" },
		{ "[1,nul]", EBADMSG, 1, 7, 6, "not true, false, null or NaN" },
		{ "[nan]", EBADMSG, 1, 3, 2, "not true, false, null or NaN" },
		{ "{\"a\":fred}", EBADMSG, 1, 7, 6, "a string needs double quotes" },
		{ "]", EBADMSG, 1, 1, 0, "expected a value" },
		{ "[1,,2]", EBADMSG, 1, 4, 3, "expected a value" },
		{ "[\"\xc3\xa9\" 2]", EBADMSG, 1, 6, 6, "expected ',' or ']'" },
		{ "{\"a\" 1}", EBADMSG, 1, 6, 5, "expected ':'" },
		{ "{\"a\":1 \"b\"", EBADMSG, 1, 8, 7, "expected ',' or '}'" },
		{ "{1:2}", EBADMSG, 1, 2, 1, "a key in double quotes" },
		{ "{'a':2}", EBADMSG, 1, 2, 1, "single quotes" },
		{ "{\xe2\x80\x9c", EBADMSG, 1, 2, 1, "U+201C" },
		{ "[1}", EBADMSG, 1, 3, 2, "found '}'" },
		{ "tru", EBADMSG, 1, 4, 3, "ends before the document" },
		{ "[None]", EBADMSG, 1, 2, 1, "None is Python" },
		{ "[Inf]", EBADMSG, 1, 2, 1, "Inf is not a JSON number" },
		{ "[-NaN]", EBADMSG, 1, 2, 1, "not a JSON number" },
		{ "[NaN.5]", EBADMSG, 1, 2, 1, "not a JSON number" },
		{ "[01]", EBADMSG, 1, 2, 1, "not a JSON number" },
		{ "[+1]", EBADMSG, 1, 2, 1, "not a JSON number" },
		{ "[1e+]", EBADMSG, 1, 2, 1, "not a JSON number" },
		{ "[1.\"a\"]", EBADMSG, 1, 2, 1, "not a JSON number" },
		{ "```json\n1\n```", EBADMSG, 1, 1, 0, "Markdown" },
		{ "/**/1", EBADMSG, 1, 1, 0, "comment" },
		{ "{\"a\":1 // one\n}", EBADMSG, 1, 8, 7, "comment" },
		{ "{}\n# end", EBADMSG, 2, 1, 3, "comment" },
		{ "{}\n{}", EBADMSG, 2, 1, 3, "second document" },
		{ "{} \"open", EBADMSG, 1, 4, 3, "second document" },
		{ "{}}", EBADMSG, 1, 3, 2, "expected the end of the text" },
		{ "[1,\f2]", EBADMSG, 1, 4, 3, "U+000C" },
		{ "\"open", EBADMSG, 1, 6, 5, "text ends inside a string" },
		{ "\"a\nb\"", EBADMSG, 1, 3, 2, "line ends inside a string" },
		{ "\"a\tb\"", EBADMSG, 1, 3, 2, "control character U+0009" },
		{ "\"a\\x\"", EBADMSG, 1, 3, 2, "escape" },
		{ "\"\\u12\"", EBADMSG, 1, 2, 1, "escape" },
		{ "\xef\xbb\xbf[x]", EBADMSG, 1, 2, 4, "needs double quotes" },
		{ "\"a\\ud800\"", EILSEQ, 1, 3, 2, "surrogate" },
		{ "\"\\ud800\\u0041\"", EILSEQ, 1, 2, 1, "surrogate" },
		{ "{\"\\udc00, and then a good deal of text\":1}", EILSEQ, 1, 2, 1, "surrogate" },
		{ "\"a\xe9\"", EILSEQ, 1, 3, 2, "UTF-8" },
		{ "\"\xc0\xaf\"", EILSEQ, 1, 2, 1, "UTF-8" },
		{ "\"\xed\xa0\x80\"", EILSEQ, 1, 2, 1, "UTF-8" },
		{ "\"\xf4\x90\x80\x80\"", EILSEQ, 1, 2, 1, "UTF-8" },
		{ "\xff\xfe[", EILSEQ, 1, 1, 0, "UTF-16" },
		{ "{\"a\": 1e309}", ERANGE, 1, 7, 6, "too large" },
		{ "1e-400", ERANGE, 1, 1, 0, "too small" },
	};
	shmgc_heap *heap = new_heap(8 * MIB);
	struct shmgc_json_position at;

	for (size_t i = 0; i < ARRAY_SIZE(documents); i++) {
		for (int whole = 0; whole < 2; whole++) {
			if (import(heap, documents[i].text, whole, &at) ||
			    errno != documents[i].error || at.line != documents[i].line ||
			    at.column != documents[i].column || at.offset != documents[i].offset)
				FAIL("document %zu was not refused as it should be", i);
			CHECK_MESSAGE(documents[i].cause);
		}
	}
	CHECK_MESSAGE("line 1, column 1 (byte 0)");
	CHECK_ERRNO(!shmgc_json_parse(heap, "[1]\0", 4, NULL), EBADMSG);
	CHECK_ERRNO(!shmgc_json_parse(heap, "\"ab\0\"", 5, NULL), EBADMSG);
	CHECK_ERRNO(!shmgc_json_read_fd(heap, -1, NULL), EBADF);
	CHECK_EQ(live_bytes(heap), 0);
}

static void json_lines(void)
{
	static const struct {
		const char *in, *out;
	} good[] = {
		{ "", "[]" },
		{ "7", "[7]" },
		{ "\xef\xbb\xbf{\"a\":1}\r\n\r\n [2] \t\r\n\"b\"\nnull\n\n", "[{\"a\":1},[2],\"b\",null]" },
		{ "{\n  \"a\": 1\n}\n[\n]\n", "[{\"a\":1},[]]" },
	}, bad[] = {
		{ "1\n1 234\n", "line 2, column 3 (byte 4): expected the end of the line" },
		{ "{},\n{}\n", "line 1, column 3 (byte 2): expected the end of the line" },
		{ "1\n{\"a\":1\n{\"a\":2}\n", "in the document that starts on line 2" },
		{ "1\n[2,", "ends before the document" },
	};
	shmgc_heap *heap = new_heap(8 * MIB);

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		const char *text = good[i].in;

		CHECK_JSON(heap, MUST(shmgc_json_parse_lines(heap, text, strlen(text), NULL)), 0,
			   good[i].out);
		CHECK_JSON(heap, MUST(shmgc_json_read_lines(heap, trickle, &text, NULL)), 0,
			   good[i].out);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK_ERRNO(!shmgc_json_parse_lines(heap, bad[i].in, strlen(bad[i].in), NULL),
			    EBADMSG);
		CHECK_MESSAGE(bad[i].out);
	}
	CHECK_ERRNO(!shmgc_json_read_lines_fd(heap, -1, NULL), EBADF);
}

static ssize_t trickle_and_fail(void *context, void *buffer, size_t size)
{
	errno = EIO;
	return trickle(context, buffer, size) ?: -1;
}

static void a_failed_read_is_not_the_end(void)
{
	static const char *const texts[] = { "1234", "[1, 2]", "1\n2\n", "\"abc" };
	shmgc_heap *heap = new_heap(8 * MIB);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const char *text = texts[i];

		CHECK_ERRNO(!shmgc_json_read_lines(heap, trickle_and_fail, &text, NULL), EIO);
	}
	CHECK_EQ(live_bytes(heap), 0);
}

static void nesting_limit(void)
{
	static char text[2 * SHMGC_DEPTH_MAX + 1];
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle map = MUST(shmgc_map_open(heap, "map", SHMGC_CREATE));
	struct shmgc_json_position at;

	memset(text, ']', 2 * SHMGC_DEPTH_MAX);
	memset(text, '[', SHMGC_DEPTH_MAX);
	CHECK_JSON(heap, parse(heap, text), 0, text);
	text[SHMGC_DEPTH_MAX] = '[';
	CHECK_ERRNO(!import(heap, text, true, &at), ELOOP);
	CHECK_EQ(at.offset, SHMGC_DEPTH_MAX);
	CHECK(!ALONE(heap, shmgc_map_put(t, shmgc_handle_get(t, map), KEY("self"),
					 shmgc_handle_get(t, map))));
	CHECK_ERRNO(!shmgc_json_format(heap, map, 0), ELOOP);
}

/* Lists and dictionaries take different ways through the library. */
static void *use_deepest_values(void *unused)
{
	static const char *const forms[][2] = { { "[", "]" }, { "{\"k\":", "}" } };
	static char text[8 * SHMGC_DEPTH_MAX];
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle cache = MUST(shmgc_cache_open(heap, "cache", SHMGC_CREATE, MIB, 0));

	for (size_t form = 0; form < ARRAY_SIZE(forms); form++) {
		shmgc_handle a, b;
		char *end = text;

		for (int i = 0; i < 2 * SHMGC_DEPTH_MAX; i++)
			end = stpcpy(i == SHMGC_DEPTH_MAX ? stpcpy(end, "0") : end,
				     forms[form][i >= SHMGC_DEPTH_MAX]);
		a = parse(heap, text);
		b = parse(heap, text);
		CHECK_JSON(heap, a, 0, text);
		CHECK_EQ(ALONE(heap,
			       shmgc_equal(t, shmgc_handle_get(t, a), shmgc_handle_get(t, b))),
			 1);
		CHECK(!ALONE(heap, shmgc_map_put(t, shmgc_handle_get(t, cache), KEY("deep"),
						 shmgc_handle_get(t, a))));
	}
	return unused;
}

/* That is the size of musl's threads. */
static void nesting_fits_a_stack_of_128_kib(void)
{
	pthread_attr_t small;
	pthread_t thread;

	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 128 * KIB));
	CHECK(!pthread_create(&thread, &small, use_deepest_values, NULL));
	CHECK(!pthread_join(thread, NULL));
}

static void doubles_to_the_last_bit(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	struct rng rng = rng_stream(0);

	for (uint64_t i = 0; i < scaled(1000, 200000); i++) {
		uint64_t bits = rng_next(&rng);
		double number, back;
		shmgc_handle handle;
		char in[32], *out;

		memcpy(&number, &bits, sizeof(number));
		if (i % 2 || !isfinite(number))
			number = (int64_t)bits % 100000000000 / 1000.0;
		snprintf(in, sizeof(in), "%.16e", number);
		handle = parse(heap, in);
		out = MUST(shmgc_json_format(heap, handle, 0));
		CHECK(strtod(out, NULL) == number);
		if (i % 2)
			CHECK_OP(strlen(strchr(out, '.')), <=, 4);
		shmgc_drop(heap, handle);
		handle = parse(heap, out);
		CHECK(!ALONE(heap, shmgc_as_double(t, shmgc_handle_get(t, handle), &back)));
		CHECK(back == number);
		shmgc_drop(heap, handle);
		free(out);
	}
}

static void output_options(void)
{
	shmgc_heap *heap = new_heap(8 * MIB);
	shmgc_handle handle = parse(heap, "{\"\xc3\xa9\":[1,[],\"\xf0\x9f\x98\x80\"],\"b\":{}}");
	shmgc_type type = bytes_type(heap);
	shmgc_thread *t = enter_with_room(heap, 64 * KIB);
	shmgc_value map = shmgc_map_new(t);
	const struct {
		shmgc_handle handle;
		const char *json;
	} lossy[] = {
		{ hold_value(t, shmgc_double(t, NAN)), "null" },
		{ hold_value(t, shmgc_bytes(t, "ab", 2)), "\"YWI=\"" },
		{ hold_value(t, shmgc_new(t, type)), "\"<test bytes>\"" },
		{ hold_value(t, map), "{\"YWJj\":null}" },
	};

	CHECK(!shmgc_map_put(t, map, shmgc_key_bytes("abc", 3), SHMGC_NULL));
	CHECK_ERRNO(!shmgc_json_format(heap, handle, 0), EDEADLK);
	CHECK_ERRNO(!shmgc_json_parse(heap, "1", 1, NULL), EDEADLK);
	shmgc_leave(t);
	CHECK_JSON(
		heap, handle, SHMGC_JSON_PRETTY | SHMGC_JSON_ASCII,
		"{\n  \"\\u00e9\": [\n    1,\n    [],\n    \"\\ud83d\\ude00\"\n  ],\n  \"b\": {}\n}");
	for (size_t i = 0; i < ARRAY_SIZE(lossy); i++) {
		CHECK_ERRNO(!shmgc_json_format(heap, lossy[i].handle, 0), EDOM);
		CHECK_JSON(heap, lossy[i].handle, SHMGC_JSON_LOSSY, lossy[i].json);
	}
	CHECK_ERRNO(shmgc_json_write_fd(heap, handle, 0, -1), EBADF);
	CHECK_ERRNO(!shmgc_json_format(heap, handle, 1U << 31), EINVAL);
	CHECK_ERRNO(!shmgc_json_format(heap, 0, 0), EINVAL);
}

/* A text that is read or compared in pieces, with objects moving between some of them. */
struct stream {
	shmgc_heap *heap;
	char *text;
	size_t size;
	size_t done;
	size_t next_cycle;
};

static void move_objects(struct stream *stream)
{
	CHECK(!shmgc_in_section(stream->heap));
	if (stream->done < stream->next_cycle)
		return;
	collect_verified(stream->heap, SHMGC_COLLECT_SHUFFLE);
	stream->next_cycle = stream->done + stream->size / 5;
}

static ssize_t read_stream(void *context, void *buffer, size_t size)
{
	struct stream *stream = context;

	move_objects(stream);
	if (size > stream->size - stream->done)
		size = stream->size - stream->done;
	memcpy(buffer, stream->text + stream->done, size);
	stream->done += size;
	return size;
}

static int compare_stream(void *context, const void *data, size_t size)
{
	struct stream *stream = context;

	move_objects(stream);
	CHECK_OP(size, <=, 128 * KIB);
	CHECK_OP(size, <=, stream->size - stream->done);
	CHECK(!memcmp(data, stream->text + stream->done, size));
	stream->done += size;
	return 0;
}

/* The heap has no room for a second copy of the result, and its other settings are defaults. */
static void large_document(void)
{
	size_t size = scaled(2 * MIB, 500 * MIB);
	struct stream stream = { .heap = new_heap(2 * size), .text = MUST(malloc(size + KIB)) };
	char *at = stpcpy(stream.text, "{\"note\":\"");
	shmgc_handle handle;

	while (at < stream.text + size / 8)
		at = stpcpy(at, "a long string \xe2\x82\xac\\n");
	at = stpcpy(at, "\",\"records\":[");
	for (int i = 0; at < stream.text + size; i++)
		at += sprintf(
			at,
			"{\"id\":%d,\"file_name\":\"%012d.jpg\",\"score\":%d.25,\"tags\":[\"a\",null]},",
			i, i, i % 100);
	stream.size = stpcpy(at - 1, "]}") - stream.text;

	handle = MUST(shmgc_json_read(stream.heap, read_stream, &stream, NULL));
	stream.done = 0;
	stream.next_cycle = 0;
	CHECK(!shmgc_json_write(stream.heap, handle, 0, compare_stream, &stream));
	CHECK_EQ(stream.done, stream.size);
	note("%zu bytes of text take %lu in the heap", stream.size, live_bytes(stream.heap));
	free(stream.text);
}

static uint64_t cycles_during_import(shmgc_heap *heap, const char *text, size_t size)
{
	uint64_t before = stats_of(heap).cycles;
	shmgc_handle handle = MUST(shmgc_json_parse(heap, text, size, NULL));
	uint64_t cycles = stats_of(heap).cycles - before;

	note("%lu cycles during an import of %zu bytes", cycles, size);
	shmgc_drop(heap, handle);
	return cycles;
}

/* The text is in memory, so only the importer itself can let the others' cycles in. */
static void an_import_stalls_nobody(void)
{
	struct loops *loops = loops_open(new_heap(32 * MIB));
	size_t size = 128 * KIB + 1;
	char *text = MUST(malloc(size));
	struct worker *worker = worker_start(loops);
	pid_t cycler = cycler_start(loops->heap);

	text[0] = '[';
	for (size_t i = 1; i < size; i += 4)
		memcpy(text + i, "[1],", 4);
	text[size - 1] = ']';
	/* A few get in anyway, around the import and between the parser's chunks. */
	for (int tries = 1; cycles_during_import(loops->heap, text, size) < 16; tries++)
		CHECK_OP(tries, <, 10);
	kill_and_join(cycler);
	worker_finish(worker);
}

static const struct test_case cases[] = {
	TEST(valid_documents),
	TEST(special_bytes_among_plain_ones),
	TEST(invalid_documents),
	TEST(json_lines),
	TEST(a_failed_read_is_not_the_end),
	TEST(nesting_limit),
	TEST(nesting_fits_a_stack_of_128_kib),
	TEST(doubles_to_the_last_bit),
	TEST(output_options),
	TEST(large_document),
	MODULE_TEST(an_import_stalls_nobody, "a guest's slow parser"),
};

TEST_MAIN(cases)
