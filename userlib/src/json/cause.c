// SPDX-License-Identifier: MIT
/* The parser knows what it expected. What it found instead often tells the user more. */
#include <string.h>

#include "base/error.h"
#include "json/cause.h"
#include "json/word.h"
#include "values/utf8.h"

#define CHARACTER_MAX 4 /* bytes */

static const char *const expectations[] = {
	[FAULT_NO_VALUE] = "a value",
	[FAULT_NO_KEY] = "a key in double quotes",
	[FAULT_NO_COLON] = "':'",
	[FAULT_NO_LIST_END] = "',' or ']'",
	[FAULT_NO_OBJECT_END] = "',' or '}'",
	[FAULT_NO_LINE_END] = "the end of the line",
	[FAULT_NO_TEXT_END] = "the end of the text",
};

static int fail_word(const char *word)
{
	if (!strcmp(word, "True") || !strcmp(word, "False") || !strcmp(word, "None"))
		return shmgc__fail(EBADMSG, "%s is Python; JSON has true, false and null", word);
	return shmgc__fail(EBADMSG, "%.*s is not a JSON number, and a string needs double quotes",
			   WORD_SHOWN, word);
}

static int fail_control(struct json_input *in)
{
	if (!shmgc__input_want(in, 1))
		return shmgc__fail(EBADMSG, "the text ends inside a string");
	if (*in->at == '\n' || *in->at == '\r')
		return shmgc__fail(EBADMSG, "the line ends inside a string");
	return shmgc__fail(EBADMSG, "unescaped control character U+%04X in a string", *in->at);
}

static int fail_unexpected(struct json_input *in, enum json_fault fault)
{
	size_t size = shmgc__input_want(in, CHARACTER_MAX);
	const char *expected = expectations[fault];
	uint32_t code;

	if (!size)
		return shmgc__fail(EBADMSG, "the text ends before the document does");
	if (!utf8_decode((const unsigned char *)in->at, size, &code))
		return shmgc__fail(EBADMSG, "expected %s, but found bytes that are not UTF-8",
				   expected);
	if (code < ' ' || code > '~')
		return shmgc__fail(EBADMSG, "expected %s, but found U+%04X", expected, code);
	if (code == '#' || !strncmp(in->at, "//", 2) || !strncmp(in->at, "/*", 2))
		return shmgc__fail(EBADMSG, "JSON does not allow a comment");
	if (!strncmp(in->at, "```", 3))
		return shmgc__fail(EBADMSG, "JSON does not allow a Markdown code fence");
	if (code == '\'')
		return shmgc__fail(EBADMSG, "JSON needs double quotes, not single quotes");
	if (fault == FAULT_NO_TEXT_END && strchr("{[\"-0123456789tfnNI", code))
		return shmgc__fail(
			EBADMSG,
			"a second document follows; for JSON Lines, use the \"lines\" option");
	return shmgc__fail(EBADMSG, "expected %s, but found '%c'", expected, code);
}

int shmgc__fail_with_cause(struct json_input *in, enum json_fault fault)
{
	switch (fault) {
	case FAULT_NONE:
	case FAULT_REFUSED:
		return -1;
	case FAULT_WORD:
		return fail_word(in->token);
	case FAULT_LITERAL:
		return shmgc__fail(
			EBADMSG,
			"this word is not true, false, null or NaN, and a string needs double quotes");
	case FAULT_TRAILING_COMMA:
		return shmgc__fail(EBADMSG, "JSON does not allow a trailing comma before '%c'",
				   *in->at);
	case FAULT_ESCAPE:
		return shmgc__fail(EBADMSG,
				   "invalid escape in a string; a backslash is written \\\\");
	case FAULT_CONTROL:
		return fail_control(in);
	case FAULT_SURROGATE:
		return shmgc__fail(
			EILSEQ,
			"a string has a lone surrogate: half of a pair of \\u escapes, which UTF-8 cannot hold");
	case FAULT_UTF8:
		return shmgc__fail(EILSEQ, "invalid UTF-8 in a string");
	default:
		return fail_unexpected(in, fault);
	}
}
