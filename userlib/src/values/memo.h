/* SPDX-License-Identifier: MIT */
/* A bounded table of objects that a builder has made and may use again. */
#ifndef SHMGC_VALUES_MEMO_H
#define SHMGC_VALUES_MEMO_H

#include <shmgc.h>

#define MEMO_WAYS 4

/* The objects are in a scratch array in the heap, and their hashes, never 0, at the same places. */
struct memo {
	uint32_t *hashes;
	uint32_t size;
	uint32_t added;
};

static inline uint32_t memo_hash(uint64_t hash)
{
	return hash >> 32 | 1;
}

static inline uint32_t memo_set(const struct memo *memo, uint32_t hash)
{
	return hash & (memo->size - MEMO_WAYS);
}

/* Gives in turn the objects that have this hash, and then NULL. Start with *@way at 0. */
static inline void *memo_next(const struct memo *memo, void **objects, uint32_t hash,
			      unsigned int *way)
{
	while (memo->size && *way < MEMO_WAYS) {
		uint32_t at = memo_set(memo, hash) + (*way)++;

		if (memo->hashes[at] == hash)
			return objects[at];
	}
	return NULL;
}

/* @home is the field that holds the scratch array. Adding may push another object out. */
int shmgc__memo_add(shmgc_thread *t, struct memo *memo, void **home, uint32_t hash, void *object);
void shmgc__memo_clear(struct memo *memo);

#endif /* SHMGC_VALUES_MEMO_H */
