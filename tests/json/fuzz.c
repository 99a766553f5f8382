// SPDX-License-Identifier: MIT
/*
 * Imports any bytes, as a document and as JSON Lines. The outcome must not depend on how the reader
 * cuts the text, its position must be true, and an accepted value must survive another round.
 */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "echo.h"
#include "json/documents.h"

struct text {
	const char *data;
	size_t size;
	size_t piece; /* the most for one read */
};

struct outcome {
	int error;
	struct shmgc_json_position position;
	char *echo; /* the value, or as much as was built and then the message */
};

static ssize_t read_piece(void *context, void *buffer, size_t size)
{
	struct text *text = context;

	assert(size);
	size = size < text->piece ? size : text->piece;
	size = size < text->size ? size : text->size;
	memcpy(buffer, text->data, size);
	text->data += size;
	text->size -= size;
	return size;
}

static struct outcome import(struct text text, enum json_layout layout)
{
	static shmgc_builder builder;
	struct outcome outcome = { 0 };
	size_t size;

	builder = (shmgc_builder){ .out = open_memstream(&outcome.echo, &size) };
	if (shmgc__build_json(&builder, layout, read_piece, &text, &outcome.position)) {
		outcome.error = errno;
		assert(errno == EBADMSG || errno == EILSEQ || errno == ERANGE || errno == ELOOP);
		fputs(shmgc_error(), builder.out);
	} else {
		assert(!text.size && !builder.depth && builder.levels[0].count == 1);
	}
	fclose(builder.out);
	return outcome;
}

static void check_position(const char *data, size_t size, const struct outcome *outcome)
{
	size_t mark = size >= 3 && !memcmp(data, "\xef\xbb\xbf", 3) ? 3 : 0;
	uint64_t line = 1, column = 1;

	assert(outcome->error ? outcome->position.offset <= size :
				outcome->position.offset == size);
	for (size_t i = mark; i < outcome->position.offset; i++) {
		line += data[i] == '\n';
		column = data[i] == '\n' ? 1 : column + ((data[i] & 0xc0) != 0x80);
	}
	assert(outcome->position.line == line && outcome->position.column == column);
}

static void check(const char *data, size_t size, enum json_layout layout)
{
	struct outcome whole = import((struct text){ data, size, SIZE_MAX }, layout);
	struct outcome other = import((struct text){ data, size, 1 + size % 7 }, layout);

	check_position(data, size, &whole);
	check_position(data, size, &other);
	assert(whole.error == other.error && !strcmp(whole.echo, other.echo));
	free(other.echo);
	if (!whole.error) {
		other = import((struct text){ whole.echo, strlen(whole.echo), SIZE_MAX },
			       LAYOUT_DOCUMENT);
		assert(!other.error && !strcmp(whole.echo, other.echo));
		free(other.echo);
	}
	free(whole.echo);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check((const char *)data, size, LAYOUT_DOCUMENT);
	check((const char *)data, size, LAYOUT_LINES);
	return 0;
}
