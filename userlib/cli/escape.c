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

void print_name(const char *name, size_t size)
{
	for (const char *end = name + size; name <= end; name += strlen(name) + 1) {
		print_escaped(stdout, name, "\\\\");
		fputs(name + strlen(name) < end ? "\\x00" : "", stdout);
	}
}

void print_sentence(FILE *stream, const char *text)
{
	print_escaped(stream, text, "\\");
}

void print_json_text(const char *text, size_t size, bool ascii)
{
	const char *end = text + size;
	wint_t code = 0;

	putchar('"');
	for (; text < end; text += size) {
		size = *text ? decode(text, &code) : 1;
		if (!*text)
			fputs("\\u0000", stdout);
		else if (code == '"' || code == '\\')
			printf("\\%c", *text);
		else if (code == WEOF)
			fputs("\\ufffd", stdout);
		else if (code > 0xffff && ascii)
			printf("\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
		else if (code <= 0xffff && (!is_harmless(code) || (ascii && code > '~')))
			printf("\\u%04x", code);
		else
			fwrite(text, 1, size, stdout);
	}
	putchar('"');
}

void print_json_string(const char *text)
{
	print_json_text(text, strlen(text), false);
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
