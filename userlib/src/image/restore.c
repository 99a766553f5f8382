// SPDX-License-Identifier: MIT
/*
 * Restoring: make a heap that its name does not lead to yet, fill it, give it its settings, and
 * link it. A restorer that fails or is killed before that leaves nothing behind.
 */
#include <fcntl.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/standard.h"
#include "core/explain.h"
#include "core/heap.h"
#include "image/contents.h"
#include "open/open.h"

#define MIB (1ULL << 20)

/* Until a cycle has packed them, objects of awkward sizes can take twice their size, and more. */
#define FILLING_FACTOR 3
#define FILLING_MARGIN (8 * MIB)

struct restorer {
	struct shmgc_image_options options;
	struct stream stream;
	struct image_header header;
	struct shmgc_ioc_open request; /* the new heap's name and settings */
	shmgc_heap *heap;
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static int read_header(struct restorer *restorer)
{
	struct image_header *header = &restorer->header;

	if (shmgc__stream_read(&restorer->stream, header, sizeof(*header)))
		return -1;
	if (!memchr(header->name, 0, sizeof(header->name)) || header->max_size < MIB ||
	    header->types > SHMGC_TYPE_MASK || header->object_bytes % 8 ||
	    header->object_bytes > stream_remaining(&restorer->stream))
		return shmgc__fail_malformed("its header is impossible");
	return 0;
}

static int choose_name(struct restorer *restorer, const char *name, unsigned int flags)
{
	if (flags & SHMGC_UNNAMED)
		return name ? shmgc__fail(EINVAL, "give either a name or SHMGC_UNNAMED") : 0;
	if (!name && !restorer->header.name[0])
		return shmgc__fail(EINVAL, "the heap in this image had no name; give it one");
	restorer->request.flags |= SHMGC_OPEN_UNLINKED;
	return shmgc__copy_name(restorer->request.name, name ?: restorer->header.name, "heap");
}

static int fail_too_large(const struct restorer *restorer, uint64_t needed)
{
	return shmgc__fail(
		ENOMEM,
		"the image does not fit in a max_size of %lu bytes; it needs about %llu MiB, and was saved with %llu MiB",
		restorer->options.max_size, (needed + needed / 16) / MIB + 1,
		restorer->header.max_size / MIB);
}

static int choose_sizes(struct restorer *restorer)
{
	const struct image_header *header = &restorer->header;
	uint64_t max_size = restorer->options.max_size ?: header->max_size;

	if (restorer->options.max_size && header->object_bytes > max_size)
		return fail_too_large(restorer, header->object_bytes);
	/* Stopped sections let a heap outgrow its limit. */
	if (header->object_bytes > max_size)
		max_size = header->object_bytes;
	restorer->request.config.max_size = max_size;
	restorer->request.size_ceiling = restorer->options.size_ceiling;
	if (!restorer->options.size_ceiling && max_size >= header->max_size)
		restorer->request.size_ceiling = least(header->size_ceiling,
						       max_size * SHMGC_CEILING_FACTOR_MAX);
	return 0;
}

static int set_max_size(shmgc_heap *heap, uint64_t max_size)
{
	return shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, &SHMGC_OPTIONS(.max_size = max_size));
}

static int raise_limit(struct restorer *restorer)
{
	uint64_t wanted = FILLING_FACTOR * restorer->header.object_bytes + FILLING_MARGIN;
	struct shmgc_heap_info info;

	if (shmgc_get_info(restorer->heap, &info))
		return -1;
	if (wanted <= info.config.max_size)
		return 0;
	return set_max_size(restorer->heap, least(wanted, info.size_ceiling));
}

/*
 * The first cycle finds every object young, so it runs before anybody can be kept waiting for it.
 * A heap that was full may need a little more than it had, and gets that rather than be lost.
 */
static int settle_limit(struct restorer *restorer)
{
	uint64_t max_size = restorer->request.config.max_size;
	shmgc_heap *heap = restorer->heap;
	struct shmgc_heap_stats stats;

	if (shmgc_collect_with(heap, SHMGC_COLLECT_YOUNG, NULL))
		return -1;
	if (!set_max_size(heap, max_size))
		return 0;
	if (errno != ERANGE || shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL) ||
	    shmgc_get_stats(heap, &stats))
		return -1;
	for (; max_size < stats.max_size; max_size += max_size / 64) {
		if (!set_max_size(heap, max_size))
			return 0;
		if (errno != ERANGE)
			return -1;
		if (restorer->options.max_size)
			return fail_too_large(restorer, stats.used_bytes);
	}
	return 0;
}

/* As with a file from an archive, only a privileged restorer can give the heap away. */
static int apply_settings(struct restorer *restorer)
{
	const struct image_header *header = &restorer->header;
	uint64_t max_size = restorer->request.config.max_size;
	struct shmgc_options options =
		SHMGC_OPTIONS(.min_size = least(header->min_size, max_size),
			      .stall_size = header->stall_size == header->max_size ?
						    max_size :
						    header->stall_size,
			      .pause_goal_us = header->pause_goal_us,
			      .patience_ms = header->patience_ms, .policy = header->policy,
			      .mode = header->mode, .uid = header->uid, .gid = header->gid);
	shmgc_heap *heap = restorer->heap;

	if (shmgc_set_options(heap, SHMGC_SET_GID, &options))
		options.mode &= ~066;
	if (shmgc_set_options(heap,
			      SHMGC_SET_MIN_SIZE | SHMGC_SET_STALL_SIZE | SHMGC_SET_PAUSE_GOAL |
				      SHMGC_SET_PATIENCE | SHMGC_SET_POLICY | SHMGC_SET_MODE,
			      &options))
		return errno == EINVAL ? shmgc__fail_malformed("a setting is impossible") : -1;
	shmgc_set_options(heap, SHMGC_SET_UID, &options);
	return 0;
}

static int fail_name_taken(const struct restorer *restorer)
{
	return shmgc__fail(EEXIST, "heap \"%s\" exists; remove it, or restore under another name",
			   restorer->request.name);
}

static int link_heap(struct restorer *restorer)
{
	if (!(restorer->request.flags & SHMGC_OPEN_UNLINKED) ||
	    !shmgc__ioctl(&restorer->heap->fd, SHMGC_IOC_LINK, &(struct shmgc_ioc_flags){}))
		return 0;
	return errno == EEXIST ? fail_name_taken(restorer) :
				 shmgc__fail_errno(restorer->heap, "name the restored heap");
}

static int restore(struct restorer *restorer, const char *name, unsigned int flags)
{
	int64_t objects;

	if (read_header(restorer) || choose_name(restorer, name, flags) || choose_sizes(restorer))
		return -1;
	restorer->heap = shmgc__open_heap(&restorer->request, restorer->request.flags);
	if (!restorer->heap)
		return errno == EEXIST ? fail_name_taken(restorer) : -1;
	if (raise_limit(restorer))
		return -1;
	objects = shmgc__contents_read(restorer->heap, &restorer->stream, &restorer->header);
	if (objects < 0 || settle_limit(restorer) || apply_settings(restorer) ||
	    link_heap(restorer))
		return -1;
	if (restorer->options.report)
		*restorer->options.report = (struct shmgc_image_report){
			.bytes = restorer->stream.total,
			.objects = objects,
		};
	return 0;
}

shmgc_heap *shmgc_restore_fd(int fd, const char *name, unsigned int flags,
			     const struct shmgc_image_options *options)
{
	struct restorer restorer = { .request.flags = SHMGC_CREATE | SHMGC_EXCLUSIVE };

	if (shmgc__need_flags(flags, SHMGC_UNNAMED) ||
	    shmgc__image_options(&restorer.options, options))
		return NULL;
	if (shmgc__stream_open(&restorer.stream, fd, &restorer.options) ||
	    restore(&restorer, name, flags)) {
		shmgc_close(restorer.heap);
		restorer.heap = NULL;
	}
	shmgc__stream_close(&restorer.stream);
	return restorer.heap;
}

shmgc_heap *shmgc_restore(const char *path, const char *name, unsigned int flags,
			  const struct shmgc_image_options *options)
{
	shmgc_heap *heap;
	int fd, saved;

	if (!path) {
		shmgc__fail_null("path");
		return NULL;
	}
	fd = shmgc__avoid_standard_fds(open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC));
	if (fd < 0) {
		shmgc__fail_system("open %s", path);
		return NULL;
	}
	heap = shmgc_restore_fd(fd, name, flags, options);
	saved = errno;
	close(fd);
	errno = saved;
	return heap;
}
