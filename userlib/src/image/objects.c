// SPDX-License-Identifier: MIT
/*
 * The objects are read once, in order, straight into the heap. A reference to an earlier one is
 * resolved at once. One to a later one is stored with bit 0 set, and resolved at the end. So a
 * cycle that runs around the section, while this waits for its input, finds nothing impossible.
 */
#include <stdlib.h>

#include "base/error.h"
#include "image/objects.h"

struct placed_block {
	uint64_t starts; /* a bit for each header */
	uint64_t pending; /* and for each reference to a later object */
	size_t run; /* the one that has the block's first word */
};

struct run {
	uint64_t position;
	uint64_t *memory;
};

static inline uint64_t *memory_at(const struct placement *placement, uint64_t position)
{
	const struct run *run = &placement->runs[placement->blocks[position / BLOCK_WORDS].run];

	while (run + 1 < placement->runs + placement->run_count && run[1].position <= position)
		run++;
	return run->memory + (position - run->position);
}

static inline int resolve(const struct placement *placement, uint64_t *ref)
{
	uint64_t position = *ref / WORD_SIZE - 1;

	if (unlikely(*ref % WORD_SIZE || position >= placement->words ||
		     !(placement->blocks[position / BLOCK_WORDS].starts >> position % BLOCK_WORDS &
		       1)))
		return shmgc__fail_malformed("a reference leads to no object");
	*ref = (uintptr_t)(memory_at(placement, position) + 1);
	return 0;
}

int shmgc__objects_resolve(const struct placement *placement, uint64_t *ref)
{
	return is_pointer(*ref) ? resolve(placement, ref) : 0;
}

static int add_run(struct placement *placement, uint64_t position, uint64_t *memory)
{
	if (placement->run_count == placement->run_capacity) {
		size_t capacity = 2 * placement->run_capacity + 64;
		struct run *runs = reallocarray(placement->runs, capacity, sizeof(*runs));

		if (!runs)
			return shmgc__fail_no_memory();
		placement->runs = runs;
		placement->run_capacity = capacity;
	}
	placement->runs[placement->run_count++] = (struct run){ position, memory };
	return 0;
}

/* The heap's limit has been raised out of the way, so it is not the cause. */
static void *fail_allocation(const struct placement *placement, uint64_t position)
{
	if (errno == EAGAIN)
		shmgc__fail(
			ENOMEM,
			"the user's quota, the cgroup or the system has run out of memory after %lu of the image's %lu bytes of objects",
			position * WORD_SIZE, placement->words * WORD_SIZE);
	return NULL;
}

/* Makes an object of @words at @position, and returns the address of its header, or NULL. */
static inline uint64_t *place(struct placement *placement, shmgc_type type, uint64_t length,
			      uint64_t position, uint64_t words)
{
	uint64_t *object = type->element_size ? shmgc_new_array(placement->t, type, length) :
						shmgc_new(placement->t, type);
	const struct run *last = position ? &placement->runs[placement->run_count - 1] : NULL;

	if (unlikely(!object))
		return fail_allocation(placement, position);
	object--;
	if (unlikely(!last || last->memory + (position - last->position) != object) &&
	    add_run(placement, position, object))
		return NULL;

	placement->blocks[position / BLOCK_WORDS].starts |= 1ULL << position % BLOCK_WORDS;
	for (uint64_t block = (position + BLOCK_WORDS - 1) / BLOCK_WORDS;
	     block * BLOCK_WORDS < position + words; block++)
		placement->blocks[block].run = placement->run_count - 1;
	placement->count++;
	return object;
}

static inline int read_plain(struct stream *stream, uint64_t *to, uint64_t words)
{
	if (words > 4)
		return shmgc__stream_read(stream, to, words * WORD_SIZE);
	while (words--) {
		if (stream_read_word(stream, to++))
			return -1;
	}
	return 0;
}

/* @position is that of @slot. */
static inline int read_slot(struct placement *placement, struct stream *stream, uint64_t *slot,
			    uint64_t position)
{
	uint64_t ref;

	if (stream_read_word(stream, &ref))
		return -1;
	if (is_pointer(ref) && ref / WORD_SIZE > position) {
		placement->blocks[position / BLOCK_WORDS].pending |= 1ULL << position % BLOCK_WORDS;
		ref |= 1;
	} else if (is_pointer(ref) && resolve(placement, &ref)) {
		return -1;
	}
	if (ref)
		shmgc_store_(placement->t, slot, ref);
	return 0;
}

/* Advances *@position past the object. */
static inline int read_object(struct placement *placement, struct stream *stream,
			      uint64_t *position)
{
	uint64_t header, words, slot, next = 1, *object;
	const struct shape *shape;
	struct slots slots;

	if (stream_read_word(stream, &header))
		return -1;
	shape = shape_of(&placement->shapes, header, &words);
	if (unlikely(!shape || words > placement->words - *position))
		return shmgc__fail_malformed("an object has an impossible header");
	object = place(placement, &shape->type->info, header >> SHMGC_LENGTH_SHIFT, *position,
		       words);
	if (unlikely(!object))
		return -1;

	for (slots = slots_of(shape, header); (slot = next_slot(&slots)); next = slot + 1) {
		if (read_plain(stream, &object[next], slot - next) ||
		    read_slot(placement, stream, &object[slot], *position + slot))
			return -1;
	}
	*position += words;
	return read_plain(stream, &object[next], words - next);
}

static int resolve_pending(const struct placement *placement)
{
	for (uint64_t first = 0; first < placement->words; first += BLOCK_WORDS) {
		uint64_t bits = placement->blocks[first / BLOCK_WORDS].pending;

		for (; bits; bits &= bits - 1) {
			uint64_t *slot = memory_at(placement, first + __builtin_ctzll(bits));
			uint64_t ref = *slot - 1;

			if (resolve(placement, &ref))
				return -1;
			shmgc_store_(placement->t, slot, ref);
		}
	}
	return 0;
}

int shmgc__objects_read(struct placement *placement, shmgc_thread *t, struct stream *stream,
			uint64_t bytes)
{
	*placement = (struct placement){ .t = t, .words = bytes / WORD_SIZE };
	if (shmgc__shapes_load(&placement->shapes, shmgc_thread_heap(t)))
		return -1;
	placement->blocks = calloc(placement->words / BLOCK_WORDS + 1, sizeof(*placement->blocks));
	if (!placement->blocks)
		return shmgc__fail_no_memory();
	for (uint64_t position = 0; position < placement->words;) {
		if (read_object(placement, stream, &position))
			return -1;
	}
	return resolve_pending(placement);
}

void shmgc__objects_free(struct placement *placement)
{
	shmgc__shapes_free(&placement->shapes);
	free(placement->blocks);
	free(placement->runs);
}
