// SPDX-License-Identifier: MIT
#include <wchar.h>
#include <wctype.h>

#include "cli.h"
#include "escape.h"

#define UNICODE_MAX 0x10ffff

/* Returns the size of the first character, and sets @code to WEOF for a stray byte. */
static size_t decode(const char *text, wint_t *code)
{
	mbstate_t state = {};
	wchar_t wide;
	size_t size = mbrtowc(&wide, text, strnlen(text, MB_CUR_MAX), &state);

	*code = size > MB_CUR_MAX || wide > UNICODE_MAX ? WEOF : (wint_t)wide;
	return *code == WEOF ? 1 : size;
}

static bool is_harmless(wint_t code)
{
	bool changes_direction = (code >= 0x202a && code <= 0x202e) ||
				 (code >= 0x2066 && code <= 0x2069) || code == 0x200e ||
				 code == 0x200f || code == 0x61c;

	return iswprint(code) && !changes_direction;
}

static void print_escaped(FILE *stream, const char *text, const char *backslash)
{
	wint_t code;

	for (size_t size; *text; text += size) {
		size = decode(text, &code);
		if (code == '\\') {
			fputs(backslash, stream);
		} else if (is_harmless(code)) {
			fwrite(text, 1, size, stream);
		} else {
			for (size_t i = 0; i < size; i++)
				fprintf(stream, "\\x%02x", (unsigned char)text[i]);
		}
	}
}

char *escape_name(const char *name)
{
	char *result = NULL;
	size_t size;
	FILE *stream = allocated(open_memstream(&result, &size));

	print_escaped(stream, name, "\\\\");
	return allocated(fclose(stream) ? NULL : result);
}

void print_sentence(FILE *stream, const char *text)
{
	print_escaped(stream, text, "\\");
}

void print_json_string(const char *text)
{
	wint_t code;

	putchar('"');
	for (size_t size; *text; text += size) {
		size = decode(text, &code);
		if (code == '"' || code == '\\')
			printf("\\%c", *text);
		else if (code == WEOF)
			fputs("\\ufffd", stdout);
		else if (code <= 0xffff && !is_harmless(code))
			printf("\\u%04x", code);
		else
			fwrite(text, 1, size, stdout);
	}
	putchar('"');
}

int text_width(const char *text)
{
	int width = 0;
	wint_t code;

	while (*text) {
		text += decode(text, &code);
		width += wcwidth(code);
	}
	return width;
}
