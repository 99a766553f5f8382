// SPDX-License-Identifier: MIT
/*
 * Paths into a program's own objects, by their types' descriptions. Each part of a field's name is a
 * step, and so is each index: "rows[0].key" of element 3 is /rows/3/key.
 */
#include "base/error.h"
#include "base/libc.h"
#include "json/decimal.h"
#include "json/field.h"
#include "runtime/thread.h"
#include "values/format.h"

/* The steps that are left, and where those so far have led. */
struct match {
	const struct shmgc_key *step, *end;
	size_t offset;
};

static bool take_index(struct match *match, size_t limit, size_t *index)
{
	const struct shmgc_key *step = match->step;
	int64_t number;

	if (step == match->end)
		return false;
	if (step->kind == SHMGC_VALUE_INT)
		number = step->number;
	else if (step->kind != SHMGC_VALUE_STRING ||
		 !shmgc__parse_int(step->data, step->size, &number))
		return false;
	match->step++;
	*index = number;
	return *index < limit;
}

static bool take_name(struct match *match, const char *name, size_t size)
{
	const struct shmgc_key *step = match->step;

	if (step == match->end || step->kind != SHMGC_VALUE_STRING || step->size != size)
		return false;
	match->step++;
	return !memcmp(step->data, name, size);
}

static bool take_parts(struct match *match, const char *name)
{
	while (*(name += strspn(name, ".[]"))) {
		size_t size = strcspn(name, ".[]"), index;
		int64_t number;

		if (shmgc__parse_int(name, size, &number) ?
			    !take_index(match, SIZE_MAX, &index) || index != (size_t)number :
			    !take_name(match, name, size))
			return false;
		name += size;
	}
	return true;
}

static void set_place(struct shmgc_place *place, const char *data, enum shmgc_kind kind,
		      size_t size, size_t count, bool is_array)
{
	*place = (struct shmgc_place){ NULL, data, kind, is_array, size, count };
	if (kind == SHMGC_KIND_REF && !is_array)
		place->value = shmgc_load((shmgc_value *)data) ?: SHMGC_NULL;
}

static bool match_field(const struct shmgc_type_spec *type, const struct shmgc_field *field,
			const char *object, struct match *match, struct shmgc_place *place)
{
	size_t count = field->count ?: 1, size = field->size / count, index;
	const char *name = field->name;

	/* A field of the trailing array is named for element 0, and stands for that of each. */
	if (type->element_size && field->offset >= type->size) {
		const char *own = strstr(name, "[0]");

		if (!own || !take_parts(match, strndupa(name, own - name)))
			return false;
		name = own + strlen("[0]");
		if (match->step == match->end && !*name && !field->count) {
			set_place(place, object + field->offset, field->kind, size,
				  shmgc_length(object), true);
			return true;
		}
		if (!take_index(match, shmgc_length(object), &index))
			return false;
		match->offset = index * type->element_size;
	}
	if (!take_parts(match, name))
		return false;
	object += match->offset + field->offset;
	if (!field->count || match->step == match->end)
		set_place(place, object, field->kind, size, count, field->count);
	else if (take_index(match, count, &index))
		set_place(place, object + index * size, field->kind, size, 1, false);
	else
		return false;
	return true;
}

ssize_t shmgc__field_find(shmgc_thread *t, const void *object, const struct shmgc_key *steps,
			  size_t count, struct shmgc_place *place)
{
	shmgc_type type = shmgc_type_by_id(shmgc__heap_of(t), shmgc_type_id_of(object));
	const struct shmgc_type_spec *spec;

	if (!type)
		return -1;
	spec = shmgc_type_describe(type);
	for (const struct shmgc_field *field = spec->fields; field->name; field++) {
		struct match match = { steps, steps + count, 0 };

		if (match_field(spec, field, object, &match, place))
			return match.step - steps;
	}
	return 0;
}

static const uint8_t dtypes[] = {
	[SHMGC_KIND_I8] = SHMGC_DTYPE_INT8,	[SHMGC_KIND_I16] = SHMGC_DTYPE_INT16,
	[SHMGC_KIND_I32] = SHMGC_DTYPE_INT32,	[SHMGC_KIND_I64] = SHMGC_DTYPE_INT64,
	[SHMGC_KIND_U8] = SHMGC_DTYPE_UINT8,	[SHMGC_KIND_U16] = SHMGC_DTYPE_UINT16,
	[SHMGC_KIND_U32] = SHMGC_DTYPE_UINT32,	[SHMGC_KIND_U64] = SHMGC_DTYPE_UINT64,
	[SHMGC_KIND_F32] = SHMGC_DTYPE_FLOAT32, [SHMGC_KIND_F64] = SHMGC_DTYPE_FLOAT64,
	[SHMGC_KIND_BOOL] = SHMGC_DTYPE_BOOL,
};

/* A packed struct's field need not be aligned. */
#define READ(type, data) (((const struct __attribute__((__packed__)) { type n; } *)(data))->n)

static shmgc_value scalar_at(shmgc_thread *t, enum shmgc_kind kind, const void *data)
{
	switch (kind) {
	case SHMGC_KIND_I8:
		return shmgc_int(t, READ(int8_t, data));
	case SHMGC_KIND_I16:
		return shmgc_int(t, READ(int16_t, data));
	case SHMGC_KIND_I32:
		return shmgc_int(t, READ(int32_t, data));
	case SHMGC_KIND_I64:
		return shmgc_int(t, READ(int64_t, data));
	case SHMGC_KIND_U8:
		return shmgc_int(t, READ(uint8_t, data));
	case SHMGC_KIND_U16:
		return shmgc_int(t, READ(uint16_t, data));
	case SHMGC_KIND_U32:
		return shmgc_int(t, READ(uint32_t, data));
	case SHMGC_KIND_U64:
		if (READ(int64_t, data) < 0)
			return shmgc_array(t, SHMGC_DTYPE_UINT64, 0, NULL, data);
		return shmgc_int(t, READ(int64_t, data));
	case SHMGC_KIND_F32:
		return shmgc_double(t, READ(float, data));
	case SHMGC_KIND_F64:
		return shmgc_double(t, READ(double, data));
	default:
		return shmgc_bool(READ(uint8_t, data));
	}
}

shmgc_value shmgc__place_value(shmgc_thread *t, const struct shmgc_place *place)
{
	uint64_t length = place->count;

	if (place->value)
		return place->value;
	if (place->kind == SHMGC_KIND_BYTES)
		return shmgc_bytes(t, place->data, place->size * place->count);
	if (place->kind == SHMGC_KIND_REF)
		return no_value(shmgc__fail(
			EINVAL, "the path ends at an array of references; add an index below %zu",
			place->count));
	if ((size_t)place->kind >= sizeof(dtypes))
		return no_value(
			shmgc__fail(EPROTO, "the field is of a newer kind: upgrade libshmgc"));
	if (place->is_array)
		return shmgc_array(t, dtypes[place->kind], 1, &length, place->data);
	return scalar_at(t, place->kind, place->data);
}
