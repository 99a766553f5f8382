// SPDX-License-Identifier: MIT
/* Printing a field of a program's own object as JSON. A read-only client cannot make it a value. */
#include <float.h>
#include <math.h>

#include "cli.h"
#include "escape.h"

union item {
	int8_t i8;
	int16_t i16;
	int32_t i32;
	int64_t i64;
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
	float f32;
	double f64;
};

/* With the fewest digits that read back the same. */
static void print_real(const struct request *request, double number, bool is_float)
{
	char text[32];

	if (!isfinite(number) && !request->lossy)
		die(STATUS_BAD_DATA, "JSON cannot hold %g; --lossy prints a stand-in", number);
	for (int digits = is_float ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if ((is_float ? strtof(text, NULL) : strtod(text, NULL)) == number)
			break;
	}
	if (isfinite(number))
		printf("%s%s", text, strpbrk(text, ".e") ? "" : ".0");
	else
		fputs("null", stdout);
}

static void print_item(const struct request *request, enum shmgc_kind kind, const void *data,
		       size_t size)
{
	union item item;

	memcpy(&item, data, size);
	if (kind == SHMGC_KIND_BOOL)
		fputs(item.u8 ? "true" : "false", stdout);
	else if (kind == SHMGC_KIND_F32 || kind == SHMGC_KIND_F64)
		print_real(request, size == 4 ? item.f32 : item.f64, size == 4);
	else if (kind <= SHMGC_KIND_I64)
		printf("%" PRId64, size == 1 ? item.i8 :
				   size == 2 ? item.i16 :
				   size == 4 ? item.i32 :
					       item.i64);
	else
		printf("%" PRIu64, size == 1 ? item.u8 :
				   size == 2 ? item.u16 :
				   size == 4 ? item.u32 :
					       item.u64);
}

/* Whether bytes are UTF-8, and then only NULs. They have one more NUL after them. */
static bool is_text(const char *data, size_t size)
{
	for (size_t i = strlen(data); i < size; i++)
		if (data[i])
			return false;
	return mbstowcs(NULL, data, 0) != (size_t)-1;
}

struct shmgc_place copy_field(struct shmgc_place place)
{
	size_t size = place.size * place.count;

	place.data = memcpy(allocated(calloc(1, size + 1)), place.data, size);
	return place;
}

void print_field(const struct request *request, struct shmgc_place place)
{
	const char *data = place.data;

	if (place.kind == SHMGC_KIND_REF)
		die(STATUS_USAGE,
		    "the pointer ends at an array of references; add an index below %zu",
		    place.count);
	if (place.kind > SHMGC_KIND_BYTES)
		die(STATUS_BAD_DATA, "the field is of a newer kind; upgrade shmgc");
	if (place.kind == SHMGC_KIND_BYTES)
		place = (struct shmgc_place){ NULL, data, place.kind,
					      true, 1,	  place.size * place.count };
	if (place.kind == SHMGC_KIND_BYTES && is_text(data, place.count)) {
		print_json_text(data, strlen(data), request->ascii);
	} else {
		fputs(place.is_array ? "[" : "", stdout);
		for (size_t i = 0; i < place.count; i++) {
			fputs(i ? "," : "", stdout);
			print_item(request, place.kind, data + i * place.size, place.size);
		}
		fputs(place.is_array ? "]" : "", stdout);
	}
	free((void *)data);
}
