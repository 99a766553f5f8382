/* SPDX-License-Identifier: MIT */
/* The text of an import: a window that slides over it, and the token that is being gathered. */
#ifndef SHMGC_JSON_INPUT_H
#define SHMGC_JSON_INPUT_H

#include <shmgc/json.h>

SHMGC_BEGIN_DECLS_

enum json_input_state {
	INPUT_OPEN,
	INPUT_ENDED,
	INPUT_UNREADABLE, /* the reader failed with @read_error */
	INPUT_NO_MEMORY,
};

struct json_input {
	shmgc_json_reader *reader;
	void *context;
	enum json_input_state state;
	int read_error;

	/* A NUL lies at @end, so that only a NUL makes the parser look for more. */
	char *window;
	const char *at;
	char *end;
	uint64_t window_offset;

	/* Lines and columns have been counted up to here, which is always in the window. */
	struct shmgc_json_position counted;

	/* The latest string or word, unescaped. Its position is saved when it leaves the window. */
	char *token;
	char *token_end; /* of the room for it */
	size_t token_size;
	uint64_t token_offset;
	struct shmgc_json_position token_position;
};

/* Takes an input that is zero but for its reader and context. Close it even after a failure. */
int shmgc__input_open(struct json_input *in);
void shmgc__input_close(struct json_input *in);

/* Reads more of the text, and returns where @at is now. Nothing is added at the end. */
const char *shmgc__input_refill(struct json_input *in, const char *at);
/* Brings @size bytes at @in->at into the window, or as many as there are, and says how many. */
size_t shmgc__input_want(struct json_input *in, size_t size);
/* Makes more room for a token that fills it, and returns where the next byte goes. */
char *shmgc__input_grow_token(struct json_input *in);

/* Takes the latest token's offset, or one near @in->at. Offsets must not decrease. */
struct shmgc_json_position shmgc__input_locate(struct json_input *in, uint64_t offset);

static inline uint64_t input_offset(const struct json_input *in, const char *at)
{
	return in->window_offset + (at - in->window);
}

/* An input that has failed seems to end. */
static inline bool input_failed(const struct json_input *in)
{
	return in->state == INPUT_UNREADABLE || in->state == INPUT_NO_MEMORY;
}

SHMGC_END_DECLS_

#endif /* SHMGC_JSON_INPUT_H */
