/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_JSON_GUARD_H
#define SHMGC_JSON_GUARD_H

#include <stdbool.h>
#include <stddef.h>

/**
 * struct json_guard - a scan of the text, ahead of the parser
 * @scanned: how much has been checked
 * @whole: how much of that ends between tokens
 * @in_string: whether @scanned is inside a string
 * @error: 0, or the errno for what is wrong at @scanned
 * @problem: the same in words
 */
struct json_guard {
	size_t scanned;
	size_t whole;
	bool in_string;
	int error;
	const char *problem;
};

/* Goes on with the scan now that there are @size bytes, which are all if @last. */
void shmgc__json_guard(struct json_guard *guard, const unsigned char *text, size_t size, bool last);

#endif /* SHMGC_JSON_GUARD_H */
