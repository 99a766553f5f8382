/* SPDX-License-Identifier: MIT */
/* A word is an unquoted value other than true, false and null. It should be a number. */
#ifndef SHMGC_JSON_WORD_H
#define SHMGC_JSON_WORD_H

#include "json/parser.h"

SHMGC_BEGIN_DECLS_

#define WORD_SHOWN 32 /* bytes; only a number can be longer */

/* Whether @c belongs to a word that has @size bytes so far. Letters do, so that errors show them. */
static inline bool continues_word(char c, size_t size)
{
	if ((c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E')
		return true;
	return ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) && size < WORD_SHOWN;
}

/* Takes a word with a NUL after it. Returns FAULT_NONE, FAULT_WORD or FAULT_REFUSED. */
enum json_fault shmgc__build_word(struct shmgc_builder *builder, const char *word, size_t size);

SHMGC_END_DECLS_

#endif /* SHMGC_JSON_WORD_H */
