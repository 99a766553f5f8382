/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_JSON_PARSER_H
#define SHMGC_JSON_PARSER_H

#include <shmgc/builder.h>

#include "json/input.h"

SHMGC_BEGIN_DECLS_

enum json_fault {
	FAULT_NONE,
	FAULT_REFUSED, /* a well-formed token could not be stored, and the error is set */
	FAULT_WORD, /* the token, which ends with a NUL, is no number */
	FAULT_LITERAL, /* a word has begun like true, false or null, and gone another way */

	/* What should have come next. */
	FAULT_NO_VALUE,
	FAULT_NO_KEY,
	FAULT_NO_COLON,
	FAULT_NO_LIST_END,
	FAULT_NO_OBJECT_END,
	FAULT_NO_LINE_END,
	FAULT_NO_TEXT_END,
	FAULT_TRAILING_COMMA,

	/* Inside a string. */
	FAULT_ESCAPE,
	FAULT_CONTROL, /* or the end of the text */
	FAULT_SURROGATE,
	FAULT_UTF8,
};

/* Gives the next document to the builder and stops right after it, or sets @offset to its fault. */
enum json_fault shmgc__parse_document(struct json_input *in, shmgc_builder *builder,
				      uint64_t *offset);

SHMGC_END_DECLS_

#endif /* SHMGC_JSON_PARSER_H */
