// SPDX-License-Identifier: MIT
/* Deadlines, which are times on CLOCK_MONOTONIC. */
#include <time.h>

#include <shmgc.h>

uint64_t shmgc_deadline_after(uint64_t nanoseconds)
{
	struct timespec now;
	uint64_t deadline;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (__builtin_add_overflow(now.tv_sec * 1000000000ULL + now.tv_nsec, nanoseconds,
				   &deadline))
		return SHMGC_FOREVER;
	return deadline;
}
