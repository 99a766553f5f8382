/* SPDX-License-Identifier: MIT */
/* What the benchmark programs share. Each prints its figures as lines of "figure NAME VALUE". */
#ifndef BENCH_H
#define BENCH_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MIB (1UL << 20)
#define FIGURE_FORMAT "figure %s %.15g\n"

static inline _Noreturn void die(const char *why)
{
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, why);
	exit(1);
}

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Argument @index as a positive number, or @fallback if there are fewer arguments. */
static inline long argument(int argc, char **argv, int index, long fallback)
{
	char *end;
	long value;

	if (index >= argc)
		return fallback;
	value = strtol(argv[index], &end, 0);
	if (*end || value <= 0)
		die("expected a positive number; the usage is at the top of the source");
	return value;
}

/* A number below @limit. The Java programs have the same generator. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 24) % limit;
}

static inline void figure(const char *name, double value)
{
	printf(FIGURE_FORMAT, name, value);
}

/* @unseen is memory that the resident set may leave out, as it does the module's. */
static inline void figure_peak(double unseen)
{
	FILE *status = fopen("/proc/self/status", "r");
	double kib = 0;
	char line[256];

	if (!status)
		die("cannot read /proc/self/status");
	while (fgets(line, sizeof(line), status) && sscanf(line, "VmHWM: %lf", &kib) != 1)
		;
	fclose(status);
	figure("peak_mib", (kib * 1024 > unseen ? kib * 1024 : unseen) / MIB);
}

#endif /* BENCH_H */
