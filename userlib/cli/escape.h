/* SPDX-License-Identifier: MIT */
/* Printing text that others chose, so that it cannot steer a terminal or forge a line. */
#ifndef SHMGC_CLI_ESCAPE_H
#define SHMGC_CLI_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>

/* Doubles backslashes, and writes each unprintable byte as \xHH. The caller frees the result. */
char *escape_name(const char *name);

/* Prints the same of a name that may have NULs in it, and has one after it. */
void print_name(const char *name, size_t size);

/* As escape_name(), but leaves backslashes alone, for messages that have escapes of their own. */
void print_sentence(FILE *stream, const char *text);

/* With its quotes. A byte that is not UTF-8 becomes U+FFFD. */
void print_json_string(const char *text);
/* The same for text that may have NULs in it, and has one after it. */
void print_json_text(const char *text, size_t size, bool ascii);

/* The columns that escaped text takes on a terminal. */
int text_width(const char *text);

#endif /* SHMGC_CLI_ESCAPE_H */
