// SPDX-License-Identifier: GPL-2.0
/* The default arena and quota, for address spaces that no guest has. */
#include <stdio.h>

#include "base/placement.h"

/* What a heap of 1 GiB takes of the arena. */
#define DEFAULT_SLICE (33ULL * SZ_256M)
#define ASAN_ALLOCATOR_START 0x500000000000ULL

/**
 * struct platform - one kind of machine, and what its defaults must give
 * @name: of the case
 * @bits: in an address; the module counts at most 47
 * @has_window: it is x86-64
 * @shadow_end: where AddressSanitizer's shadow ends
 * @legacy_mmap: where the legacy layout starts its mappings
 * @programs: the lowest address of a position-independent program
 * @heaps: how many of the default size one user must be able to make
 */
static const struct platform {
	const char *name;
	unsigned int bits;
	bool has_window;
	u64 shadow_end;
	u64 legacy_mmap;
	u64 programs;
	u64 heaps;
} platforms[] = {
	{ "x86-64", 47, true, 0x10007fff8000, 0x2aaaaaaab000, 0x555555554000, 496 },
	{ "arm64, 39 bits", 39, false, 0x2000000000, 0x2000000000, 0x5555555000, 9 },
	{ "arm64, 42 bits", 42, false, 0x9000000000, 0x10000000000, 0x2aaaaaa0000, 72 },
	{ "arm64, 48 bits", 47, false, 0x201000000000, 0x400000000000, 0xaaaaaaaaa000, 496 },
};

static const char *fault_of(const struct platform *platform)
{
	u64 space = BIT_ULL(platform->bits), size = shmgc_default_arena_size(space);
	u64 base = shmgc_default_arena_base(space, size, platform->has_window), end = base + size;
	u64 user_span = shmgc_default_user_span(size);

	if (!IS_ALIGNED(base | size, SZ_128M))
		return "it is not aligned";
	if (base < platform->shadow_end || end > platform->programs)
		return "it overlaps the shadow or the programs";
	if (end > platform->legacy_mmap && base < platform->legacy_mmap + space / 8)
		return "it leaves the legacy layout no room";
	if (user_span / DEFAULT_SLICE < platform->heaps)
		return "a user gets too few heaps";
	if (user_span > size / 2)
		return "one user can take more than half";
	if (platform->has_window && (base > SHMGC_WINDOW_START || end < SHMGC_WINDOW_END))
		return "it lacks the sanitizers' window";
	if (base < ASAN_ALLOCATOR_START && base + 2 * user_span > ASAN_ALLOCATOR_START)
		return "two users' heaps reach AddressSanitizer's allocator";
	return NULL;
}

int main(void)
{
	int status = 0;

	printf("1..%zu\n", ARRAY_SIZE(platforms));
	for (size_t i = 0; i < ARRAY_SIZE(platforms); i++) {
		const char *fault = fault_of(&platforms[i]);

		if (fault)
			status = printf("# %s\n", fault) != 0;
		printf("%s %zu %s\n", fault ? "not ok" : "ok", i + 1, platforms[i].name);
	}
	return status;
}
