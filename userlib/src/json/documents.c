// SPDX-License-Identifier: MIT
/* What lies around the documents of a text: a byte-order mark, white space and line ends. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "json/cause.h"
#include "json/documents.h"

#define UTF8_MARK "\xef\xbb\xbf"

struct import {
	struct json_input in;
	shmgc_builder *builder;
	struct shmgc_json_position *position;
	uint64_t first_line; /* of the current document of JSON Lines, or 0 */
};

static uint64_t here(const struct import *import)
{
	return input_offset(&import->in, import->in.at);
}

/* Puts the position, which has been set, in front of the error. */
static int fail_at_position(const struct import *import)
{
	const struct shmgc_json_position *at = import->position;

	if (import->first_line && import->first_line != at->line)
		shmgc__fail(errno, "%s, in the document that starts on line %" PRIu64,
			    shmgc_error(), import->first_line);
	return shmgc__fail(errno,
			   "JSON at line %" PRIu64 ", column %" PRIu64 " (byte %" PRIu64 "): %s",
			   at->line, at->column, at->offset, shmgc_error());
}

static int fail(struct import *import, enum json_fault fault, uint64_t offset)
{
	*import->position = shmgc__input_locate(&import->in, offset);
	shmgc__fail_with_cause(&import->in, fault);
	return fail_at_position(import);
}

static int refuse_text(struct import *import, int error, const char *problem)
{
	shmgc__fail(error, "%s", problem);
	return fail(import, FAULT_REFUSED, here(import));
}

static int check_encoding(struct import *import)
{
	struct json_input *in = &import->in;
	size_t size = shmgc__input_want(in, strlen(UTF8_MARK));

	if (!strncmp(in->at, UTF8_MARK, strlen(UTF8_MARK))) {
		in->at += size;
		in->counted.offset = size;
	} else if (size >= 2 && ((unsigned char)in->at[0] >= 0xfe || !in->at[0] != !in->at[1])) {
		return refuse_text(import, EILSEQ,
				   "the text is not UTF-8; convert it if it is UTF-16");
	}
	return 0;
}

/* Says whether any text follows the white space. */
static bool skip_space(struct json_input *in, bool across_lines)
{
	for (; shmgc__input_want(in, 1); in->at++) {
		char c = *in->at;

		if (c != ' ' && c != '\t' && !(across_lines && (c == '\n' || c == '\r')))
			return true;
	}
	return false;
}

static int build_document(struct import *import)
{
	uint64_t offset;
	enum json_fault fault = shmgc__parse_document(&import->in, import->builder, &offset);

	return fault ? fail(import, fault, offset) : 0;
}

static int build_only_document(struct import *import)
{
	if (!skip_space(&import->in, true))
		return refuse_text(import, EBADMSG, "the text is empty");
	if (build_document(import))
		return -1;
	return skip_space(&import->in, true) ? fail(import, FAULT_NO_TEXT_END, here(import)) : 0;
}

static int build_lines(struct import *import)
{
	struct json_input *in = &import->in;

	if (shmgc_build_list(import->builder))
		return -1;
	while (skip_space(in, true)) {
		import->first_line = shmgc__input_locate(in, here(import)).line;
		if (build_document(import))
			return -1;
		if (skip_space(in, false) && *in->at != '\n' && *in->at != '\r')
			return fail(import, FAULT_NO_LINE_END, here(import));
	}
	return shmgc_build_end(import->builder);
}

int shmgc__build_json(shmgc_builder *builder, enum json_layout layout, shmgc_json_reader *reader,
		      void *context, struct shmgc_json_position *position)
{
	struct import import = { { .reader = reader, .context = context }, builder, position, 0 };
	struct json_input *in = &import.in;
	int err = shmgc__input_open(in) ?: check_encoding(&import);

	if (!err)
		err = layout == LAYOUT_LINES ? build_lines(&import) : build_only_document(&import);
	if (!err)
		*position = shmgc__input_locate(in, here(&import));

	/* Whatever the parser made of a text that seemed to end early, this is the true cause. */
	if (in->state == INPUT_NO_MEMORY)
		err = shmgc__fail_no_memory();
	else if (in->state == INPUT_UNREADABLE)
		err = shmgc__fail(in->read_error, "cannot read the JSON text: %s",
				  shmgc__errno_text(in->read_error));
	shmgc__input_close(in);
	return err;
}
