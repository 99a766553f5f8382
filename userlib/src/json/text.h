/* SPDX-License-Identifier: MIT */
/* A growing buffer of JSON text, and how scalars are spelt in it. */
#ifndef SHMGC_JSON_TEXT_H
#define SHMGC_JSON_TEXT_H

#include <string.h>

#include <shmgc/json.h>

/* Once it has failed, with the error set, a text takes nothing more. */
struct json_text {
	char *data;
	size_t size;
	size_t capacity;
	unsigned int flags; /* SHMGC_JSON_* */
	bool failed;
};

char *shmgc__text_grow(struct json_text *text, size_t size);

/* Makes room for @size more bytes, and returns where they go, or NULL. */
static inline char *text_room(struct json_text *text, size_t size)
{
	if (text->failed || size >= text->capacity - text->size)
		return shmgc__text_grow(text, size);
	return text->data + text->size;
}

static inline void text_add(struct json_text *text, const void *data, size_t size)
{
	char *to = text_room(text, size);

	if (to) {
		memcpy(to, data, size);
		text->size += size;
	}
}

static inline void text_add_literal(struct json_text *text, const char *literal)
{
	text_add(text, literal, strlen(literal));
}

/* Says whether the text may take what JSON cannot hold, such as "bytes", and fails it if not. */
bool shmgc__text_allows(struct json_text *text, const char *what);

void shmgc__text_int(struct json_text *text, int64_t number);
void shmgc__text_double(struct json_text *text, double number);
/* One element of a typed array. */
void shmgc__text_element(struct json_text *text, enum shmgc_dtype dtype, const void *element);

/* These add the inside of a string for about @limit of the @size bytes, and say how many. */
size_t shmgc__text_escaped(struct json_text *text, const void *data, size_t size, size_t limit);
size_t shmgc__text_base64(struct json_text *text, const void *data, size_t size, size_t limit);

#endif /* SHMGC_JSON_TEXT_H */
