/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_UTF8_H
#define SHMGC_VALUES_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool is_surrogate(uint32_t code)
{
	return code >= 0xd800 && code <= 0xdfff;
}

/* Decodes the character at @text, and returns its size, or 0 if it is malformed or cut short. */
static inline size_t utf8_decode(const unsigned char *text, size_t size, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length;

	*code = text[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
	if (length > size)
		return 0;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	return *code < least[length] || *code > 0x10ffff || is_surrogate(*code) ? 0 : length;
}

/* The size of the longest prefix that is UTF-8. */
static inline size_t utf8_span(const void *data, size_t size)
{
	const unsigned char *text = data;
	size_t at = 0, length;
	uint64_t word;
	uint32_t code;

	while (at < size) {
		if (size - at >= sizeof(word)) {
			memcpy(&word, text + at, sizeof(word));
			if (!(word & 0x8080808080808080)) {
				at += sizeof(word);
				continue;
			}
		}
		length = utf8_decode(text + at, size - at, &code);
		if (!length)
			break;
		at += length;
	}
	return at;
}

#endif /* SHMGC_VALUES_UTF8_H */
