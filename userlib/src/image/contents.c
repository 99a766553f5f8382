// SPDX-License-Identifier: MIT
/* Filling a heap from an image, which is hostile: its types, objects, roots and channels. */
#include <stdlib.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/explain.h"
#include "core/heap.h"
#include "image/contents.h"
#include "image/objects.h"
#include "runtime/handle.h"
#include "runtime/root.h"

struct reader {
	shmgc_heap *heap;
	struct stream *stream;
	struct placement placement;
	shmgc_channel *channel; /* the last one, or NULL */
	shmgc_handle message;
};

/* The kernel judges types and names. What it refuses cannot have come from a heap. */
static int blame_image(const char *what)
{
	if (errno == EINVAL || errno == EEXIST || errno == ENAMETOOLONG || errno == ENOSPC)
		return shmgc__fail_malformed(what);
	return -1;
}

/* @rest has the bitmaps and the description. Types get their ids in order, as they once did. */
static int define_type(shmgc_heap *heap, const struct image_type *type, const char *rest,
		       uint32_t id)
{
	struct shmgc_ioc_type request = {
		.version = type->version,
		.size = type->size,
		.element_size = type->element_size,
		.refs = (uintptr_t)rest,
		.description_size = type->description_size,
	};

	request.element_refs = request.refs + image_bitmap_size(type->size);
	request.description = request.element_refs + image_bitmap_size(type->element_size);
	memcpy(request.name, type->name, sizeof(request.name));
	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_TYPE_DEFINE, &request)) {
		shmgc__fail_errno(heap, "define a type of the image");
		return blame_image("a type is impossible");
	}
	return request.id == id ? 0 : shmgc__fail_malformed("a type appears twice");
}

static int read_type(struct reader *reader, uint32_t id)
{
	struct image_type type;
	size_t size;
	char *rest;
	int err;

	if (shmgc__stream_read(reader->stream, &type, sizeof(type)))
		return -1;
	if (type.size > SHMGC_TYPE_SIZE_MAX || type.element_size > SHMGC_TYPE_SIZE_MAX ||
	    type.description_size > SHMGC_TYPE_DESCRIPTION_MAX)
		return shmgc__fail_malformed("a type is too large");
	size = image_bitmap_size(type.size) + image_bitmap_size(type.element_size) +
	       image_padded(type.description_size);
	rest = malloc(size + 1);
	if (!rest)
		return shmgc__fail_no_memory();
	err = shmgc__stream_read(reader->stream, rest, size) ?:
		      define_type(reader->heap, &type, rest, id);
	free(rest);
	return err;
}

static int add_root(struct reader *reader, const struct image_entry *entry, const char *name)
{
	shmgc_root *root = shmgc_root_open(reader->heap, name, SHMGC_CREATE | SHMGC_EXCLUSIVE);
	int err;

	if (!root)
		return blame_image("a root has a bad name, appears twice or is one too many");
	err = shmgc_root_set(reader->placement.t, root, (void *)entry->ref);
	__atomic_store_n(&root->entry->version, entry->number, __ATOMIC_RELEASE);
	shmgc_root_close(root);
	return err;
}

static int add_channel(struct reader *reader, const struct image_entry *entry, const char *name)
{
	if (!entry->number || entry->number > SHMGC_CHANNEL_CAPACITY_MAX)
		return shmgc__fail_malformed("a channel has an impossible capacity");
	shmgc_channel_close(reader->channel);
	reader->channel = shmgc_channel_open(reader->heap, name, SHMGC_CREATE | SHMGC_EXCLUSIVE,
					     entry->number);
	return reader->channel ?
		       0 :
		       blame_image("a channel has a bad name, appears twice or is one too many");
}

static int add_message(struct reader *reader, const struct image_entry *entry)
{
	struct shmgc_ioc_message request = { .tag = entry->tag,
					     .status.deliveries = entry->number };

	if (!reader->channel)
		return shmgc__fail_malformed("a message is in no channel");
	if (shmgc_handle_set(reader->placement.t, reader->message, (void *)entry->ref))
		return -1;
	request.endpoint = shmgc_channel_fd(reader->channel);
	request.handle = shmgc__handle_index(reader->heap, reader->message);
	if (!shmgc__ioctl(&reader->heap->client_fd, SHMGC_IOC_REQUEUE, &request))
		return 0;
	shmgc__fail_errno(reader->heap, "queue a message of the image");
	return blame_image("a message has a bad tag, or its channel has too many");
}

static int read_entry(struct reader *reader)
{
	char name[SHMGC_NAME_SIZE + 1] = "";
	struct image_entry entry;

	if (shmgc__stream_read(reader->stream, &entry, sizeof(entry)) ||
	    shmgc__objects_resolve(&reader->placement, &entry.ref))
		return -1;
	if (entry.kind == IMAGE_MESSAGE)
		return add_message(reader, &entry);
	if (entry.kind != IMAGE_ROOT && entry.kind != IMAGE_CHANNEL)
		return shmgc__fail_malformed("an entry is of no known kind");
	if (shmgc__stream_read(reader->stream, name, SHMGC_NAME_SIZE))
		return -1;
	return entry.kind == IMAGE_ROOT ? add_root(reader, &entry, name) :
					  add_channel(reader, &entry, name);
}

/* Nobody else can open the heap yet, so one long section keeps nobody waiting. */
static int read_graph(struct reader *reader, uint64_t object_bytes)
{
	SHMGC_SCOPE(t, reader->heap);
	int err;

	if (!t)
		return -1;
	reader->message = shmgc_hold(t, NULL);
	if (!reader->message)
		return -1;
	err = shmgc__objects_read(&reader->placement, t, reader->stream, object_bytes);
	while (!err && stream_remaining(reader->stream))
		err = read_entry(reader);
	shmgc__objects_free(&reader->placement);
	shmgc_channel_close(reader->channel);
	shmgc_drop(reader->heap, reader->message);
	return err;
}

int64_t shmgc__contents_read(shmgc_heap *heap, struct stream *stream,
			     const struct image_header *header)
{
	struct reader reader = { .heap = heap, .stream = stream };

	for (uint32_t id = 1; id <= header->types; id++) {
		if (read_type(&reader, id))
			return -1;
	}
	return read_graph(&reader, header->object_bytes) ? -1 : (int64_t)reader.placement.count;
}
