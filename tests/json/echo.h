/* SPDX-License-Identifier: MIT */
/* A builder that needs no heap: it writes what it is given as JSON again. */
#ifndef TESTS_JSON_ECHO_H
#define TESTS_JSON_ECHO_H

#include <stdio.h>

#include <shmgc.h>

struct level {
	char closer; /* 0 for a tagged integer */
	size_t count;
};

struct shmgc_builder {
	FILE *out;
	bool failed;
	unsigned int depth;
	struct level levels[SHMGC_DEPTH_MAX + 1]; /* the first is the top level */
};

#endif /* TESTS_JSON_ECHO_H */
