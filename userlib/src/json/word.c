// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "json/decimal.h"
#include "json/word.h"

/* Steps over digits, and says whether there were any. */
static bool skip_digits(const char **at)
{
	const char *start = *at;

	while (**at >= '0' && **at <= '9')
		++*at;
	return *at != start;
}

/* Whether @at is all that may follow the integer part of a number. */
static bool is_fraction_and_exponent(const char *at)
{
	if (*at == '.') {
		at++;
		if (!skip_digits(&at))
			return false;
	}
	if (*at == 'e' || *at == 'E') {
		at += at[1] == '+' || at[1] == '-' ? 2 : 1;
		if (!skip_digits(&at))
			return false;
	}
	return !*at;
}

static int build_large_integer(shmgc_builder *builder, const char *word, size_t size)
{
	/* A builder repeats its first failure. */
	shmgc_build_tagged(builder);
	shmgc_build_string(builder, SHMGC_TAG_INT, strlen(SHMGC_TAG_INT));
	shmgc_build_string(builder, word, size);
	return shmgc_build_end(builder);
}

static int build_double(shmgc_builder *builder, const char *word, size_t size)
{
	double number;
	int err = shmgc__parse_double(word, size, &number);

	if (err == -ERANGE)
		return shmgc__fail(ERANGE, "the number is too large or too small for a double");
	return err ? shmgc__fail_no_memory() : shmgc_build_double(builder, number);
}

enum json_fault shmgc__build_word(shmgc_builder *builder, const char *word, size_t size)
{
	const char *digits = word + (*word == '-'), *rest = digits;
	bool numeric = skip_digits(&rest) && (*digits != '0' || rest == digits + 1);
	int64_t integer;
	int err;

	if (numeric && !*rest && shmgc__parse_int(word, size, &integer))
		err = shmgc_build_int(builder, integer);
	else if (numeric && !*rest)
		err = build_large_integer(builder, word, size);
	else if (numeric && is_fraction_and_exponent(rest))
		err = build_double(builder, word, size);
	else if (!strcmp(word, "NaN"))
		err = shmgc_build_double(builder, NAN);
	else if (!strcmp(digits, "Infinity"))
		err = shmgc_build_double(builder, *word == '-' ? -INFINITY : INFINITY);
	else
		return FAULT_WORD;
	return err ? FAULT_REFUSED : FAULT_NONE;
}
