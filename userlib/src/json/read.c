// SPDX-License-Identifier: MIT
/* JSON in: the text passes the guard, then yajl in runs of whole tokens, and then a builder. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#include <yajl/yajl_parse.h>

#include "base/error.h"
#include "json/decimal.h"
#include "json/guard.h"
#include "runtime/section.h"
#include "values/builder.h"
#include "values/builder_stack.h"

#define READ_SIZE (64 << 10)
#define UTF8_MARK "\xef\xbb\xbf"

struct import {
	shmgc_builder *builder;
	yajl_handle parser;
	jmp_buf no_memory; /* yajl does not check its allocations */

	/* The text that the parser has not taken yet, and where it starts. */
	unsigned char *text;
	size_t size;
	size_t capacity;
	struct shmgc_json_position position;
	struct json_guard guard;
	size_t accepted; /* the end of the last token in @text that reached the builder */
	bool separated; /* by a comma or a colon since then, which have no callback */
	bool any_token;
};

static void *parser_realloc(void *context, void *block, size_t size)
{
	struct import *in = context;

	block = realloc(block, size);
	if (!block)
		longjmp(in->no_memory, 1);
	return block;
}

static void *parser_malloc(void *context, size_t size)
{
	return parser_realloc(context, NULL, size);
}

static void parser_free(void *context __attribute__((__unused__)), void *block)
{
	free(block);
}

/* Turns the builder's result into a callback's. */
static int accept_token(struct import *in, int result)
{
	if (result)
		return false;
	in->accepted = yajl_get_bytes_consumed(in->parser);
	in->separated = false;
	in->any_token = true;
	return true;
}

static int on_null(void *context)
{
	struct import *in = context;

	return accept_token(in, shmgc_build_null(in->builder));
}

static int on_boolean(void *context, int truth)
{
	struct import *in = context;

	return accept_token(in, shmgc_build_bool(in->builder, truth));
}

static int build_number(shmgc_builder *builder, const char *text, size_t size)
{
	int64_t integer;
	double real;
	int err;

	if (shmgc__parse_int(text, size, &integer))
		return shmgc_build_int(builder, integer);
	if (!memchr(text, '.', size) && !memchr(text, 'e', size) && !memchr(text, 'E', size))
		return shmgc__fail(ERANGE, "the integer does not fit in 64 signed bits");
	err = shmgc__parse_double(text, size, &real);
	if (err == -ERANGE)
		return shmgc__fail(ERANGE, "the number is too large or too small for a double");
	return err ? shmgc__fail_no_memory() : shmgc_build_double(builder, real);
}

static int on_number(void *context, const char *text, size_t size)
{
	struct import *in = context;

	return accept_token(in, build_number(in->builder, text, size));
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
	struct import *in = context;

	return accept_token(in, shmgc_build_string(in->builder, (const char *)text, size));
}

static int on_object(void *context)
{
	struct import *in = context;

	return accept_token(in, shmgc_build_dict(in->builder));
}

static int on_array(void *context)
{
	struct import *in = context;

	return accept_token(in, shmgc_build_list(in->builder));
}

static int on_end(void *context)
{
	struct import *in = context;

	return accept_token(in, shmgc_build_end(in->builder));
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_string,
	.yajl_end_map = on_end,
	.yajl_start_array = on_array,
	.yajl_end_array = on_end,
};

/* Drops the start of the text, and moves the position past it. */
static void advance(struct import *in, size_t size)
{
	const unsigned char *at = in->text, *end = at + size, *newline;
	uint64_t column = in->position.column;

	for (; (newline = memchr(at, '\n', end - at)); at = newline + 1) {
		in->position.line++;
		column = 1;
	}
	for (; at < end; at++)
		column += (*at & 0xc0) != 0x80;
	in->position.column = column;
	in->position.offset += size;
	in->size -= size;
	if (size)
		memmove(in->text, end, in->size);
}

static int fail_at(struct import *in, size_t offset, int error, const char *problem)
{
	advance(in, offset);
	return shmgc__fail(error,
			   "JSON at line %" PRIu64 ", column %" PRIu64 " (byte %" PRIu64 "): %s",
			   in->position.line, in->position.column, in->position.offset, problem);
}

static size_t skip_space(const struct import *in, size_t at)
{
	while (at < in->size && in->text[at] && strchr(" \t\r\n", in->text[at]))
		at++;
	return at;
}

/* Steps to the first token after the last good one, and past a separator that belongs there. */
static size_t next_token(struct import *in, size_t end)
{
	const struct container *c = innermost(in->builder);
	size_t at = skip_space(in, in->accepted);

	if (in->separated || at >= end || !c || !c->count ||
	    in->text[at] != (c->count % c->lanes ? ':' : ','))
		return at;
	in->separated = true;
	return skip_space(in, at + 1);
}

/* Finds and words the error anew: yajl's offsets are inexact, and its messages are jargon. */
static const char *expectation(const struct import *in)
{
	const struct container *c = innermost(in->builder);

	if (!c)
		return in->any_token ? "more text follows the document" : "expected a value";
	if (c->count % c->lanes)
		return in->separated ? "expected a value" : "expected ':'";
	if (c->count && !in->separated)
		return c->lanes == 1 ? "expected ',' or ']'" : "expected ',' or '}'";
	return c->lanes == 1 ? "expected a value" : "expected a key in double quotes";
}

static int fail_build(struct import *in)
{
	size_t at = skip_space(in, in->accepted);

	if (at < in->size && (in->text[at] == ',' || in->text[at] == ':'))
		at = skip_space(in, at + 1);
	return fail_at(in, at, errno, shmgc_error());
}

static int parse_some(struct import *in, bool last)
{
	struct json_guard *guard = &in->guard;
	yajl_status status;
	size_t next;

	shmgc__json_guard(guard, in->text, in->size, last);
	in->accepted = 0;
	status = yajl_parse(in->parser, in->text, guard->whole);
	shmgc__builder_pause(in->builder);
	if (status == yajl_status_client_canceled)
		return fail_build(in);
	next = next_token(in, guard->whole);
	if (status != yajl_status_ok)
		return fail_at(in, next, EBADMSG, expectation(in));
	if (guard->error)
		return fail_at(in, guard->scanned, guard->error, guard->problem);
	advance(in, guard->whole);
	guard->scanned -= guard->whole;
	guard->whole = 0;
	return 0;
}

/* Leaves room for one more byte. */
static ssize_t read_some(struct import *in, shmgc_json_reader *reader, void *context)
{
	ssize_t got;

	if (in->capacity - in->size <= READ_SIZE) {
		in->text = parser_realloc(in, in->text, 2 * in->size + READ_SIZE + 1);
		in->capacity = 2 * in->size + READ_SIZE + 1;
	}
	got = reader(context, in->text + in->size, READ_SIZE);
	if (got < 0)
		return shmgc__fail(errno, "cannot read the JSON text: %m");
	in->size += got;
	return got;
}

static int check_encoding(struct import *in)
{
	size_t mark = strlen(UTF8_MARK);

	if (in->size >= mark && !memcmp(in->text, UTF8_MARK, mark)) {
		advance(in, mark);
		in->position.column = 1;
	} else if (in->size >= 2 && (in->text[0] >= 0xfe || !in->text[0] != !in->text[1])) {
		return fail_at(in, 0, EILSEQ, "the text is not UTF-8; convert it if it is UTF-16");
	}
	return 0;
}

static int parse_all(struct import *in, shmgc_json_reader *reader, void *context)
{
	ssize_t got;

	do {
		got = read_some(in, reader, context);
	} while (got > 0 && in->size < strlen(UTF8_MARK));
	if (got < 0 || check_encoding(in))
		return -1;
	while (got) {
		if (parse_some(in, false))
			return -1;
		got = read_some(in, reader, context);
		if (got < 0)
			return -1;
	}

	/* A space ends a last number or literal, but is no part of the text. */
	in->text[in->size++] = ' ';
	if (parse_some(in, true))
		return -1;
	in->position.column--;
	in->position.offset--;
	if (!in->any_token || in->builder->depth)
		return fail_at(in, 0, EBADMSG, "the text ends before the document does");
	return 0;
}

static int run_parser(struct import *in, shmgc_json_reader *reader, void *context)
{
	yajl_alloc_funcs memory = { parser_malloc, parser_realloc, parser_free, in };

	if (setjmp(in->no_memory))
		return shmgc__fail_no_memory();
	in->parser = yajl_alloc(&callbacks, &memory, in);
	yajl_config(in->parser, yajl_dont_validate_strings, 1);
	return parse_all(in, reader, context);
}

shmgc_handle shmgc_json_read(shmgc_heap *heap, shmgc_json_reader *reader, void *context,
			     struct shmgc_json_position *position)
{
	struct import in = { .position = { .line = 1, .column = 1 } };
	shmgc_handle handle = 0;

	in.builder = shmgc_builder_new(heap);
	if (in.builder && !shmgc__need_no_section(heap, "import JSON")) {
		in.builder->lingers = true;
		if (!run_parser(&in, reader, context))
			handle = shmgc_builder_finish(in.builder);
	}
	shmgc_builder_free(in.builder);
	if (in.parser)
		yajl_free(in.parser);
	free(in.text);
	if (position)
		*position = in.position;
	return handle;
}

static ssize_t read_fd(void *context, void *buffer, size_t size)
{
	return TEMP_FAILURE_RETRY(read(*(int *)context, buffer, size));
}

shmgc_handle shmgc_json_read_fd(shmgc_heap *heap, int fd, struct shmgc_json_position *position)
{
	return shmgc_json_read(heap, read_fd, &fd, position);
}

struct unread {
	const char *text;
	size_t size;
};

static ssize_t read_memory(void *context, void *buffer, size_t size)
{
	struct unread *unread = context;

	if (size > unread->size)
		size = unread->size;
	if (!size)
		return 0;
	memcpy(buffer, unread->text, size);
	unread->text += size;
	unread->size -= size;
	return size;
}

shmgc_handle shmgc_json_parse(shmgc_heap *heap, const char *text, size_t size,
			      struct shmgc_json_position *position)
{
	return shmgc_json_read(heap, read_memory, &(struct unread){ text, size }, position);
}
