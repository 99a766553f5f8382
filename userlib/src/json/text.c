// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "json/decimal.h"
#include "json/plain.h"
#include "json/text.h"
#include "values/utf8.h"

#define ESCAPED_MAX 6 /* bytes of text for one of a string */
#define REPLACEMENT_CHARACTER 0xfffd

char *shmgc__text_grow(struct json_text *text, size_t size)
{
	size_t capacity = 2 * text->size + size + 256;
	char *data;

	if (text->failed)
		return NULL;
	data = realloc(text->data, capacity);
	if (!data) {
		text->failed = shmgc__fail_no_memory();
		return NULL;
	}
	text->data = data;
	text->capacity = capacity;
	return text->data + text->size;
}

bool shmgc__text_allows(struct json_text *text, const char *what)
{
	if (!text->failed && !(text->flags & SHMGC_JSON_LOSSY))
		text->failed = shmgc__fail(EDOM, "JSON cannot hold %s", what);
	return !text->failed;
}

void shmgc__text_int(struct json_text *text, int64_t number)
{
	char digits[DECIMAL_SIZE];

	text_add(text, digits, shmgc__print_int(digits, number));
}

static void add_uint(struct json_text *text, uint64_t number)
{
	char digits[DECIMAL_SIZE];

	text_add(text, digits, shmgc__print_uint(digits, number));
}

void shmgc__text_double(struct json_text *text, double number)
{
	char digits[DECIMAL_SIZE];

	if (isfinite(number))
		text_add(text, digits, shmgc__print_double(digits, number));
	else if (text->flags & SHMGC_JSON_NAN)
		text_add_literal(text, isnan(number) ? "NaN" :
				       number > 0    ? "Infinity" :
						       "-Infinity");
	else if (shmgc__text_allows(text, "a NaN or an infinity"))
		text_add_literal(text, "null");
}

static double widen_half(uint16_t bits)
{
	unsigned int exponent = bits >> 10 & 31, fraction = bits & 1023;
	double magnitude = fraction * 0x1p-24;

	if (exponent == 31)
		magnitude = fraction ? NAN : INFINITY;
	else if (exponent)
		magnitude = (1024 + fraction) * 0x1p-25 * (1U << exponent);
	return bits >> 15 ? -magnitude : magnitude;
}

static void add_complex(struct json_text *text, double real, double imaginary)
{
	text_add_literal(text, "[");
	shmgc__text_double(text, real);
	text_add_literal(text, text->flags & SHMGC_JSON_PRETTY ? ", " : ",");
	shmgc__text_double(text, imaginary);
	text_add_literal(text, "]");
}

void shmgc__text_element(struct json_text *text, enum shmgc_dtype dtype, const void *element)
{
	const double *doubles = element;
	const float *floats = element;

	switch (dtype) {
	case SHMGC_DTYPE_BOOL:
		return text_add_literal(text, *(const uint8_t *)element ? "true" : "false");
	case SHMGC_DTYPE_INT8:
		return shmgc__text_int(text, *(const int8_t *)element);
	case SHMGC_DTYPE_INT16:
		return shmgc__text_int(text, *(const int16_t *)element);
	case SHMGC_DTYPE_INT32:
		return shmgc__text_int(text, *(const int32_t *)element);
	case SHMGC_DTYPE_INT64:
		return shmgc__text_int(text, *(const int64_t *)element);
	case SHMGC_DTYPE_UINT8:
		return add_uint(text, *(const uint8_t *)element);
	case SHMGC_DTYPE_UINT16:
		return add_uint(text, *(const uint16_t *)element);
	case SHMGC_DTYPE_UINT32:
		return add_uint(text, *(const uint32_t *)element);
	case SHMGC_DTYPE_UINT64:
		return add_uint(text, *(const uint64_t *)element);
	case SHMGC_DTYPE_FLOAT16:
		return shmgc__text_double(text, widen_half(*(const uint16_t *)element));
	case SHMGC_DTYPE_FLOAT32:
		return shmgc__text_double(text, floats[0]);
	case SHMGC_DTYPE_FLOAT64:
		return shmgc__text_double(text, doubles[0]);
	case SHMGC_DTYPE_COMPLEX64:
		return add_complex(text, floats[0], floats[1]);
	case SHMGC_DTYPE_COMPLEX128:
		return add_complex(text, doubles[0], doubles[1]);
	}
	text->failed = shmgc__fail(EPROTO, "an array has the unknown element type %d", dtype);
}

static char *escape(char *to, uint32_t code)
{
	static const char plain[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
	const char *known = code && code < 0x80 ? strchr(plain, code) : NULL;

	if (code > 0xffff)
		return escape(escape(to, 0xd800 | (code - 0x10000) >> 10), 0xdc00 | (code & 0x3ff));
	*to++ = '\\';
	*to++ = known ? letters[known - plain] : 'u';
	for (int shift = 12; !known && shift >= 0; shift -= 4)
		*to++ = "0123456789abcdef"[code >> shift & 15];
	return to;
}

size_t shmgc__text_escaped(struct json_text *text, const void *data, size_t size, size_t limit)
{
	size_t end = size < limit ? size : limit, at = 0, length;
	char *to = text_room(text, (end + 1) * ESCAPED_MAX);
	const unsigned char *from = data;
	uint32_t code;

	if (!to)
		return size;
	for (; at < end; at += length ?: 1) {
		length = copy_plain(to, (const char *)from + at, end - at);
		to += length;
		if (length)
			continue;
		length = utf8_decode(from + at, size - at, &code);
		if (!length)
			to = escape(to, REPLACEMENT_CHARACTER);
		else if (code >= 0xa0 && !(text->flags & SHMGC_JSON_ASCII))
			to = mempcpy(to, from + at, length);
		else
			to = escape(to, code);
	}
	text->size = to - text->data;
	return at;
}

size_t shmgc__text_base64(struct json_text *text, const void *data, size_t size, size_t limit)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	size_t end = size <= limit ? size : limit / 3 * 3;
	char *to = text_room(text, (end + 2) / 3 * 4);
	const unsigned char *from = data;

	if (!to)
		return size;
	for (size_t at = 0; at < end; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < end ? from[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*to++ = at + i <= end ? digits[group >> (18 - 6 * i) & 63] : '=';
	}
	text->size = to - text->data;
	return end;
}
