// SPDX-License-Identifier: MIT
/* JSON in: the public calls, and the sections of their builder. */
#include <unistd.h>

#include "base/error.h"
#include "base/libc.h"
#include "json/documents.h"
#include "runtime/section.h"
#include "values/builder.h"

#define BYTES_PER_CHARACTER 4 /* of a value for its text, as in "[1,2,3]"; most take far less */

struct source {
	shmgc_builder *builder;
	shmgc_json_reader *reader;
	void *context;
};

static ssize_t read_between_sections(void *context, void *buffer, size_t size)
{
	struct source *source = context;

	shmgc__builder_pause(source->builder);
	return source->reader(source->context, buffer, size);
}

/* @size is the whole text's, or 0 if that is not known, and then no cache makes room for it. */
static shmgc_handle read_value(shmgc_heap *heap, enum json_layout layout, shmgc_json_reader *reader,
			       void *context, size_t size, struct shmgc_json_position *position)
{
	struct source source = { shmgc_builder_new(heap), reader, context };
	struct shmgc_json_position stop = { .line = 1, .column = 1 };
	shmgc_handle handle = 0;

	if (source.builder && !shmgc__need_no_section(heap, "import JSON")) {
		source.builder->lingers = true;
		if (!shmgc__build_json(source.builder, layout, read_between_sections, &source,
				       &stop))
			handle = shmgc_builder_finish(source.builder);
		else if (size && source.builder->lacks)
			shmgc__note_refused_bytes(source.builder->lacks +
						  BYTES_PER_CHARACTER * (size - stop.offset));
	}
	shmgc_builder_free(source.builder);
	if (position)
		*position = stop;
	return handle;
}

shmgc_handle shmgc_json_read(shmgc_heap *heap, shmgc_json_reader *reader, void *context,
			     struct shmgc_json_position *position)
{
	return read_value(heap, LAYOUT_DOCUMENT, reader, context, 0, position);
}

shmgc_handle shmgc_json_read_lines(shmgc_heap *heap, shmgc_json_reader *reader, void *context,
				   struct shmgc_json_position *position)
{
	return read_value(heap, LAYOUT_LINES, reader, context, 0, position);
}

static ssize_t read_fd(void *context, void *buffer, size_t size)
{
	return TEMP_FAILURE_RETRY(read(*(int *)context, buffer, size));
}

shmgc_handle shmgc_json_read_fd(shmgc_heap *heap, int fd, struct shmgc_json_position *position)
{
	return shmgc_json_read(heap, read_fd, &fd, position);
}

shmgc_handle shmgc_json_read_lines_fd(shmgc_heap *heap, int fd,
				      struct shmgc_json_position *position)
{
	return shmgc_json_read_lines(heap, read_fd, &fd, position);
}

struct unread {
	const char *text;
	size_t size;
};

static ssize_t read_memory(void *context, void *buffer, size_t size)
{
	struct unread *unread = context;

	if (size > unread->size)
		size = unread->size;
	if (!size)
		return 0;
	memcpy(buffer, unread->text, size);
	unread->text += size;
	unread->size -= size;
	return size;
}

shmgc_handle shmgc_json_parse(shmgc_heap *heap, const char *text, size_t size,
			      struct shmgc_json_position *position)
{
	return read_value(heap, LAYOUT_DOCUMENT, read_memory, &(struct unread){ text, size }, size,
			  position);
}

shmgc_handle shmgc_json_parse_lines(shmgc_heap *heap, const char *text, size_t size,
				    struct shmgc_json_position *position)
{
	return read_value(heap, LAYOUT_LINES, read_memory, &(struct unread){ text, size }, size,
			  position);
}
