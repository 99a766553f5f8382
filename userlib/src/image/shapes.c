// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "image/shapes.h"
#include "runtime/layout.h"

/* Counts the bits for @size bytes, and stores their positions unless @slots is NULL. */
static uint32_t list_slots(const uint64_t *bitmap, uint32_t size, uint32_t *slots)
{
	uint32_t count = 0;

	for (uint32_t first = 0; first * WORD_SIZE < size; first += BLOCK_WORDS) {
		for (uint64_t bits = *bitmap++; bits; bits &= bits - 1, count++) {
			if (slots)
				slots[count] = first + __builtin_ctzll(bits);
		}
	}
	return count;
}

static uint32_t find_client_word(const struct shmgc__type *type)
{
	const struct shmgc_field *field = shmgc__field_named(&type->spec, "client");

	if (!field || strncmp(type->name, "shmgc.", strlen("shmgc.")) ||
	    field->kind != SHMGC_KIND_U64 || field->offset >= type->info.size)
		return 0;
	return 1 + field->offset / WORD_SIZE;
}

static int load_shape(struct shape *shape, shmgc_type info)
{
	const struct shmgc__type *type = shmgc__type_of(info);

	shape->type = type;
	shape->is_weak = type->is_weak;
	shape->client_word = find_client_word(type);
	shape->fixed_slots = list_slots(type->refs.fixed, info->size, NULL);
	shape->element_slots = list_slots(type->refs.element, info->element_size, NULL);
	shape->slots = calloc(shape->fixed_slots + shape->element_slots + 1, sizeof(*shape->slots));
	if (!shape->slots)
		return shmgc__fail_no_memory();
	list_slots(type->refs.fixed, info->size, shape->slots);
	list_slots(type->refs.element, info->element_size, shape->slots + shape->fixed_slots);
	return 0;
}

int shmgc__shapes_load(struct shapes *shapes, shmgc_heap *heap)
{
	struct shmgc_heap_stats stats;

	*shapes = (struct shapes){};
	if (shmgc_get_stats(heap, &stats))
		return -1;
	shapes->table = calloc(stats.types + 1, sizeof(*shapes->table));
	if (!shapes->table)
		return shmgc__fail_no_memory();
	for (; shapes->count < stats.types; shapes->count++) {
		shmgc_type type = shmgc_type_by_id(heap, shapes->count + 1);

		if (!type || load_shape(&shapes->table[shapes->count], type))
			return -1;
	}
	return 0;
}

void shmgc__shapes_free(struct shapes *shapes)
{
	for (uint32_t i = 0; i < shapes->count; i++)
		free(shapes->table[i].slots);
	free(shapes->table);
}
