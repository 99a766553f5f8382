// SPDX-License-Identifier: MIT
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "base/sized.h"
#include "image/format.h"
#include "image/stream.h"

#define CHECKSUM_SIZE sizeof(uint64_t)
#define BODY_SIZE_MAX (1ULL << 60)

int shmgc__image_options(struct shmgc_image_options *to, const struct shmgc_image_options *given)
{
	*to = (struct shmgc_image_options){};
	if (!given)
		return 0;
	return shmgc__copy_in(to, sizeof(*to), offsetofend(struct shmgc_image_options, report),
			      given, "struct shmgc_image_options");
}

int shmgc__fail_malformed(const char *what)
{
	return shmgc__fail(EBADMSG, "the image is malformed: %s", what);
}

static int report_progress(const struct stream *stream)
{
	const struct shmgc_image_options *options = stream->options;

	if (options->progress && options->progress(options->context, stream->done, stream->total))
		return shmgc__fail(ECANCELED, "the progress function has cancelled the call");
	return 0;
}

/* Whether a call that has failed should be made again. Waits if the file does not block. */
static bool may_retry(const struct stream *stream, short events)
{
	struct pollfd file = { .fd = stream->fd, .events = events };

	if (errno == EAGAIN && poll(&file, 1, -1) > 0)
		return true;
	return errno == EINTR;
}

/* Stops early only at the end of the file. Returns the number of bytes, or -1. */
static ssize_t read_file(struct stream *stream, void *data, size_t size)
{
	size_t done = 0;
	ssize_t got = 1;

	while (done < size && got) {
		got = read(stream->fd, (char *)data + done, size - done);
		if (got < 0 && !may_retry(stream, POLLIN))
			return shmgc__fail_system("read the image");
		if (got < 0 && report_progress(stream))
			return -1;
		done += got > 0 ? got : 0;
	}
	stream->done += done;
	return done;
}

static int write_file(struct stream *stream, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(stream->fd, (const char *)data + done, size - done);

		if (written < 0 && !may_retry(stream, POLLOUT))
			return shmgc__fail_system("write the image");
		done += written > 0 ? written : 0;
		stream->done += written > 0 ? written : 0;
		if (report_progress(stream))
			return -1;
	}
	return 0;
}

static int begin(struct stream *stream, const struct image_preamble *preamble)
{
	uint64_t chunks = (preamble->body_size + IMAGE_CHUNK_SIZE - 1) / IMAGE_CHUNK_SIZE;

	stream->left = preamble->body_size;
	stream->total = sizeof(*preamble) + preamble->body_size + chunks * CHECKSUM_SIZE;
	stream->checksum = XXH3_64bits(preamble, sizeof(*preamble));
	stream->chunk = malloc(IMAGE_CHUNK_SIZE + CHECKSUM_SIZE);
	stream->at = stream->chunk;
	stream->end = stream->chunk;
	return stream->chunk ? 0 : shmgc__fail_no_memory();
}

/* Returns the chunk's size. */
static size_t next_chunk(struct stream *stream)
{
	size_t size = stream->left < IMAGE_CHUNK_SIZE ? stream->left : IMAGE_CHUNK_SIZE;

	stream->left -= size;
	stream->at = stream->chunk;
	stream->end = stream->chunk + size;
	return size;
}

static void add_to_checksum(struct stream *stream)
{
	stream->checksum = XXH3_64bits_withSeed(stream->chunk, stream->end - stream->chunk,
						stream->checksum);
}

static int fail_length(const struct stream *stream, uint64_t size)
{
	return shmgc__fail(EBADMSG, "the image %s: it has %lu bytes, and should have %lu",
			   size < stream->total ? "is truncated" : "has something after its end",
			   size, stream->total);
}

static int check_length(const struct stream *stream)
{
	off_t position = lseek(stream->fd, 0, SEEK_CUR);
	struct stat file;
	uint64_t size;

	if (position < 0 || fstat(stream->fd, &file) || !S_ISREG(file.st_mode))
		return 0;
	size = file.st_size - position + stream->done;
	return size == stream->total ? 0 : fail_length(stream, size);
}

int shmgc__stream_open(struct stream *stream, int fd, const struct shmgc_image_options *options)
{
	struct image_preamble preamble;
	ssize_t got;

	*stream = (struct stream){ .fd = fd, .options = options };
	got = read_file(stream, &preamble, sizeof(preamble));
	if (got <= 0)
		return got ?: shmgc__fail(EBADMSG, "the image is empty");
	if (memcmp(preamble.magic, IMAGE_MAGIC,
		   (size_t)got < sizeof(preamble.magic) ? (size_t)got : sizeof(preamble.magic)))
		return shmgc__fail(
			EBADMSG,
			"this is not an image from 'shmgc save'; unpack it if it is compressed, or use 'shmgc load' if it is JSON");
	if ((size_t)got < sizeof(preamble))
		return shmgc__fail(EBADMSG, "the image is truncated: it has only %zd bytes", got);
	if (preamble.version > IMAGE_VERSION)
		return shmgc__fail(
			EPROTO,
			"the image has format version %u, and this library reads up to version %u; upgrade shmgc",
			preamble.version, IMAGE_VERSION);
	if (!preamble.version || preamble.reserved || preamble.body_size > BODY_SIZE_MAX)
		return shmgc__fail(EBADMSG, "the image has been altered: its start is impossible");
	return begin(stream, &preamble) ?: check_length(stream);
}

/* Of two images that were appended to one file, the first is the older. */
static int check_end_of_pipe(struct stream *stream)
{
	struct stat file;
	ssize_t got;
	char more;

	if (fstat(stream->fd, &file) || !S_ISFIFO(file.st_mode))
		return 0;
	got = read_file(stream, &more, sizeof(more));
	if (got <= 0)
		return got;
	return shmgc__fail(EBADMSG, "the image has something after its end, which is at byte %lu",
			   stream->total);
}

static int read_chunk(struct stream *stream)
{
	uint64_t start = stream->done;
	size_t size = next_chunk(stream);
	ssize_t got;

	if (!size)
		return shmgc__fail_malformed("it ends in the middle of a record");
	got = read_file(stream, stream->chunk, size + CHECKSUM_SIZE);
	if (got < 0)
		return -1;
	if ((size_t)got < size + CHECKSUM_SIZE)
		return fail_length(stream, stream->done);
	add_to_checksum(stream);
	if (memcmp(stream->end, &stream->checksum, CHECKSUM_SIZE))
		return shmgc__fail(
			EBADMSG,
			"the image has been altered: bytes %lu to %lu do not match their checksum",
			start, stream->done - 1);
	if (!stream->left && check_end_of_pipe(stream))
		return -1;
	return report_progress(stream);
}

static size_t piece_size(const struct stream *stream, uint64_t wanted)
{
	size_t room = stream->end - stream->at;

	return wanted < room ? wanted : room;
}

int shmgc__stream_read(struct stream *stream, void *data, uint64_t size)
{
	for (size_t piece; size; size -= piece, data = (char *)data + piece) {
		if (stream->at == stream->end && read_chunk(stream))
			return -1;
		piece = piece_size(stream, size);
		memcpy(data, stream->at, piece);
		stream->at += piece;
	}
	return 0;
}

int shmgc__stream_create(struct stream *stream, int fd, uint64_t body_size,
			 const struct shmgc_image_options *options)
{
	struct image_preamble preamble = { .version = IMAGE_VERSION, .body_size = body_size };

	memcpy(preamble.magic, IMAGE_MAGIC, sizeof(preamble.magic));
	*stream = (struct stream){ .fd = fd, .options = options };
	return begin(stream, &preamble) ?: write_file(stream, &preamble, sizeof(preamble));
}

static int write_chunk(struct stream *stream)
{
	add_to_checksum(stream);
	memcpy(stream->end, &stream->checksum, CHECKSUM_SIZE);
	return write_file(stream, stream->chunk, stream->end - stream->chunk + CHECKSUM_SIZE);
}

int shmgc__stream_write(struct stream *stream, const void *data, uint64_t size)
{
	for (size_t piece; size; size -= piece, data = (const char *)data + piece) {
		if (stream->at == stream->end && !next_chunk(stream))
			return shmgc__fail(EOVERFLOW, "the image is longer than was planned");
		piece = piece_size(stream, size);
		memcpy(stream->at, data, piece);
		stream->at += piece;
		if (stream->at == stream->end && write_chunk(stream))
			return -1;
	}
	return 0;
}

void shmgc__stream_close(struct stream *stream)
{
	free(stream->chunk);
}
