/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_JSON_STRING_SET_H
#define SHMGC_JSON_STRING_SET_H

#include <stddef.h>

/* Strings in private memory. A set starts as zeros. */
struct string_set {
	void *tree;
};

/* Returns 0 after adding a copy, 1 if the set had the string, or -1. */
int shmgc__string_set_add(struct string_set *set, const char *data, size_t size);
void shmgc__string_set_free(struct string_set *set);

#endif /* SHMGC_JSON_STRING_SET_H */
