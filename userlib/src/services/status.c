// SPDX-License-Identifier: MIT
/* Counting what a message's bytes amount to. */
#include "base/error.h"
#include "runtime/type.h"

/* A run of bytes, as a fixed part and then items of a type. */
struct shape {
	uint64_t head; /* bytes in the fixed part, of which there are fewer in a short run */
	uint64_t item_start; /* where an item's fields are in the type */
	uint64_t item_size;
	uint64_t items;
	uint64_t rest; /* bytes after the last whole item */
};

static int measure(const struct shmgc_status *status, shmgc_type type, struct shape *shape)
{
	uint64_t bytes;

	if (!status || !type)
		return shmgc__fail_null(status ? "type" : "status");
	shape->item_start = type->element_size ? type->size : 0;
	shape->item_size = type->element_size ?: type->size;
	shape->head = status->bytes < shape->item_start ? status->bytes : shape->item_start;
	bytes = status->bytes - shape->head;
	shape->items = shape->item_size ? bytes / shape->item_size : 0;
	shape->rest = bytes - shape->items * shape->item_size;
	return 0;
}

static int fail_partial(const struct shmgc_status *status, shmgc_type type, const char *unit)
{
	return shmgc__fail(EDOM, "%llu bytes end inside %s of \"%s\"", status->bytes, unit,
			   shmgc__type_of(type)->name);
}

int64_t shmgc_status_items(const struct shmgc_status *status, shmgc_type type)
{
	struct shape shape = {};

	if (measure(status, type, &shape))
		return -1;
	if (shape.rest || (shape.head && shape.head < shape.item_start))
		return fail_partial(status, type, "an item");
	return shape.items;
}

/* The basic elements in @size bytes from offset @start, or -1 if those end inside one. */
static int64_t elements_in(shmgc_type type, uint64_t start, uint64_t size)
{
	const struct shmgc_field *field = shmgc_type_describe(type)->fields;
	int64_t count = 0;

	for (; field && field->name; field++) {
		uint64_t unit = field->size / (field->count ?: 1), covered;

		if (!unit || field->offset < start || field->offset >= start + size)
			continue;
		covered = start + size - field->offset;
		if (covered > field->size)
			covered = field->size;
		if (covered % unit)
			return -1;
		count += covered / unit;
	}
	return count;
}

int64_t shmgc_status_elements(const struct shmgc_status *status, shmgc_type type)
{
	struct shape shape = {};
	int64_t head, rest;

	if (measure(status, type, &shape))
		return -1;
	head = elements_in(type, 0, shape.head);
	rest = elements_in(type, shape.item_start, shape.rest);
	if (head < 0 || rest < 0)
		return fail_partial(status, type, "a basic element");
	return head + shape.items * elements_in(type, shape.item_start, shape.item_size) + rest;
}
