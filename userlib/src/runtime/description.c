// SPDX-License-Identifier: MIT
/*
 * The description of a type's fields, which the kernel keeps as opaque bytes.
 *
 * It is a struct header, the trailing array's name, and for each field in order
 * of offset a struct record and its name. Names end in NUL, and nothing is
 * padded. The kernel compares descriptions byte for byte, so every version of
 * the library must encode a given spec in the same way. Any client can write one.
 */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "runtime/description.h"

#define MAGIC "SGT"
#define FORMAT 1

struct header {
	char magic[3];
	uint8_t format;
	uint32_t fields;
};

struct record {
	uint32_t kind;
	uint32_t offset;
	uint32_t size;
	uint32_t count;
};

struct reader {
	const char *next;
	size_t left;
};

char *shmgc__description_encode(const struct shmgc_type_spec *spec, uint32_t *size)
{
	struct header header = { .format = FORMAT };
	const char *array_name = spec->array_name ?: "";
	size_t total = sizeof(header) + strlen(array_name) + 1;
	const struct shmgc_field *field;
	char *description, *next;

	for (field = spec->fields; field->name; field++, header.fields++)
		total += sizeof(struct record) + strlen(field->name) + 1;
	if (total > SHMGC_TYPE_DESCRIPTION_MAX) {
		shmgc__fail(
			E2BIG,
			"type \"%s\" takes %zu bytes to describe, and the limit is %u; list fewer fields",
			spec->name, total, SHMGC_TYPE_DESCRIPTION_MAX);
		return NULL;
	}
	description = malloc(total);
	if (!description) {
		shmgc__fail_no_memory();
		return NULL;
	}
	memcpy(header.magic, MAGIC, sizeof(header.magic));
	next = mempcpy(description, &header, sizeof(header));
	next = stpcpy(next, array_name) + 1;
	for (field = spec->fields; field->name; field++) {
		struct record record = { field->kind, field->offset, field->size, field->count };

		next = mempcpy(next, &record, sizeof(record));
		next = stpcpy(next, field->name) + 1;
	}
	*size = total;
	return description;
}

static bool take(struct reader *reader, void *to, size_t size)
{
	if (size > reader->left)
		return false;
	memcpy(to, reader->next, size);
	reader->next += size;
	reader->left -= size;
	return true;
}

static const char *take_name(struct reader *reader)
{
	const char *name = reader->next;
	size_t length = strnlen(name, reader->left);

	if (length == reader->left)
		return NULL;
	reader->next += length + 1;
	reader->left -= length + 1;
	return name;
}

static bool take_field(struct reader *reader, struct shmgc_field *field)
{
	struct record record;

	if (!take(reader, &record, sizeof(record)))
		return false;
	*field = (struct shmgc_field){ take_name(reader), record.kind, record.offset, record.size,
				       record.count };
	return field->name;
}

int shmgc__description_decode(struct shmgc_type_spec *spec, const char *description, uint32_t size)
{
	struct reader reader = { description, size };
	struct shmgc_field *fields;
	const char *array_name;
	struct header header;

	if (!take(&reader, &header, sizeof(header)) ||
	    memcmp(header.magic, MAGIC, sizeof(header.magic)) || header.format != FORMAT)
		return 0;
	array_name = take_name(&reader);
	if (!array_name || header.fields > reader.left / sizeof(struct record))
		return 0;
	fields = calloc(header.fields + 1, sizeof(*fields));
	if (!fields)
		return shmgc__fail_no_memory();
	for (uint32_t i = 0; i < header.fields; i++) {
		if (!take_field(&reader, &fields[i])) {
			free(fields);
			return 0;
		}
	}
	spec->array_name = *array_name ? array_name : NULL;
	spec->fields = fields;
	return 1;
}
