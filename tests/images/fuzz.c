// SPDX-License-Identifier: MIT
/*
 * Fuzzes restoring, on the native rig. An input that begins as an image does is taken as a file.
 * Any other is a body, and is given a preamble and checksums, which a mutation would only spoil.
 *
 * Restoring must either refuse the image, or make a heap that passes the collector's verifier and
 * whose own image has the same number of objects or fewer.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "image/format.h"
#include "image/stream.h"

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "%s: %s\n", what, shmgc_error());
	abort();
}

static void write_file(int fd, const uint8_t *data, size_t size)
{
	const struct shmgc_image_options options = SHMGC_IMAGE_OPTIONS();
	struct stream stream;

	if (size && data[0] == (uint8_t)IMAGE_MAGIC[0]) {
		require(write(fd, data, size) == (ssize_t)size, "writing");
		return;
	}
	require(!shmgc__stream_create(&stream, fd, size, &options) &&
			!shmgc__stream_write(&stream, data, size),
		"framing");
	shmgc__stream_close(&stream);
}

static bool is_refusal(int error)
{
	return error == EBADMSG || error == EPROTO || error == ENOMEM;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct shmgc_image_report restored, saved;
	int fd = memfd_create("image", MFD_CLOEXEC);
	shmgc_heap *heap;

	write_file(fd, data, size);
	lseek(fd, 0, SEEK_SET);
	heap = shmgc_restore_fd(fd, NULL, SHMGC_UNNAMED,
				&SHMGC_IMAGE_OPTIONS(.max_size = 2 << 20, .size_ceiling = 1,
						     .report = &restored));
	require(heap || is_refusal(errno), "restoring");
	if (heap) {
		require(!shmgc_collect_with(heap, SHMGC_COLLECT_VERIFY, NULL), "verifying");
		require(!shmgc_save_fd(heap, fd, &SHMGC_IMAGE_OPTIONS(.report = &saved)), "saving");
		require(saved.objects <= restored.objects, "counting");
		shmgc_close(heap);
	}
	close(fd);
	return 0;
}
