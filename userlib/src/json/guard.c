// SPDX-License-Identifier: MIT
/*
 * What yajl needs checked before it sees the text. Left alone, it turns a lone surrogate into '?'
 * or pairs it with any escape that follows, lets overlong and out-of-range UTF-8 through, takes
 * form feeds and vertical tabs for white space, and ignores an unterminated string after the
 * document. It also lexes a token that spans calls from its start each time, which is quadratic
 * for a long string, so the guard finds where the text can be cut between tokens.
 */
#include <errno.h>

#include "json/guard.h"
#include "values/utf8.h"

#define ESCAPE_SIZE 6 /* of \uXXXX */
#define WORD_MAX 32 /* far beyond any literal, so the parser will refuse it */

static size_t refuse(struct json_guard *guard, int error, const char *problem)
{
	guard->error = error;
	guard->problem = problem;
	return 0;
}

/* The code in a \u escape, or -1 if there is no such escape at @text. */
static int escaped_code(const unsigned char *text, size_t size)
{
	int code = 0;

	if (size < ESCAPE_SIZE || text[0] != '\\' || text[1] != 'u')
		return -1;
	for (size_t i = 2; i < ESCAPE_SIZE; i++) {
		int lower = text[i] | 0x20;

		if (text[i] >= '0' && text[i] <= '9')
			code = code << 4 | (text[i] - '0');
		else if (lower >= 'a' && lower <= 'f')
			code = code << 4 | (lower - 'a' + 10);
		else
			return -1;
	}
	return code;
}

static size_t check_escape(struct json_guard *guard, const unsigned char *text, size_t size)
{
	int code, next;

	if (size > 1 && text[1] && strchr("\"\\/bfnrt", text[1]))
		return 2;
	code = escaped_code(text, size);
	if (code < 0)
		return refuse(guard, EBADMSG, "invalid escape in a string");
	if (!is_surrogate(code))
		return ESCAPE_SIZE;
	next = escaped_code(text + ESCAPE_SIZE, size - ESCAPE_SIZE);
	if (code >= 0xdc00 || next < 0xdc00 || next > 0xdfff)
		return refuse(guard, EILSEQ, "lone surrogate in a string");
	return 2 * ESCAPE_SIZE;
}

/* Returns the size of an escape or a character that is not plain ASCII, or 0 if it is bad. */
static size_t check_special(struct json_guard *guard, const unsigned char *text, size_t size)
{
	uint32_t code;

	if (*text == '\\')
		return check_escape(guard, text, size);
	if (*text < ' ')
		return refuse(guard, EBADMSG, "unescaped control character in a string");
	return utf8_decode(text, size, &code) ?: refuse(guard, EILSEQ, "invalid UTF-8 in a string");
}

/* Whether @c, after @run bytes of a token, may leave a number or a literal unfinished. */
static bool continues_token(unsigned char c, size_t run)
{
	if ((c >= '0' && c <= '9') || c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E')
		return true;
	return c >= 'a' && c <= 'z' && run < WORD_MAX;
}

void shmgc__json_guard(struct json_guard *guard, const unsigned char *text, size_t size, bool last)
{
	size_t at = guard->scanned, whole = guard->whole;
	bool in_string = guard->in_string;

	while (at < size) {
		unsigned char c = text[at];
		size_t length = 1;

		if (c == '"') {
			whole = in_string ? at + 1 : whole;
			in_string = !in_string;
		} else if (in_string) {
			if (c < ' ' || c == '\\' || c >= 0x80) {
				if (!last && size - at < 2 * ESCAPE_SIZE)
					break;
				length = check_special(guard, text + at, size - at);
			}
		} else if (c == '\f' || c == '\v') {
			length = refuse(guard, EBADMSG, "unexpected control character");
		} else if (!continues_token(c, at - whole)) {
			whole = at + 1;
		}
		if (!length)
			break;
		at += length;
	}
	if (last && in_string && !guard->error) {
		at = whole;
		refuse(guard, EBADMSG, "unterminated string");
	}
	guard->scanned = at;
	guard->whole = whole;
	guard->in_string = in_string;
}
