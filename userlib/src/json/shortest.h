/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_JSON_SHORTEST_H
#define SHMGC_JSON_SHORTEST_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

/* digits * 10^exponent */
struct decimal {
	uint64_t digits;
	int exponent;
};

/* The fewest digits that read back as @number, which is finite and not negative. */
struct decimal shmgc__shortest(double number);

SHMGC_END_DECLS_

#endif /* SHMGC_JSON_SHORTEST_H */
