// SPDX-License-Identifier: MIT
/*
 * The C library does the hard conversions. Numbers of up to 15 digits, which most are, take a
 * shortcut: such an integer and the powers of ten up to 22 are exact doubles, so their quotient
 * is correctly rounded.
 */
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json/decimal.h"

#define EXACT_LIMIT 1e15
#define EXACT_POWER_MAX 22

/* digits * 10^exponent */
struct decimal {
	uint64_t digits;
	int exponent;
};

size_t shmgc__print_uint(char *out, uint64_t number)
{
	char digits[20];
	size_t at = sizeof(digits);

	do {
		digits[--at] = '0' + number % 10;
		number /= 10;
	} while (number);
	memcpy(out, digits + at, sizeof(digits) - at);
	return sizeof(digits) - at;
}

size_t shmgc__print_int(char *out, int64_t number)
{
	if (number >= 0)
		return shmgc__print_uint(out, number);
	*out = '-';
	return 1 + shmgc__print_uint(out + 1, -(uint64_t)number);
}

static bool shorten_quickly(double number, struct decimal *result)
{
	double power = 1;

	for (int places = 0; places <= EXACT_POWER_MAX && number * power < EXACT_LIMIT; places++) {
		result->digits = number * power + 0.5;
		result->exponent = -places;
		if (result->digits / power == number)
			return true;
		power *= 10;
	}
	return false;
}

/* Only the digits and the exponent are read, so the locale's decimal point does not matter. */
static struct decimal round_to(double number, int precision)
{
	struct decimal result = { 0 };
	char text[2 * DECIMAL_SIZE], *at;

	snprintf(text, sizeof(text), "%.*e", precision - 1, number);
	for (at = text; *at != 'e'; at++)
		if (isdigit((unsigned char)*at))
			result.digits = result.digits * 10 + *at - '0';
	result.exponent = atoi(at + 1) - (precision - 1);
	return result;
}

static bool reads_back(struct decimal decimal, double number)
{
	char text[2 * DECIMAL_SIZE];

	snprintf(text, sizeof(text), "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
	return strtod(text, NULL) == number;
}

static struct decimal shorten(double number)
{
	struct decimal result;
	int exponent;

	if (shorten_quickly(number, &result))
		return result;
	for (int precision = number < DBL_MIN ? 1 : DBL_DIG; precision < 17; precision++) {
		result = round_to(number, precision);
		if (reads_back(result, number))
			return result;
		/* Doubles lie twice as far apart above a power of two, so rounding up may do. */
		result.digits++;
		if (frexp(number, &exponent) == 0.5 && reads_back(result, number))
			return result;
	}
	return round_to(number, 17);
}

size_t shmgc__print_double(char *out, double number)
{
	struct decimal decimal = shorten(fabs(number));
	char digits[DECIMAL_SIZE], *at = out;
	int count, point;

	while (decimal.digits && decimal.digits % 10 == 0) {
		decimal.digits /= 10;
		decimal.exponent++;
	}
	count = shmgc__print_uint(digits, decimal.digits);
	point = count + decimal.exponent;
	if (signbit(number))
		*at++ = '-';

	if (point < -3 || point > 16) {
		*at++ = digits[0];
		if (count > 1)
			*at++ = '.';
		at = mempcpy(at, digits + 1, count - 1);
		*at++ = 'e';
		return at - out + shmgc__print_int(at, point - 1);
	}
	for (int i = point > 0 ? 0 : point - 1; i < count || i <= point; i++) {
		if (i == point)
			*at++ = '.';
		*at++ = i >= 0 && i < count ? digits[i] : '0';
	}
	return at - out;
}

bool shmgc__parse_int(const char *text, size_t size, int64_t *number)
{
	bool negative = size && *text == '-';
	uint64_t sum = 0;

	text += negative;
	size -= negative;
	if (!size || size > 19 || (*text == '0' && size > 1))
		return false;
	for (size_t i = 0; i < size; i++) {
		if (text[i] < '0' || text[i] > '9')
			return false;
		sum = sum * 10 + text[i] - '0';
	}
	*number = negative ? -sum : sum;
	return sum <= (uint64_t)INT64_MAX + negative;
}

static bool parse_quickly(const char *text, size_t size, double *number)
{
	bool negative = *text == '-', fraction = false;
	uint64_t digits = 0, power = 1;

	if (size - negative > DBL_DIG + 1)
		return false;
	for (size_t i = negative; i < size; i++) {
		if (text[i] == '.') {
			fraction = true;
		} else if (text[i] >= '0' && text[i] <= '9') {
			digits = digits * 10 + text[i] - '0';
			power *= fraction ? 10 : 1;
		} else {
			return false;
		}
	}
	*number = (double)digits / power;
	if (negative)
		*number = -*number;
	return true;
}

int shmgc__parse_double(const char *text, size_t size, double *number)
{
	locale_t plain;
	char *copy;
	int err = -ENOMEM;

	if (parse_quickly(text, size, number))
		return 0;
	copy = strndup(text, size);
	plain = newlocale(LC_ALL_MASK, "C", NULL);
	if (copy && plain) {
		errno = 0;
		*number = strtod_l(copy, NULL, plain);
		err = errno == ERANGE && (isinf(*number) || *number == 0) ? -ERANGE : 0;
	}
	if (plain)
		freelocale(plain);
	free(copy);
	return err;
}
