/* SPDX-License-Identifier: MIT */
/* Numbers to and from decimal text, whatever the locale. */
#ifndef SHMGC_JSON_DECIMAL_H
#define SHMGC_JSON_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DECIMAL_SIZE 32 /* holds any number that is printed here */

/* These return the size, and write no NUL. A double must be finite. */
size_t shmgc__print_uint(char *out, uint64_t number);
size_t shmgc__print_int(char *out, int64_t number);
size_t shmgc__print_double(char *out, double number);

/* Takes an optional minus and digits with no leading zero. False if malformed or out of range. */
bool shmgc__parse_int(const char *text, size_t size, int64_t *number);

/*
 * Takes a well-formed JSON number with a NUL after it. Returns 0, -ERANGE if it overflows or
 * vanishes, or -ENOMEM.
 */
int shmgc__parse_double(const char *text, size_t size, double *number);

#endif /* SHMGC_JSON_DECIMAL_H */
