/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_HASH_H
#define SHMGC_VALUES_HASH_H

#include <shmgc.h>

/* Equal keys have equal hashes, in any heap and at any address. */
uint64_t shmgc__hash(const struct shmgc_key *key, uint64_t seed);

#endif /* SHMGC_VALUES_HASH_H */
