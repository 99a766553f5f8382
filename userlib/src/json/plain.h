/* SPDX-License-Identifier: MIT */
/* Most of a string is the same in JSON as in memory, and can be copied a word at a time. */
#ifndef SHMGC_JSON_PLAIN_H
#define SHMGC_JSON_PLAIN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

static inline bool is_plain(unsigned char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* A byte that is not plain sets its top bit in one of the terms, and only such a byte carries. */
static inline bool are_plain(uint64_t bytes)
{
	return !(((bytes - EACH_BYTE(' ')) | (bytes + EACH_BYTE(1)) |
		  ((bytes ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
		  ((bytes ^ EACH_BYTE('\\')) - EACH_BYTE(1))) &
		 EACH_BYTE(0x80));
}

/* Copies up to @size bytes, as long as they are plain. Returns how many. */
static inline size_t copy_plain(char *to, const char *from, size_t size)
{
	size_t done = 0;
	uint64_t bytes;

	for (; size - done >= sizeof(bytes); done += sizeof(bytes)) {
		memcpy(&bytes, from + done, sizeof(bytes));
		if (!are_plain(bytes))
			break;
		memcpy(to + done, &bytes, sizeof(bytes));
	}
	for (; done < size && is_plain(from[done]); done++)
		to[done] = from[done];
	return done;
}

#endif /* SHMGC_JSON_PLAIN_H */
