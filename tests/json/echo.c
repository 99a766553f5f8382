// SPDX-License-Identifier: MIT
/* All that the parser needs of the rest of the library. It aborts on a call out of place. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"
#include "echo.h"
#include "json/decimal.h"
#include "values/utf8.h"

static char message[512];

int shmgc__fail(int error, const char *format, ...)
{
	char text[sizeof(message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	memcpy(message, text, sizeof(text));
	errno = error;
	return -1;
}

int shmgc__fail_no_memory(void)
{
	return shmgc__fail(ENOMEM, "out of memory");
}

const char *shmgc__errno_text(int error)
{
	return strerror(error);
}

const char *shmgc_error(void)
{
	return message;
}

static int add(shmgc_builder *b, const char *text, bool is_string)
{
	struct level *level = &b->levels[b->depth];
	bool in_object = level->closer == '}';

	assert(!b->failed && (b->depth || !level->count));
	assert(is_string || !in_object || level->count % 2);
	if (level->count)
		fputc(in_object && level->count % 2 ? ':' : ',', b->out);
	level->count++;
	fputs(text, b->out);
	return 0;
}

static int open_level(shmgc_builder *b, const char *opener, char closer)
{
	add(b, opener, false);
	b->failed = b->depth == SHMGC_DEPTH_MAX;
	if (b->failed)
		return shmgc__fail(ELOOP, "too deep");
	b->levels[++b->depth] = (struct level){ closer, 0 };
	return 0;
}

int shmgc_build_list(shmgc_builder *b)
{
	return open_level(b, "[", ']');
}

int shmgc_build_dict(shmgc_builder *b)
{
	return open_level(b, "{", '}');
}

int shmgc_build_tagged(shmgc_builder *b)
{
	return open_level(b, "", 0);
}

int shmgc_build_end(shmgc_builder *b)
{
	struct level *level = &b->levels[b->depth];

	if (b->failed)
		return -1;
	assert(b->depth && (level->closer == ']' || level->count % 2 == 0));
	if (level->closer)
		fputc(level->closer, b->out);
	b->depth--;
	return 0;
}

int shmgc_build_null(shmgc_builder *b)
{
	return add(b, "null", false);
}

int shmgc_build_bool(shmgc_builder *b, bool truth)
{
	return add(b, truth ? "true" : "false", false);
}

int shmgc_build_int(shmgc_builder *b, int64_t number)
{
	add(b, "", false);
	fprintf(b->out, "%" PRId64, number);
	return 0;
}

int shmgc_build_double(shmgc_builder *b, double number)
{
	char text[DECIMAL_SIZE + 1];

	if (!isfinite(number))
		return add(b, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity", false);
	text[shmgc__print_double(text, number)] = '\0';
	assert(strtod(text, NULL) == number);
	return add(b, text, false);
}

int shmgc_build_string(shmgc_builder *b, const char *text, size_t size)
{
	struct level *level = &b->levels[b->depth];
	size_t valid = utf8_span(text, size);

	if (b->failed)
		return -1;
	if (valid < size) {
		/* Only half of a surrogate pair gets past the parser. */
		assert(text[valid] == '\xed');
		b->failed = true;
		return shmgc__fail(EILSEQ, "not UTF-8");
	}
	if (b->depth && !level->closer) {
		if (level->count++)
			fwrite(text, 1, size, b->out);
		return 0;
	}
	add(b, "\"", true);
	for (size_t i = 0; i < size; i++) {
		if ((unsigned char)text[i] < ' ' || text[i] == '"' || text[i] == '\\')
			fprintf(b->out, "\\u%04x", text[i]);
		else
			fputc(text[i], b->out);
	}
	fputc('"', b->out);
	return 0;
}
