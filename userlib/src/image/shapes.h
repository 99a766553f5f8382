/* SPDX-License-Identifier: MIT */
/* How long the objects of each type are and where their references lie, for walking them fast. */
#ifndef SHMGC_IMAGE_SHAPES_H
#define SHMGC_IMAGE_SHAPES_H

#include <shmgc.h>

#include "base/compiler.h"
#include "runtime/type.h"

#define WORD_SIZE 8
#define CACHE_LINE_WORDS 8
#define BLOCK_WORDS 64 /* that one word of a bitmap covers */

/*
 * @slots are the positions of the references, in words: the fixed part's, then an element's.
 * @client_word counts from the header to a client's id, or is 0. Of the library's own types, those
 * with a field "client" have one. It is saved as 0, since ids start afresh with the module.
 */
struct shape {
	const struct shmgc__type *type;
	uint32_t *slots;
	uint32_t fixed_slots;
	uint32_t element_slots;
	uint32_t client_word;
	bool is_weak;
};

/* The type with the id 1 comes first. */
struct shapes {
	struct shape *table;
	uint32_t count;
};

/* For all the types that the heap has now. Free them after a failure too. */
int shmgc__shapes_load(struct shapes *shapes, shmgc_heap *heap);
void shmgc__shapes_free(struct shapes *shapes);

/* Takes any word. Returns NULL unless it can be a header; @words then includes the header. */
static inline const struct shape *shape_of(const struct shapes *shapes, uint64_t header,
					   uint64_t *words)
{
	uint64_t length = header >> SHMGC_LENGTH_SHIFT;
	/* The spare bits count as part of the id, so they have to be 0. */
	uint32_t index = (header & ((1U << SHMGC_LENGTH_SHIFT) - 1)) - 1;
	const struct shape *shape;

	if (unlikely(index >= shapes->count))
		return NULL;
	shape = &shapes->table[index];
	if (unlikely(length && !shape->type->info.element_size))
		return NULL;
	*words = 1 + shmgc__payload_size(&shape->type->info, length) / WORD_SIZE;
	return shape;
}

static inline bool is_pointer(uint64_t ref)
{
	return ref && !(ref & 1);
}

/* Goes through the references of one object. */
struct slots {
	const struct shape *shape;
	const uint32_t *next, *end;
	uint64_t part; /* where the fixed part or the current element starts */
	uint64_t next_part;
	uint64_t elements; /* that are left */
};

static inline struct slots slots_of(const struct shape *shape, uint64_t header)
{
	return (struct slots){
		.shape = shape,
		.next = shape->slots,
		.end = shape->slots + shape->fixed_slots,
		.part = 1,
		.next_part = 1 + shape->type->info.size / WORD_SIZE,
		.elements = shape->element_slots ? header >> SHMGC_LENGTH_SHIFT : 0,
	};
}

/* The words from the object's header to its next reference, or 0 if it has no more. */
static inline uint64_t next_slot(struct slots *slots)
{
	const struct shape *shape = slots->shape;

	if (slots->next == slots->end) {
		if (!slots->elements)
			return 0;
		slots->elements--;
		slots->next = shape->slots + shape->fixed_slots;
		slots->end = slots->next + shape->element_slots;
		slots->part = slots->next_part;
		slots->next_part += shape->type->info.element_size / WORD_SIZE;
	}
	return slots->part + *slots->next++;
}

#endif /* SHMGC_IMAGE_SHAPES_H */
