// SPDX-License-Identifier: MIT
/* Reporting a misuse, in terms of the program's own types and fields. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/heap.h"
#include "debug/misuse.h"
#include "runtime/type.h"

#ifdef __GLIBC__
#include <execinfo.h>
#endif

#define FRAMES 32
/* How far before a stray write its object is looked for. */
#define OVERRUN_BYTES_MAX 4096

int shmgc__place_find(shmgc_heap *heap, uint64_t address, struct shmgc__place *place)
{
	struct shmgc_ioc_locate request = { .address = address };
	int saved = errno, result = -1;

	if (!shmgc__ioctl(&heap->fd, SHMGC_IOC_LOCATE, &request)) {
		place->object = request.object;
		place->type = shmgc_type_by_id(heap, request.header & SHMGC_TYPE_MASK);
		if (place->type) {
			uint64_t length = request.header >> SHMGC_LENGTH_SHIFT;

			place->size = shmgc__payload_size(place->type, length);
			place->used = place->type->size + length * place->type->element_size;
			result = 1;
		}
	} else if (errno == ENOENT) {
		result = 0;
	}
	errno = saved;
	return result;
}

bool shmgc__place_is_ref(const struct shmgc__place *place, uint64_t address)
{
	uint64_t offset = address - place->object;

	return offset < place->size && !(offset % 8) &&
	       shmgc__is_ref_at(shmgc__type_of(place->type), offset);
}

static const struct shmgc_field *field_at(const struct shmgc_type_spec *spec, uint64_t offset)
{
	const struct shmgc_field *field = spec->fields;

	while (field->name && (offset < field->offset || offset - field->offset >= field->size))
		field++;
	return field->name ? field : NULL;
}

bool shmgc__place_is_unlisted(const struct shmgc__place *place, uint64_t address)
{
	const struct shmgc_type_spec *spec = shmgc_type_describe(place->type);
	uint64_t offset = address - place->object;

	if (offset >= place->used || place->used - offset < 8 ||
	    shmgc__place_is_ref(place, address))
		return false;
	if (offset >= spec->size) {
		if (spec->element_size % 8)
			return false;
		offset = spec->size + (offset - spec->size) % spec->element_size;
	}
	return !field_at(spec, offset);
}

const char *shmgc__place_name(shmgc_heap *heap, uint64_t address, char text[SHMGC__PLACE_SIZE])
{
	const struct shmgc_type_spec *spec;
	const struct shmgc_field *field;
	struct shmgc__place place;
	char part[300], element[48] = "";
	uint64_t offset;

	if (shmgc__place_find(heap, address, &place) <= 0) {
		snprintf(text, SHMGC__PLACE_SIZE, "address %#lx, where no object is", address);
		return text;
	}
	spec = shmgc_type_describe(place.type);
	offset = address - place.object;
	if (address >= place.object && offset >= spec->size && spec->element_size) {
		snprintf(element, sizeof(element), " (element %lu)",
			 (offset - spec->size) / spec->element_size);
		offset = spec->size + (offset - spec->size) % spec->element_size;
	}
	field = field_at(spec, offset);
	if (address < place.object)
		strcpy(part, "the header");
	else if (field)
		snprintf(part, sizeof(part), "field \"%.255s\"", field->name);
	else
		snprintf(part, sizeof(part), "offset %lu", address - place.object);
	snprintf(text, SHMGC__PLACE_SIZE, "%s%s of the \"%s\" at %#lx", part, element, spec->name,
		 place.object);
	return text;
}

static void print_backtrace(void)
{
#ifdef __GLIBC__
	void *frames[FRAMES];

	backtrace_symbols_fd(frames, backtrace(frames, FRAMES), STDERR_FILENO);
#endif
}

void shmgc__misuse(const char *format, ...)
{
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	shmgc__make_printable(message);
	dprintf(STDERR_FILENO, "shmgc: %s[%d]: %s\n", program_invocation_short_name, gettid(),
		message);
	print_backtrace();
	abort();
}

void shmgc__misuse_overrun(shmgc_heap *heap, uint64_t address, const char *remark)
{
	struct shmgc__place place;

	for (uint64_t back = 0; back <= OVERRUN_BYTES_MAX; back += 8) {
		/* What has been written may pass for the header of an object. */
		if (shmgc__place_find(heap, address - back, &place) > 0 && place.object <= address)
			shmgc__misuse(
				"write past the end of an object: offset %lu of the \"%s\" at %#lx, which has %lu bytes, was changed%s",
				address - place.object, shmgc_type_describe(place.type)->name,
				place.object, place.used, remark);
	}
	shmgc__misuse("write past the end of an object: %#lx, where no object is, was changed%s",
		      address, remark);
}

/* A table of an older format gets its new type in place; see tables/migrate.c. */
void shmgc__misuse_header(shmgc_heap *heap, uint64_t address, const char *remark)
{
	uint64_t header = shmgc_header_((void *)(address + SHMGC_HEADER_SIZE));
	shmgc_type type = header <= SHMGC_TYPE_MASK ? shmgc_type_by_id(heap, header) : NULL;
	const char *name = type ? shmgc_type_describe(type)->name : "";

	if (strcmp(name, "shmgc.map") && strcmp(name, "shmgc.cache"))
		shmgc__misuse_overrun(heap, address, remark);
}
