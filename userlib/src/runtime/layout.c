// SPDX-License-Identifier: MIT
/* Checking and comparing the fields of types. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "runtime/layout.h"

static const struct kind {
	const char *name;
	uint32_t width; /* 0 for any */
} kinds[] = {
	[SHMGC_KIND_REF] = { "REF", 8 },     [SHMGC_KIND_I8] = { "I8", 1 },
	[SHMGC_KIND_I16] = { "I16", 2 },     [SHMGC_KIND_I32] = { "I32", 4 },
	[SHMGC_KIND_I64] = { "I64", 8 },     [SHMGC_KIND_U8] = { "U8", 1 },
	[SHMGC_KIND_U16] = { "U16", 2 },     [SHMGC_KIND_U32] = { "U32", 4 },
	[SHMGC_KIND_U64] = { "U64", 8 },     [SHMGC_KIND_F32] = { "F32", 4 },
	[SHMGC_KIND_F64] = { "F64", 8 },     [SHMGC_KIND_BOOL] = { "BOOL", 1 },
	[SHMGC_KIND_BYTES] = { "BYTES", 0 },
};

static const struct kind *kind_of(const struct shmgc_field *field)
{
	return &kinds[field->kind <= SHMGC_KIND_BYTES ? field->kind : 0];
}

static int compare_offsets(const void *left, const void *right)
{
	const struct shmgc_field *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

struct shmgc_field *shmgc__fields_sorted(const struct shmgc_field *fields)
{
	struct shmgc_field *sorted;
	size_t count = 0;

	while (fields && fields[count].name)
		count++;
	sorted = calloc(count + 1, sizeof(*sorted));
	if (!sorted) {
		shmgc__fail_no_memory();
	} else if (count) {
		memcpy(sorted, fields, count * sizeof(*sorted));
		qsort(sorted, count, sizeof(*sorted), compare_offsets);
	}
	return sorted;
}

static const char *field_fault(const struct shmgc_type_spec *spec, const struct shmgc_field *field)
{
	uint64_t width = kind_of(field)->width, items = field->count ?: 1;
	uint64_t end = (uint64_t)field->offset + field->size;
	bool in_element = field->offset >= spec->size;

	if (!field->name[0])
		return "has no name";
	if (!field->size)
		return "is empty";
	if (width ? field->size != width * items : field->size % items)
		return "has another size than its kind; use the macro that fits the member";
	if (end > spec->size + (in_element ? spec->element_size : 0))
		return "lies outside the fixed part and element 0";
	if (field->kind != SHMGC_KIND_REF)
		return NULL;
	if (field->offset % 8 || (in_element && (spec->size | spec->element_size) % 8))
		return "is a reference that is not aligned to 8 bytes";
	return NULL;
}

const char *shmgc__layout_fault(const struct shmgc_type_spec *spec, bool foreign,
				const struct shmgc_field **culprit)
{
	uint64_t previous_end = 0;

	for (const struct shmgc_field *field = spec->fields; field->name; field++) {
		const char *fault = field_fault(spec, field);

		*culprit = field;
		if (!foreign && !kind_of(field)->name)
			return "is of an unknown kind";
		if (fault)
			return fault;
		if (field->offset < previous_end)
			return "overlaps another field; list only one member of a union";
		previous_end = field->offset + field->size;
	}
	return NULL;
}

static size_t map_words(uint64_t size)
{
	return size / 8 / 64 + 1;
}

int shmgc__ref_maps_init(struct shmgc__ref_maps *maps, const struct shmgc_type_spec *spec)
{
	maps->fixed = calloc(map_words(spec->size) + map_words(spec->element_size), 8);
	if (!maps->fixed)
		return shmgc__fail_no_memory();
	maps->element = maps->fixed + map_words(spec->size);
	return 0;
}

void shmgc__ref_maps_fill(struct shmgc__ref_maps *maps, const struct shmgc_type_spec *spec)
{
	for (const struct shmgc_field *field = spec->fields; field->name; field++) {
		bool in_element = field->offset >= spec->size;
		uint64_t *map = in_element ? maps->element : maps->fixed;
		uint64_t first = (field->offset - (in_element ? spec->size : 0)) / 8;

		if (field->kind != SHMGC_KIND_REF)
			continue;
		for (uint64_t word = first; word < first + field->size / 8; word++)
			map[word / 64] |= 1ULL << word % 64;
	}
}

bool shmgc__ref_maps_equal(const struct shmgc__ref_maps *a, const struct shmgc__ref_maps *b,
			   const struct shmgc_type_spec *spec)
{
	return !memcmp(a->fixed, b->fixed,
		       (map_words(spec->size) + map_words(spec->element_size)) * 8);
}

static const char *print_field(char *buffer, size_t size, const struct shmgc_field *field)
{
	char count[16] = "";

	if (!field)
		return "missing";
	if (field->count)
		snprintf(count, sizeof(count), "[%u]", field->count);
	snprintf(buffer, size, "%s%s (%u bytes at offset %u)", kind_of(field)->name ?: "unknown",
		 count, field->size, field->offset);
	return buffer;
}

const struct shmgc_field *shmgc__field_named(const struct shmgc_type_spec *spec, const char *name)
{
	const struct shmgc_field *field = spec->fields;

	while (field->name && strcmp(field->name, name))
		field++;
	return field->name ? field : NULL;
}

/* The name of the first field of @a that @b does not have in the same form. */
static const char *first_unmatched(const struct shmgc_type_spec *a, const struct shmgc_type_spec *b)
{
	for (const struct shmgc_field *field = a->fields; field->name; field++) {
		const struct shmgc_field *other = shmgc__field_named(b, field->name);

		if (!other || other->kind != field->kind || other->offset != field->offset ||
		    other->size != field->size || other->count != field->count)
			return field->name;
	}
	return NULL;
}

int shmgc__fail_mismatch(const struct shmgc_type_spec *ours, const struct shmgc_type_spec *theirs)
{
	const char *name = first_unmatched(ours, theirs) ?: first_unmatched(theirs, ours);
	char difference[512], here[80], there[80];

	if (name)
		snprintf(difference, sizeof(difference),
			 "field \"%.255s\" is %s here and %s in the heap", name,
			 print_field(here, sizeof(here), shmgc__field_named(ours, name)),
			 print_field(there, sizeof(there), shmgc__field_named(theirs, name)));
	else if (ours->size != theirs->size)
		snprintf(difference, sizeof(difference), "its size is %lu here and %lu in the heap",
			 ours->size, theirs->size);
	else if (ours->element_size != theirs->element_size)
		snprintf(difference, sizeof(difference),
			 "its element size is %lu here and %lu in the heap", ours->element_size,
			 theirs->element_size);
	else
		strcpy(difference, "its trailing array's name or its description differs");
	return shmgc__fail(
		EEXIST,
		"type \"%s\" version %lu has another layout in the heap: %s; give the new layout a new version with SHMGC_NAMED_TYPE()",
		ours->name, ours->version, difference);
}
