// SPDX-License-Identifier: MIT
/*
 * Saving: take a capture, mark what its roots and messages lead to, and write those objects end to
 * end, in the order of their addresses, with offsets for references.
 */
#include <sys/mman.h>

#include "base/error.h"
#include "image/format.h"
#include "image/mark.h"
#include "image/replace.h"
#include "image/stream.h"

#define BATCH_BLOCKS 32
#define PREFETCH_BLOCKS 8
#define RELEASE_WORDS (LARGE_PAGE_SIZE / WORD_SIZE)

struct saver {
	struct shmgc_image_options options;
	shmgc_capture *capture;
	struct marks marks;
	uint64_t object_bytes;
	uint64_t released; /* words of the capture */
	struct stream stream;
};

/* The entry after @entry that goes into the image, or NULL. */
static const struct shmgc_capture_entry *next_entry(const struct saver *saver,
						    const struct shmgc_capture_entry *entry)
{
	const char *only = saver->options.root;

	do {
		entry = shmgc_capture_next(saver->capture, entry);
	} while (
		entry && only &&
		(entry->kind != SHMGC_ENTRY_ROOT || strcmp(shmgc_capture_entry_name(entry), only)));
	return entry;
}

static int mark(struct saver *saver)
{
	const struct shmgc_capture_entry *entry = next_entry(saver, NULL);

	if (!entry && saver->options.root)
		return shmgc__fail(ENOENT, "the heap has no root \"%s\"", saver->options.root);
	if (shmgc__marks_init(&saver->marks, saver->capture))
		return -1;
	for (; entry; entry = next_entry(saver, entry)) {
		if (shmgc__mark(&saver->marks, entry->ref))
			return -1;
	}
	saver->object_bytes = shmgc__marks_count(&saver->marks) * WORD_SIZE;
	return 0;
}

static uint64_t body_size(const struct saver *saver)
{
	uint64_t size = sizeof(struct image_header) + saver->object_bytes;
	const struct shapes *shapes = &saver->capture->shapes;
	const struct shmgc_capture_entry *entry = NULL;

	for (uint32_t i = 0; i < shapes->count; i++) {
		const struct shmgc__type *type = shapes->table[i].type;

		size += sizeof(struct image_type) + image_bitmap_size(type->info.size) +
			image_bitmap_size(type->info.element_size) +
			image_padded(type->description_size);
	}
	while ((entry = next_entry(saver, entry)))
		size += sizeof(struct image_entry) + (entry->name_size ? SHMGC_NAME_SIZE : 0);
	return size;
}

static int write_header(struct saver *saver)
{
	const struct shmgc_heap_info *info = &saver->capture->info;
	struct image_header header = {
		.max_size = info->config.max_size,
		.min_size = info->config.min_size,
		.stall_size = info->config.stall_size,
		.size_ceiling = info->size_ceiling,
		.pause_goal_us = info->config.pause_goal_us,
		.patience_ms = info->config.patience_ms,
		.policy = info->config.policy,
		.mode = info->config.mode,
		.uid = info->config.uid,
		.gid = info->config.gid,
		.types = saver->capture->shapes.count,
		.object_bytes = saver->object_bytes,
	};

	strcpy(header.name, info->name);
	return shmgc__stream_write(&saver->stream, &header, sizeof(header));
}

static int write_type(struct stream *stream, const struct shmgc__type *type)
{
	static const char padding[WORD_SIZE];
	struct image_type record = {
		.version = type->spec.version,
		.size = type->info.size,
		.element_size = type->info.element_size,
		.description_size = type->description_size,
	};

	strcpy(record.name, type->name);
	if (shmgc__stream_write(stream, &record, sizeof(record)) ||
	    shmgc__stream_write(stream, type->refs.fixed, image_bitmap_size(record.size)) ||
	    shmgc__stream_write(stream, type->refs.element,
				image_bitmap_size(record.element_size)) ||
	    shmgc__stream_write(stream, type->description, record.description_size))
		return -1;
	return shmgc__stream_write(stream, padding, -record.description_size % WORD_SIZE);
}

/* Only a weak reference can lead to what is not marked, or to no object at all. */
static inline uint64_t translate(const struct marks *marks, uint64_t ref, bool is_weak)
{
	uint64_t position;

	if (!is_pointer(ref))
		return ref;
	position = header_position(marks->capture, ref);
	if (is_weak && !(is_start(marks->capture, position) && is_marked(marks, position)))
		return 0;
	return forward(marks, position);
}

static inline void finish_translation(const struct marks *marks, struct queue *queue)
{
	struct edge edge = queue_take(queue);

	marks->capture->words[edge.slot] = forward(marks, edge.target);
}

/* Rewrites the references of a marked object in the capture, or queues them. */
static inline void translate_object(const struct marks *marks, struct queue *queue,
				    uint64_t position)
{
	uint64_t *object = &marks->capture->words[position], words, slot, target;
	const struct shape *shape = shape_of(&marks->capture->shapes, *object, &words);
	struct slots slots = slots_of(shape, *object);

	if (unlikely(shape->client_word))
		object[shape->client_word] = 0;
	while ((slot = next_slot(&slots))) {
		if (unlikely(shape->is_weak)) {
			object[slot] = translate(marks, object[slot], true);
		} else if (is_pointer(object[slot])) {
			target = header_position(marks->capture, object[slot]);
			__builtin_prefetch(&marks->blocks[target / BLOCK_WORDS]);
			if (queue_is_full(queue))
				finish_translation(marks, queue);
			queue_put(queue, (struct edge){ position + slot, target });
		}
	}
}

/* The CPU cannot foresee which lines of a sparse block will be read. */
static inline void prefetch_block(const struct marks *marks, uint64_t block)
{
	uint64_t live = block < marks->block_count ? marks->blocks[block].live : 0;
	const uint64_t *line = &marks->capture->words[block * BLOCK_WORDS];

	for (; live; live >>= CACHE_LINE_WORDS, line += CACHE_LINE_WORDS) {
		if (live & ((1 << CACHE_LINE_WORDS) - 1))
			__builtin_prefetch(line, 1);
	}
}

/* Translates the marked objects that start in a range of blocks. */
static void translate_blocks(const struct marks *marks, uint64_t first, uint64_t end)
{
	struct queue queue = {};

	for (uint64_t block = first; block < end; block++) {
		uint64_t position = block * BLOCK_WORDS;
		uint64_t starts = marks->blocks[block].live & starts_at(marks->capture, position);

		prefetch_block(marks, block + PREFETCH_BLOCKS);
		for (; starts; starts &= starts - 1)
			translate_object(marks, &queue, position + __builtin_ctzll(starts));
	}
	while (!queue_is_empty(&queue))
		finish_translation(marks, &queue);
}

/* Writes the marked words in a range of blocks, and those that lie together in one piece. */
static int write_blocks(struct saver *saver, uint64_t first, uint64_t end)
{
	const uint64_t *words = saver->capture->words;
	uint64_t start = 0, inside = 0;

	for (uint64_t block = first; block < end; block++) {
		uint64_t live = saver->marks.blocks[block].live;

		for (uint64_t edges = live ^ (live << 1 | inside); edges; edges &= edges - 1) {
			uint64_t position = block * BLOCK_WORDS + __builtin_ctzll(edges);

			if (inside && stream_write(&saver->stream, &words[start],
						   (position - start) * WORD_SIZE))
				return -1;
			inside ^= 1;
			start = position;
		}
	}
	return inside ? stream_write(&saver->stream, &words[start],
				     (end * BLOCK_WORDS - start) * WORD_SIZE) :
			0;
}

/* Gives back the capture's memory up to @position, for the file's pages to take its place. */
static void release_behind(struct saver *saver, uint64_t position)
{
	for (; saver->released + RELEASE_WORDS <= position; saver->released += RELEASE_WORDS)
		madvise(saver->capture->words + saver->released, RELEASE_WORDS * WORD_SIZE,
			MADV_DONTNEED);
}

/* A batch is written while it is still in the CPU's cache. */
static int write_objects(struct saver *saver)
{
	uint64_t count = saver->marks.block_count;

	for (uint64_t first = 0, end; first < count; first = end) {
		end = count - first > BATCH_BLOCKS ? first + BATCH_BLOCKS : count;
		translate_blocks(&saver->marks, first, end);
		if (write_blocks(saver, first, end))
			return -1;
		release_behind(saver, end * BLOCK_WORDS);
	}
	return 0;
}

static int write_entry(struct saver *saver, const struct shmgc_capture_entry *entry)
{
	struct image_entry record = {
		.kind = entry->kind == SHMGC_ENTRY_ROOT ? IMAGE_ROOT : IMAGE_CHANNEL,
		.tag = entry->tag,
		.ref = translate(&saver->marks, entry->ref, false),
		.number = entry->number,
	};
	char name[SHMGC_NAME_SIZE];

	if (entry->kind == SHMGC_ENTRY_MESSAGE) {
		record.kind = IMAGE_MESSAGE;
		record.number = entry->deliveries;
		return shmgc__stream_write(&saver->stream, &record, sizeof(record));
	}
	memset(name, 0, sizeof(name));
	memcpy(name, entry + 1, entry->name_size);
	return shmgc__stream_write(&saver->stream, &record, sizeof(record)) ?:
		       shmgc__stream_write(&saver->stream, name, sizeof(name));
}

static int write_image(struct saver *saver, int fd)
{
	const struct shapes *shapes = &saver->capture->shapes;
	const struct shmgc_capture_entry *entry = NULL;

	if (shmgc__stream_create(&saver->stream, fd, body_size(saver), &saver->options) ||
	    write_header(saver))
		return -1;
	for (uint32_t i = 0; i < shapes->count; i++) {
		if (write_type(&saver->stream, shapes->table[i].type))
			return -1;
	}
	if (write_objects(saver))
		return -1;
	while ((entry = next_entry(saver, entry))) {
		if (write_entry(saver, entry))
			return -1;
	}
	return 0;
}

int shmgc_save_fd(shmgc_heap *heap, int fd, const struct shmgc_image_options *options)
{
	struct saver saver = {};
	int err;

	if (shmgc__image_options(&saver.options, options))
		return -1;
	saver.capture = shmgc_capture_take(heap, 0);
	if (!saver.capture)
		return -1;
	err = mark(&saver) ?: write_image(&saver, fd);
	if (!err && saver.options.report)
		*saver.options.report = (struct shmgc_image_report){
			.bytes = saver.stream.total,
			.objects = saver.marks.objects,
			.standstill_ns = saver.capture->standstill_ns,
			.stopped_client = saver.capture->stopped_client,
		};
	shmgc__stream_close(&saver.stream);
	shmgc__marks_free(&saver.marks);
	shmgc_capture_free(saver.capture);
	return err;
}

int shmgc_save(shmgc_heap *heap, const char *path, const struct shmgc_image_options *options)
{
	struct shmgc_heap_info info;
	struct replacement file;
	int err;

	if (path ? shmgc_get_info(heap, &info) : shmgc__fail_null("path"))
		return -1;
	err = shmgc__replacement_begin(&file, path, &info.config);
	err = err ?: shmgc_save_fd(heap, file.fd, options);
	err = err ?: shmgc__replacement_commit(&file);
	shmgc__replacement_end(&file);
	return err;
}
