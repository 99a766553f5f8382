// SPDX-License-Identifier: MIT
/* Diagnostics, failures and time. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "test.h"

/* One write for each line, with no buffer that a fork would copy. */
void note(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	dprintf(STDOUT_FILENO, "# %s\n", text);
}

void fail_at(const char *file, int line, const char *format, ...)
{
	int error = errno;
	char text[768];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	note("%s:%d: %s", file, line, text);
	note("process %d, seed %llu; last errno: %s; last shmgc error: %s", getpid(),
	     (unsigned long long)test_seed(), strerror(error), shmgc_error());
	_exit(1);
}

bool soaking(void)
{
	const char *soak = getenv("SHMGC_SOAK");

	return soak && !strcmp(soak, "1");
}

uint64_t scaled(uint64_t brief, uint64_t soak)
{
	return soaking() ? soak : brief;
}

uint64_t repeats(uint64_t brief, uint64_t soak)
{
	const char *kernel = getenv("SHMGC_KERNEL");

	if (kernel && !strcmp(kernel, "debug"))
		soak = soak / 20 > 2 * brief ? soak / 20 : 2 * brief;
	return scaled(brief, soak);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void sleep_ms(unsigned int ms)
{
	struct timespec left = { .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000L };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}
