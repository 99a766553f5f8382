/* SPDX-License-Identifier: MIT */
/* A walk of a capture that finds which holder keeps each object alive. */
#ifndef SHMGC_CLI_WALK_H
#define SHMGC_CLI_WALK_H

#include <shmgc.h>

#define HOLDERS_MAX (UINT16_MAX - 1)

struct tally {
	uint64_t objects, bytes;
};

struct holding {
	struct tally reached; /* by this holder, and by no earlier one */
	uint64_t shared_bytes; /* of those, what a later holder reaches too */
};

struct walk {
	struct tally total;
	uint64_t bad_references;
	struct holding holdings[HOLDERS_MAX];
	struct tally types[SHMGC_TYPE_MASK + 1];
};

/* There is one walk in a process. */
const struct walk *begin_walk(shmgc_heap *heap, const shmgc_capture *capture);

/* The calls must take the holders in rising order. */
void walk_from(uint64_t ref, unsigned int holder);

#endif /* SHMGC_CLI_WALK_H */
