// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "json/input.h"

#define READ_SIZE (64 << 10)
#define KEPT_SIZE 16 /* an error can lie this far back: a pair of \u escapes has 12 bytes */
#define FIRST_TOKEN_SIZE 256

int shmgc__input_open(struct json_input *in)
{
	in->counted = (struct shmgc_json_position){ .line = 1, .column = 1 };
	in->window = malloc(READ_SIZE + 1);
	in->token = malloc(FIRST_TOKEN_SIZE);
	if (!in->window || !in->token)
		return shmgc__fail_no_memory();
	in->at = in->window;
	in->end = in->window;
	*in->end = '\0';
	in->token_end = in->token + FIRST_TOKEN_SIZE;
	return 0;
}

void shmgc__input_close(struct json_input *in)
{
	free(in->window);
	free(in->token);
}

static void count_up_to(struct json_input *in, uint64_t offset)
{
	const char *at = in->window + (in->counted.offset - in->window_offset);
	const char *end = in->window + (offset - in->window_offset), *newline;
	uint64_t column = in->counted.column;

	if (offset <= in->counted.offset)
		return;
	for (; (newline = memchr(at, '\n', end - at)); at = newline + 1) {
		in->counted.line++;
		column = 1;
	}
	for (; at < end; at++)
		column += (*at & 0xc0) != 0x80;
	in->counted.column = column;
	in->counted.offset = offset;
}

struct shmgc_json_position shmgc__input_locate(struct json_input *in, uint64_t offset)
{
	if (offset < in->counted.offset)
		return in->token_position;
	count_up_to(in, offset);
	return in->counted;
}

static void slide(struct json_input *in, size_t distance)
{
	uint64_t offset = in->window_offset + distance;

	if (in->token_offset < offset)
		in->token_position = shmgc__input_locate(in, in->token_offset);
	count_up_to(in, offset);
	in->window_offset = offset;
	in->end -= distance;
	memmove(in->window, in->window + distance, in->end - in->window);
}

const char *shmgc__input_refill(struct json_input *in, const char *at)
{
	ssize_t got;

	if (in->state != INPUT_OPEN)
		return at;
	if (at - in->window > KEPT_SIZE) {
		slide(in, at - in->window - KEPT_SIZE);
		at = in->window + KEPT_SIZE;
	}
	got = in->reader(in->context, in->end, in->window + READ_SIZE - in->end);
	if (got > 0) {
		in->end += got;
	} else {
		in->state = got ? INPUT_UNREADABLE : INPUT_ENDED;
		in->read_error = errno;
	}
	*in->end = '\0';
	return at;
}

size_t shmgc__input_want(struct json_input *in, size_t size)
{
	while (in->state == INPUT_OPEN && (size_t)(in->end - in->at) < size)
		in->at = shmgc__input_refill(in, in->at);
	return (size_t)(in->end - in->at) < size ? (size_t)(in->end - in->at) : size;
}

char *shmgc__input_grow_token(struct json_input *in)
{
	size_t size = in->token_end - in->token;
	char *token = realloc(in->token, 2 * size);

	/* The parser cannot be stopped here, so it writes over the token until the window ends. */
	if (!token) {
		in->state = INPUT_NO_MEMORY;
		return in->token;
	}
	in->token = token;
	in->token_end = token + 2 * size;
	return token + size;
}
