/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_DEBUG_MISUSE_H
#define SHMGC_DEBUG_MISUSE_H

#include <shmgc.h>

#include "base/compiler.h"

/* An object, found by an address in it. */
struct shmgc__place {
	uint64_t object;
	uint64_t size; /* of the payload */
	uint64_t used; /* the same without its padding */
	shmgc_type type;
};

/* Returns 1, 0 if no object contains @address, or -1 if there is no telling. Keeps errno. */
int shmgc__place_find(shmgc_heap *heap, uint64_t address, struct shmgc__place *place);
bool shmgc__place_is_ref(const struct shmgc__place *place, uint64_t address);
/* Whether the word at @address, in the payload, could be a member that the type leaves out. */
bool shmgc__place_is_unlisted(const struct shmgc__place *place, uint64_t address);

#define SHMGC__PLACE_SIZE 640
/* Names the field and the type at @address, in @text, which it returns. */
const char *shmgc__place_name(shmgc_heap *heap, uint64_t address, char text[SHMGC__PLACE_SIZE]);

SHMGC__PRINTF(1, 2) __attribute__((__noreturn__)) void shmgc__misuse(const char *format, ...);
/* Reports a write to @address, which is in no object's payload. @remark ends the sentence. */
__attribute__((__noreturn__)) void shmgc__misuse_overrun(shmgc_heap *heap, uint64_t address,
							 const char *remark);
/* The same for a header that has changed, unless the library has changed it. */
void shmgc__misuse_header(shmgc_heap *heap, uint64_t address, const char *remark);

#endif /* SHMGC_DEBUG_MISUSE_H */
