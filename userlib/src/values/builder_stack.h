/* SPDX-License-Identifier: MIT */
/*
 * A builder keeps what it has made on a stack in the heap, under one handle. An open container
 * gathers each LIST_FLAT_MAX items into a part, each LIST_FLAT_MAX parts into a larger one and so
 * on, so the stack stays small and nothing is copied twice. A dictionary does so in two lanes, its
 * keys and its values, which alternate on the stack.
 *
 * A call runs as steps, each inside a section. A step allocates before it changes anything, so
 * one that fails with EAGAIN can run again in a new section.
 */
#ifndef SHMGC_VALUES_BUILDER_STACK_H
#define SHMGC_VALUES_BUILDER_STACK_H

#include "values/dict.h"
#include "values/memo.h"

#define STEP_MORE 1 /* a step's result when it has to run again, besides 0 and -1 */
#define PART_LEVELS 6 /* enough for any heap */

/* The fields of the builder's home: the scratch object that its handle holds. */
enum {
	HOME_STACK,
	HOME_STRINGS,
	HOME_KEYS,
	HOME_MARKS,
	HOME_WORK,
	HOME_EMPTY_LIST,
	HOME_EMPTY_DICT,
	HOMES
};

struct container {
	size_t base; /* on the stack */
	size_t count; /* of items, in all lanes */
	uint16_t pending[PART_LEVELS]; /* what each level has on the stack, the lowest on top */
	uint8_t lanes;
	bool tagged; /* its two items become a tagged value */
	bool closing;
};

struct shmgc_builder {
	shmgc_heap *heap;
	uint64_t serial; /* of the heap's attachment when the handle was made */
	uint64_t seed;
	shmgc_handle handle;

	/* Set while a section is open. If @lingers, it stays so between calls. */
	shmgc_thread *t;
	void **home;
	bool lingers;

	size_t top;
	struct container *open;
	unsigned int depth;
	unsigned int capacity;

	/* Progress on the object in HOME_WORK. */
	size_t copied;
	struct indexing indexing;

	size_t marks;
	struct memo strings;
	struct memo keys;

	int error;
	char *message;

	/* If the heap was full, about what the calls from then on would have needed. */
	uint64_t lacks;
};

static inline void **stack_of(const shmgc_builder *b)
{
	return b->home[HOME_STACK];
}

static inline struct container *innermost(const shmgc_builder *b)
{
	return b->depth ? &b->open[b->depth - 1] : NULL;
}

/* Makes room for one more item, which a push then cannot fail to add. */
int shmgc__builder_prepare(shmgc_builder *b);
void shmgc__builder_push(shmgc_builder *b, shmgc_value value);
/* The step that turns the innermost container into an item of the next. */
int shmgc__builder_close(shmgc_builder *b);

#endif /* SHMGC_VALUES_BUILDER_STACK_H */
