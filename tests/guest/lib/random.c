// SPDX-License-Identifier: MIT
/* Seeded random numbers, by the SplitMix64 method. */
#include <stdlib.h>

#include "test.h"

static uint64_t seed = 1;

static void __attribute__((constructor)) choose_seed(void)
{
	const char *text = getenv("SHMGC_SEED");

	if (text)
		seed = strtoull(text, NULL, 0);
	else if (soaking())
		seed = now_ns();
}

uint64_t test_seed(void)
{
	return seed;
}

uint64_t mix64(uint64_t value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

struct rng rng_stream(uint64_t stream)
{
	return (struct rng){ mix64(mix64(seed) + stream) };
}

uint64_t rng_next(struct rng *rng)
{
	rng->state += 0x9e3779b97f4a7c15ULL;
	return mix64(rng->state);
}

uint64_t rng_below(struct rng *rng, uint64_t bound)
{
	return rng_next(rng) % bound;
}
