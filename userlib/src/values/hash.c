// SPDX-License-Identifier: MIT
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "values/hash.h"
#include "values/key.h"

_Static_assert(XXH_VERSION_NUMBER >= 800, "XXH3 is part of the format, and is stable from 0.8.0");

uint64_t shmgc__hash(const struct shmgc_key *key, uint64_t seed)
{
	struct shmgc_key identity = key_identity(key);
	size_t size;
	const void *data = key_data(&identity, &size);

	return XXH3_64bits_withSeed(data, size, seed + identity.kind);
}
