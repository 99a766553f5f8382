/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_IMAGE_CONTENTS_H
#define SHMGC_IMAGE_CONTENTS_H

#include "image/format.h"
#include "image/stream.h"

/* Reads all that follows @header into an empty heap. Returns the number of objects, or -1. */
int64_t shmgc__contents_read(shmgc_heap *heap, struct stream *stream,
			     const struct image_header *header);

#endif /* SHMGC_IMAGE_CONTENTS_H */
