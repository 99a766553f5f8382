/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_DEBUG_MISUSE_H
#define SHMGC_DEBUG_MISUSE_H

#include <shmgc.h>

#include "base/compiler.h"

/* An object, found by an address in it. */
struct shmgc__place {
	uint64_t object;
	uint64_t size; /* of the payload */
	shmgc_type type;
};

/* Returns 1, 0 if no object contains @address, or -1 if there is no telling. Keeps errno. */
int shmgc__place_find(shmgc_heap *heap, uint64_t address, struct shmgc__place *place);
bool shmgc__place_is_ref(const struct shmgc__place *place, uint64_t address);

#define SHMGC__PLACE_SIZE 640
/* Names the field and the type at @address, in @text, which it returns. */
const char *shmgc__place_name(shmgc_heap *heap, uint64_t address, char text[SHMGC__PLACE_SIZE]);

SHMGC__PRINTF(1, 2) __attribute__((__noreturn__)) void shmgc__misuse(const char *format, ...);

#endif /* SHMGC_DEBUG_MISUSE_H */
