/* SPDX-License-Identifier: MIT */
/*
 * Version 1 of the format of images, which docs/images.md describes. Every later release has to
 * read it, so nothing here changes.
 */
#ifndef SHMGC_IMAGE_FORMAT_H
#define SHMGC_IMAGE_FORMAT_H

#include <shmgc.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "images hold objects as they are");

#define IMAGE_MAGIC "\x89shmgc\r\n"
#define IMAGE_VERSION 1

/* The body is cut into chunks of this size, and each is followed by its checksum. */
#define IMAGE_CHUNK_SIZE (256 << 10)

struct image_preamble {
	char magic[8];
	uint32_t version;
	uint32_t reserved;
	uint64_t body_size;
};

/* The body is this, the types, the objects and the entries. */
struct image_header {
	char name[256];
	uint64_t max_size;
	uint64_t min_size;
	uint64_t stall_size;
	uint64_t size_ceiling;
	uint32_t pause_goal_us;
	uint32_t patience_ms;
	uint32_t policy;
	uint32_t mode;
	uint32_t uid;
	uint32_t gid;
	uint64_t types;
	uint64_t object_bytes;
};

/* Its two bitmaps of references follow, and its description, padded to a multiple of 8 bytes. */
struct image_type {
	char name[256];
	uint32_t version;
	uint32_t size;
	uint32_t element_size;
	uint32_t description_size;
};

enum image_entry_kind {
	IMAGE_ROOT = 1, /* @number is its version, and 256 bytes of name follow */
	IMAGE_CHANNEL, /* @number is its capacity, and 256 bytes of name follow */
	IMAGE_MESSAGE, /* of the last channel; @number counts its deliveries */
};

/* Here and in objects, a reference to an object is the offset of its payload among the objects. */
struct image_entry {
	uint32_t kind;
	int32_t tag;
	uint64_t ref;
	uint64_t number;
};

_Static_assert(SHMGC_NAME_SIZE == 256 && sizeof(struct image_preamble) == 24 &&
		       sizeof(struct image_header) == 328 && sizeof(struct image_type) == 272 &&
		       sizeof(struct image_entry) == 24,
	       "the format is fixed");

static inline uint64_t image_padded(uint64_t size)
{
	return (size + 7) & ~7ULL;
}

/* The bytes of the bitmap of references for @size bytes of an object. */
static inline size_t image_bitmap_size(uint32_t size)
{
	return (size + 511ULL) / 512 * 8;
}

#endif /* SHMGC_IMAGE_FORMAT_H */
