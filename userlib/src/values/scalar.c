// SPDX-License-Identifier: MIT
/* Booleans, numbers, strings and bytes. */
#include "base/error.h"
#include "values/format.h"
#include "values/scalar.h"
#include "values/utf8.h"

shmgc_value shmgc_int(shmgc_thread *t, int64_t number)
{
	struct boxed_int *box;

	if (small_int(number))
		return small_int(number);
	box = form_new(t, FORM_INT, 0);
	if (box)
		box->number = number;
	return value_of(box);
}

shmgc_value shmgc_double(shmgc_thread *t, double number)
{
	struct boxed_double *box;
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	if (!bits)
		return ZERO_DOUBLE;
	bits = (bits << 1 | bits >> 63) - DOUBLE_BASE;
	if (!(bits >> 62))
		return (shmgc_value)(bits << 2 | TAG_DOUBLE);
	box = form_new(t, FORM_DOUBLE, 0);
	if (box)
		box->number = number;
	return value_of(box);
}

int shmgc__check_utf8(const char *text, size_t size)
{
	size_t good = utf8_span(text, size);

	if (good == size)
		return 0;
	return shmgc__fail(EILSEQ, "a string is not UTF-8 at byte %zu: store it as bytes", good);
}

shmgc_value shmgc_string_n(shmgc_thread *t, const char *text, size_t size)
{
	void *string;

	if (shmgc__check_utf8(text, size))
		return NULL;
	if (size <= SHORT_STRING_MAX)
		return short_string(text, size);
	string = form_new(t, FORM_STRING, size + 1);
	return string ? memcpy(string, text, size) : NULL;
}

shmgc_value shmgc_string(shmgc_thread *t, const char *text)
{
	return shmgc_string_n(t, text, strlen(text));
}

shmgc_value shmgc_bytes(shmgc_thread *t, const void *data, size_t size)
{
	void *bytes = form_new(t, FORM_BYTES, size);

	return bytes && size ? memcpy(bytes, data, size) : bytes;
}

int shmgc_as_bool(shmgc_thread *t, shmgc_value value, bool *truth)
{
	if (value != SHMGC_TRUE && value != SHMGC_FALSE)
		return shmgc__wrong_kind(form_of(t, value), "a boolean");
	*truth = value == SHMGC_TRUE;
	return 0;
}

int shmgc_as_int(shmgc_thread *t, shmgc_value value, int64_t *number)
{
	enum form form = form_of(t, value);

	if (form != FORM_INT)
		return shmgc__wrong_kind(form, "an integer");
	*number = int_of(value);
	return 0;
}

int shmgc_as_double(shmgc_thread *t, shmgc_value value, double *number)
{
	enum form form = form_of(t, value);

	if (form != FORM_INT && form != FORM_DOUBLE)
		return shmgc__wrong_kind(form, "a number");
	*number = form == FORM_INT ? (double)int_of(value) : shmgc__double_of(value);
	return 0;
}

const char *shmgc_as_string(shmgc_thread *t, shmgc_value value, struct shmgc_text *text)
{
	enum form form = form_of(t, value);

	if (form != FORM_STRING)
		return no_value(shmgc__wrong_kind(form, "a string"));
	return string_of(value, text);
}

const void *shmgc_as_bytes(shmgc_thread *t, shmgc_value value, size_t *size)
{
	enum form form = form_of(t, value);

	if (form != FORM_BYTES)
		return no_value(shmgc__wrong_kind(form, "bytes"));
	*size = shmgc_length(value);
	return value;
}
