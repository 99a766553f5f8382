/* SPDX-License-Identifier: MIT */
/* What the tests of the library's interface share. */
#ifndef API_H
#define API_H

#include <fnmatch.h>
#include <string.h>

#include "lib/test.h"

/* The call failed with @error, and its message matches a shell pattern. */
#define CHECK_REFUSED(failed, error, pattern)               \
	do {                                                \
		CHECK_ERRNO(failed, error);                 \
		CHECK(!fnmatch(pattern, shmgc_error(), 0)); \
	} while (0)

struct node {
	struct node *next;
	long value;
};

static inline shmgc_type node_type(shmgc_heap *heap)
{
	return MUST(shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_I64(value))));
}

static inline struct node *new_node(shmgc_thread *t, shmgc_type type, long value)
{
	struct node *node = MUST(shmgc_new(t, type));

	node->value = value;
	return node;
}

#endif /* API_H */
