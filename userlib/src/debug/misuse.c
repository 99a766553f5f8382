// SPDX-License-Identifier: MIT
/* Reporting a misuse, in terms of the program's own types and fields. */
#include <execinfo.h>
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

#define FRAMES 32

int shmgc__place_find(shmgc_heap *heap, uint64_t address, struct shmgc__place *place)
{
	struct shmgc_ioc_locate request = { .address = address };
	int saved = errno, result = -1;

	if (!shmgc__ioctl(&heap->fd, SHMGC_IOC_LOCATE, &request)) {
		place->object = request.object;
		place->type = shmgc_type_by_id(heap, request.header & SHMGC_TYPE_MASK);
		if (place->type) {
			place->size = shmgc__payload_size(place->type,
							  request.header >> SHMGC_LENGTH_SHIFT);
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

void shmgc__misuse(const char *format, ...)
{
	void *frames[FRAMES];
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	shmgc__make_printable(message);
	dprintf(STDERR_FILENO, "shmgc: %s[%d]: %s\n", program_invocation_short_name, gettid(),
		message);
	backtrace_symbols_fd(frames, backtrace(frames, FRAMES), STDERR_FILENO);
	abort();
}
