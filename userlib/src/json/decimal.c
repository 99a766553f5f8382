// SPDX-License-Identifier: MIT
/*
 * Dragonbox finds a double's digits, and the C library reads them. Numbers of up to 15 digits, which
 * most are, take a shortcut: such an integer and its power of ten are exact doubles, so their
 * quotient is correctly rounded.
 */
#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "json/decimal.h"
#include "json/shortest.h"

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

size_t shmgc__print_double(char *out, double number)
{
	struct decimal decimal = shmgc__shortest(fabs(number));
	char digits[DECIMAL_SIZE], *at = out;
	int count, point;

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
	int err;

	if (parse_quickly(text, size, number))
		return 0;
	plain = newlocale(LC_ALL_MASK, "C", NULL);
	if (!plain)
		return -ENOMEM;
	errno = 0;
	*number = strtod_l(text, NULL, plain);
	err = errno == ERANGE && (isinf(*number) || *number == 0) ? -ERANGE : 0;
	freelocale(plain);
	return err;
}
