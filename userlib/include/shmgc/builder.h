/* SPDX-License-Identifier: MIT */
/*
 * A builder makes a value of any size from a stream of calls, in document order:
 *
 *	shmgc_build_dict(b);
 *	shmgc_build_string(b, "ids", 3);
 *	shmgc_build_list(b);
 *	shmgc_build_int(b, 7);
 *	shmgc_build_end(b);
 *	shmgc_build_end(b);
 *	handle = shmgc_builder_finish(b);
 *
 * Call it outside sections. Each call opens short ones of its own and waits for cycles, so it
 * never fails with EAGAIN, and the caller may block between calls. Inside the caller's section a
 * call can fail with EAGAIN; then repeat it after leaving. Any other failure sticks: later calls
 * fail likewise until shmgc_builder_finish() or _reset(), so checking the end result is enough.
 *
 * Dictionaries with the same keys, up to 256 of them, share one key list, and repeated strings
 * are mostly shared too. That holds across all the values that one builder makes: it remembers,
 * and keeps alive, up to 4096 key lists and 4096 strings of up to 128 bytes.
 *
 * One thread at a time may use a builder. Errors are those of <shmgc/value.h>.
 */
#ifndef SHMGC_BUILDER_H
#define SHMGC_BUILDER_H

#include <shmgc/value.h>

SHMGC_BEGIN_DECLS_

typedef struct shmgc_builder shmgc_builder;

shmgc_builder *shmgc_builder_new(shmgc_heap *heap);

/* Call this before closing the heap. NULL is allowed. */
void shmgc_builder_free(shmgc_builder *b);

/*
 * Returns a handle to the one value that was built, for the caller to drop, or 0. Unless it fails
 * with EAGAIN, the builder is then ready for another value.
 */
shmgc_handle shmgc_builder_finish(shmgc_builder *b);

/* Abandons the value under construction, and forgets a failure. */
void shmgc_builder_reset(shmgc_builder *b);

int shmgc_build_null(shmgc_builder *b);
int shmgc_build_bool(shmgc_builder *b, bool truth);
int shmgc_build_int(shmgc_builder *b, int64_t number);
int shmgc_build_double(shmgc_builder *b, double number);
int shmgc_build_string(shmgc_builder *b, const char *text, size_t size);
int shmgc_build_bytes(shmgc_builder *b, const void *data, size_t size);
int shmgc_build_array(shmgc_builder *b, enum shmgc_dtype dtype, unsigned int rank,
		      const uint64_t *shape, const void *data);

/* Adds, without copying, a value that is already in this heap. The handle stays the caller's. */
int shmgc_build_handle(shmgc_builder *b, shmgc_handle handle);

/* The same for a reference, which takes a section of the caller's. */
int shmgc_build_value(shmgc_builder *b, shmgc_value value);

/*
 * These open a list, a dictionary or a tagged value, and close the innermost. In a dictionary, add
 * a key and then its value, in turn. A repeated key keeps its first place and last value. In a
 * tagged value, add the tag and then the content.
 */
int shmgc_build_list(shmgc_builder *b);
int shmgc_build_dict(shmgc_builder *b);
int shmgc_build_tagged(shmgc_builder *b);
int shmgc_build_end(shmgc_builder *b);

/*
 * Marks the value that was just added or closed, and returns a number with which
 * shmgc_build_again() adds it without a copy. Marks last until the builder is finished or reset.
 */
ssize_t shmgc_builder_mark(shmgc_builder *b);
int shmgc_build_again(shmgc_builder *b, size_t mark);

SHMGC_END_DECLS_

#endif /* SHMGC_BUILDER_H */
