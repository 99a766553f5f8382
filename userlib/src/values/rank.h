/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_RANK_H
#define SHMGC_VALUES_RANK_H

#include <shmgc.h>

/*
 * A key's place in the order of shmgc__key_compare(), roughly: a lesser key never has a greater
 * rank. Ordered maps store ranks, so this is part of their format.
 */
uint64_t shmgc__key_rank(const struct shmgc_key *key);

#endif /* SHMGC_VALUES_RANK_H */
