/* SPDX-License-Identifier: MIT */
/*
 * JSON (RFC 8259) to values and back, whatever the locale.
 *
 * Call these outside sections, or they fail with EDEADLK. They work in short sections of their
 * own, and call the reader or writer between those, so neither a large document nor a slow pipe
 * holds up other clients.
 */
#ifndef SHMGC_JSON_H
#define SHMGC_JSON_H

#include <shmgc/value.h>

SHMGC_BEGIN_DECLS_

/* Where an import stopped. The error message has the same figures. The layout is fixed. */
struct shmgc_json_position {
	uint64_t line; /* from 1 */
	uint64_t column; /* from 1, in characters */
	uint64_t offset; /* from 0, in bytes */
};

/* Like read(): the number of bytes, 0 at the end, or -1 and errno, which ends the import. */
typedef ssize_t shmgc_json_reader(void *context, void *buffer, size_t size);

/* Takes all the bytes and returns 0, or returns -1 and sets errno, which ends the export. */
typedef int shmgc_json_writer(void *context, const void *data, size_t size);

/*
 * Imports one UTF-8 document, which may start with a byte-order mark, and returns a handle to its
 * value for the caller to drop. A number with a fraction or an exponent is a double, and any other
 * an integer, which beyond 64 signed bits is tagged SHMGC_TAG_INT. NaN, Infinity and -Infinity are
 * doubles. The last of duplicate keys wins. On failure it returns 0 and sets @position, which may
 * be NULL. Besides the heap's and the reader's, the errors are:
 *
 *   EBADMSG  not JSON
 *   EILSEQ   invalid UTF-8, or a lone surrogate
 *   ERANGE   a number that would be infinite or vanish as a double
 *   ELOOP    nesting deeper than SHMGC_DEPTH_MAX
 */
shmgc_handle shmgc_json_read(shmgc_heap *heap, shmgc_json_reader *reader, void *context,
			     struct shmgc_json_position *position);
shmgc_handle shmgc_json_read_fd(shmgc_heap *heap, int fd, struct shmgc_json_position *position);
shmgc_handle shmgc_json_parse(shmgc_heap *heap, const char *text, size_t size,
			      struct shmgc_json_position *position);

/*
 * The same for JSON Lines. The result is a list of the documents, of which there may be none. Each
 * must be the last on its line, and blank lines are skipped.
 */
shmgc_handle shmgc_json_read_lines(shmgc_heap *heap, shmgc_json_reader *reader, void *context,
				   struct shmgc_json_position *position);
shmgc_handle shmgc_json_read_lines_fd(shmgc_heap *heap, int fd,
				      struct shmgc_json_position *position);
shmgc_handle shmgc_json_parse_lines(shmgc_heap *heap, const char *text, size_t size,
				    struct shmgc_json_position *position);

/* One item a line, indented by two spaces a level. */
#define SHMGC_JSON_PRETTY (1U << 0)
/*
 * Writes what JSON cannot hold: bytes and bytes keys as base64 strings, NaNs and infinities as
 * null, a program's object as the string "<its type's name>", a set as a list, any other tagged
 * value as its content, and any packed key as a string of its text. A key that is no string, and is
 * spelt like another, gets a number after it, as in "1 (2)".
 */
#define SHMGC_JSON_LOSSY (1U << 1)
/* Escapes every character outside printable ASCII. */
#define SHMGC_JSON_ASCII (1U << 2)
/* Writes NaN, Infinity and -Infinity as Python does. They import again, but are not RFC 8259. */
#define SHMGC_JSON_NAN (1U << 3)

/*
 * Exports the value that @handle holds, with no final newline. Read-only clients can too.
 *
 * A double gets the fewest digits that read back the same, and always a fraction or an exponent.
 * Keys that are numbers, booleans or null become strings, tuples lists, arrays nested lists, and
 * complex numbers pairs. An integer of any size is written in full. Maps and caches
 * become objects, each from one snapshot. Control characters, DEL and C1 included, are escaped.
 * On failure, part of the text may have been written. Besides the writer's, the errors are:
 *
 *   EDOM    a value that needs SHMGC_JSON_LOSSY, as do the keys 1 and "1" in one object
 *   ELOOP   nesting deeper than SHMGC_DEPTH_MAX, as when a map contains itself
 *   EPROTO  a format version that this library cannot read
 */
int shmgc_json_write(shmgc_heap *heap, shmgc_handle handle, unsigned int flags,
		     shmgc_json_writer *writer, void *context);
int shmgc_json_write_fd(shmgc_heap *heap, shmgc_handle handle, unsigned int flags, int fd);

/* Returns the text, NUL-terminated, for the caller to free(). */
char *shmgc_json_format(shmgc_heap *heap, shmgc_handle handle, unsigned int flags);

SHMGC_END_DECLS_

#endif /* SHMGC_JSON_H */
