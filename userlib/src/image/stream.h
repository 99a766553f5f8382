/* SPDX-License-Identifier: MIT */
/*
 * The body of an image as a stream of bytes, between a descriptor and the code that knows what
 * they mean. A reader sees no byte before its chunk's checksum has been verified.
 */
#ifndef SHMGC_IMAGE_STREAM_H
#define SHMGC_IMAGE_STREAM_H

#include <string.h>

#include <shmgc.h>

#include "base/compiler.h"

/**
 * struct stream - is either read or written
 * @fd: the file
 * @options: for reporting progress
 * @chunk: the current one, and room for its checksum
 * @at: the next byte of it
 * @end: and its end
 * @left: bytes of the body after it
 * @checksum: of the last chunk, or of the preamble; the seed of the next
 * @done: bytes of the file so far
 * @total: and in all
 */
struct stream {
	int fd;
	const struct shmgc_image_options *options;
	char *chunk;
	char *at;
	char *end;
	uint64_t left;
	uint64_t checksum;
	uint64_t done;
	uint64_t total;
};

/* Copies the caller's options, which may be NULL, or fails. */
int shmgc__image_options(struct shmgc_image_options *to, const struct shmgc_image_options *given);

/* These deal with the preamble. Close the stream after a failure too; that leaves @fd open. */
int shmgc__stream_open(struct stream *stream, int fd, const struct shmgc_image_options *options);
int shmgc__stream_create(struct stream *stream, int fd, uint64_t body_size,
			 const struct shmgc_image_options *options);
void shmgc__stream_close(struct stream *stream);

int shmgc__stream_read(struct stream *stream, void *data, uint64_t size);
/* The last byte of the body completes the file. */
int shmgc__stream_write(struct stream *stream, const void *data, uint64_t size);

/* Fails with EBADMSG, for a body that has the right checksums but makes no sense. */
int shmgc__fail_malformed(const char *what);

static inline uint64_t stream_remaining(const struct stream *stream)
{
	return stream->left + (stream->end - stream->at);
}

static inline int stream_write(struct stream *stream, const void *data, uint64_t size)
{
	if (unlikely(size >= (uint64_t)(stream->end - stream->at)))
		return shmgc__stream_write(stream, data, size);
	stream->at = mempcpy(stream->at, data, size);
	return 0;
}

static inline int stream_read_word(struct stream *stream, uint64_t *word)
{
	uint64_t slow;

	if (likely(stream->end - stream->at >= (ptrdiff_t)sizeof(*word))) {
		memcpy(word, stream->at, sizeof(*word));
		stream->at += sizeof(*word);
		return 0;
	}
	if (shmgc__stream_read(stream, &slow, sizeof(slow)))
		return -1;
	*word = slow;
	return 0;
}

#endif /* SHMGC_IMAGE_STREAM_H */
