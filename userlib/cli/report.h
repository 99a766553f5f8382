/* SPDX-License-Identifier: MIT */
/*
 * One description of a result, printed either as a line of JSON or as text.
 *
 * In text, a list is a table with a row for each record, and a field outside lists is a line. A
 * field has a key for JSON and a title for text; one with a NULL title is left out of the text.
 */
#ifndef SHMGC_CLI_REPORT_H
#define SHMGC_CLI_REPORT_H

#include <stdbool.h>
#include <stdint.h>

/* Null in JSON, and a dash in text. */
#define UNKNOWN UINT64_MAX

#define SIZE_TEXT_MAX 24

void report_use_json(bool json);

/* @key is NULL at the top and in a list. In text, lists do not nest. */
void begin_record(const char *key);
void end_record(void);
void begin_list(const char *key);
void end_list(void);

/* A NULL @text is unknown. */
void put_text(const char *key, const char *title, const char *text);
void put_flag(const char *key, const char *title, bool flag);
void put_count(const char *key, const char *title, uint64_t count);
void put_bytes(const char *key, const char *title, uint64_t bytes);
void put_time(const char *key, const char *title, uint64_t ns);
/* A string in JSON too, where a number would lose bits in many readers. */
void put_word(const char *key, const char *title, uint64_t word);
/* Numbers in JSON, and names in text. */
void put_user(const char *key, const char *title, uint32_t uid);
void put_group(const char *key, const char *title, uint32_t gid);
void put_mode(const char *key, const char *title, uint32_t mode);
/* A process's name as the kernel gives it, under the key "command". */
void put_command(const char *title, const char comm[16]);

/* A list's item that is only a name. */
void put_name(const char *name);

/* Such as "512B" or "1.5G". Returns @text. */
const char *format_size(char text[SIZE_TEXT_MAX], uint64_t bytes);

#endif /* SHMGC_CLI_REPORT_H */
