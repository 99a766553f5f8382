// SPDX-License-Identifier: GPL-2.0
/* The kernel's functions that do not depend on how collectors are scheduled. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <linux/string.h>
#include <linux/wait_bit.h>

wait_queue_head_t host_var_queue;

void pr_err(const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
}

void host_panic(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: %s\n", file, line, what);
	abort();
}

void *memchr_inv(const void *start, int byte, size_t size)
{
	u64 word, pattern = (u8)byte * (U64_MAX / U8_MAX);
	const u8 *at = start, *end = at + size;

	for (; (size_t)(end - at) >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		if (word != pattern)
			break;
	}
	while (at < end && *at == (u8)byte)
		at++;
	return at < end ? (void *)at : NULL;
}
