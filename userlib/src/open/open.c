// SPDX-License-Identifier: MIT
/* Opening and closing heaps. */
#include <stdio.h>
#include <stdlib.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/pages.h"
#include "core/device.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "debug/check.h"
#include "debug/crash.h"
#include "open/client.h"
#include "open/fork.h"
#include "open/open.h"
#include "open/options.h"
#include "runtime/root.h"
#include "runtime/type.h"

#define ACCESS_FLAGS (SHMGC_READ_ONLY | SHMGC_NO_ATTACH)
#define DEFAULT_MAX_SIZE (1ULL << 30)

/* Gives up all that another open of the same heap could collide with. */
static void close_locked(shmgc_heap *heap)
{
	for (int id = 0; id < SHMGC__PARTS; id++) {
		if (heap->parts[id] && heap->parts[id]->close)
			heap->parts[id]->close(heap, heap->part_states[id]);
	}
	shmgc__detach(heap);
	shmgc__fd_close(&heap->fd);
}

static shmgc_heap *alloc_record(void)
{
	shmgc_heap *heap = calloc(1, sizeof(*heap));

	if (heap) {
		pthread_mutex_init(&heap->lock, NULL);
		pthread_mutex_init(&heap->handles.lock, NULL);
	}
	return heap;
}

/* Keeps errno. */
static void free_record(shmgc_heap *heap)
{
	int saved = errno;

	for (int id = 0; id < SHMGC__PARTS; id++) {
		if (heap->parts[id])
			shmgc__pages_free(heap->part_states[id], heap->parts[id]->size);
	}
	shmgc__roots_free(heap);
	shmgc__types_free(heap);
	pthread_mutex_destroy(&heap->handles.lock);
	pthread_mutex_destroy(&heap->lock);
	free(heap);
	errno = saved;
}

/* Fills in a new record, which takes over @fd, and adds it to the list. */
static int open_locked(shmgc_heap *heap, int fd, const struct shmgc_heap_info *info,
		       unsigned int flags)
{
	if (shmgc__fd_keep(&heap->fd, fd))
		return shmgc__fail_no_memory();
	heap->serial = shmgc__new_serial_locked();
	heap->id = info->id;
	heap->base = info->base;
	heap->span = info->span;
	heap->read_only = flags & SHMGC_READ_ONLY;
	heap->opens = 1;
	if (!(flags & SHMGC_NO_ATTACH) && shmgc__attach(heap)) {
		int saved = errno;

		close_locked(heap);
		errno = saved;
		return -1;
	}
	shmgc__heaps_add_locked(heap);
	return 0;
}

static int reopen(int fd, unsigned int flags)
{
	struct shmgc_ioc_flags request = { .flags = flags & SHMGC_READ_ONLY };

	return shmgc__ioctl_number(fd, SHMGC_IOC_REOPEN, &request);
}

/* Replaces the descriptors that the program has closed, given a new one of the heap. */
static int recover_locked(shmgc_heap *heap, int fd)
{
	unsigned int rights = heap->read_only ? SHMGC_READ_ONLY : 0;

	if (shmgc__fd_number(&heap->fd) < 0 && shmgc__fd_keep(&heap->fd, reopen(fd, rights)))
		return shmgc__fail_errno(heap, "open heap %lu again", heap->id);
	return shmgc__fd_number(&heap->client_fd) < 0 ? shmgc__client_recover(heap) : 0;
}

static int share_locked(shmgc_heap *heap, int fd, unsigned int flags)
{
	struct shmgc_ioc_handles probe = {};

	if (shmgc__need_client(heap) || recover_locked(heap, fd))
		return -1;
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_HANDLES, &probe) && errno == ENOTCONN)
		return shmgc__fail_errno(heap, "open heap %lu once more", heap->id);
	if (!(flags & SHMGC__ANY_RIGHTS) && heap->read_only != !!(flags & SHMGC_READ_ONLY))
		return shmgc__fail(
			EBUSY,
			"this process has heap %lu open %s, and can attach only once; ask for the same rights, or close it first",
			heap->id, heap->read_only ? "read-only" : "for writing");
	heap->opens++;
	return 0;
}

shmgc_heap *shmgc__adopt(int fd, unsigned int flags)
{
	struct shmgc_heap_info info = {};
	shmgc_heap *heap, *spare;

	if (shmgc__watch_forks()) {
		shmgc__close_number(fd);
		return NULL;
	}
	if (shmgc__ioctl_number(fd, SHMGC_IOC_INFO, &info)) {
		shmgc__close_number(fd);
		shmgc__fail_errno(NULL, "open the heap");
		return NULL;
	}
	if (!(info.flags & SHMGC_HEAP_WRITABLE))
		flags |= SHMGC_READ_ONLY;
	spare = alloc_record();
	if (!spare) {
		shmgc__close_number(fd);
		shmgc__fail_no_memory();
		return NULL;
	}
	if (!(flags & SHMGC_NO_ATTACH)) {
		shmgc__watch_crashes();
		shmgc__check_prepare();
	}
	shmgc__reserve_message();

	shmgc__lock_heaps();
	heap = flags & SHMGC_NO_ATTACH ? NULL : shmgc__find_attached_locked(info.id);
	if (heap) {
		if (share_locked(heap, fd, flags))
			heap = NULL;
		shmgc__close_number(fd);
	} else if (!open_locked(spare, fd, &info, flags)) {
		heap = spare;
	}
	shmgc__unlock_heaps();
	if (heap != spare)
		free_record(spare);
	return heap;
}

static void fail_open(const struct shmgc_ioc_open *request)
{
	char subject[SHMGC_NAME_SIZE + 8] = "a new heap";
	int error = errno;

	if (request->id)
		snprintf(subject, sizeof(subject), "heap %llu", request->id);
	else if (request->name[0])
		snprintf(subject, sizeof(subject), "heap \"%s\"", request->name);
	errno = error;
	if (error == ENOENT && !request->id)
		shmgc__fail(error, "there is no %s; create it, or check its name with 'shmgc ls'",
			    subject);
	else if (error == EINVAL && request->size_ceiling / SHMGC_CEILING_FACTOR_MAX >=
					    (request->config.max_size ?: DEFAULT_MAX_SIZE))
		shmgc__fail(error, "cannot create %s: its ceiling may be at most %d times max_size",
			    subject, SHMGC_CEILING_FACTOR_MAX);
	else if (error == E2BIG)
		shmgc__fail(error,
			    "cannot create %s: the module is too old for a ceiling; upgrade it",
			    subject);
	else if (error == EINVAL)
		shmgc__fail(
			error,
			"cannot open %s: a bad name, flag or option; uid and gid must be 0, " SHMGC__OPTION_RULES,
			subject);
	else
		shmgc__fail_errno(NULL, "open %s", subject);
}

shmgc_heap *shmgc__open_heap(struct shmgc_ioc_open *request, unsigned int flags)
{
	int fd, device = shmgc__open_device();

	if (device < 0)
		return NULL;
	request->flags = flags & ~SHMGC_NO_ATTACH;
	fd = shmgc__ioctl_number(device, SHMGC_IOC_OPEN, request);
	shmgc__close_number(device);
	if (fd < 0) {
		fail_open(request);
		return NULL;
	}
	if (request->config.max_size && shmgc__raise_max_size(fd, request->config.max_size)) {
		shmgc__close_number(fd);
		return NULL;
	}
	return shmgc__adopt(fd, flags);
}

shmgc_heap *shmgc_open(const char *name, unsigned int flags, const struct shmgc_options *options)
{
	struct shmgc_ioc_open request = {};

	if (shmgc__need_flags(flags, SHMGC_CREATE | SHMGC_EXCLUSIVE | ACCESS_FLAGS))
		return NULL;
	if ((name || !(flags & SHMGC_CREATE)) && shmgc__copy_name(request.name, name, "heap"))
		return NULL;
	if (options && shmgc__config_from(&request.config, &request.size_ceiling, options))
		return NULL;
	return shmgc__open_heap(&request, flags);
}

shmgc_heap *shmgc_open_id(uint64_t id, unsigned int flags)
{
	if (shmgc__need_flags(flags, ACCESS_FLAGS))
		return NULL;
	if (!id) {
		shmgc__fail(ENOENT, "no heap has the id 0");
		return NULL;
	}
	return shmgc__open_heap(&(struct shmgc_ioc_open){ .id = id }, flags);
}

shmgc_heap *shmgc_open_fd(int fd, unsigned int flags)
{
	struct shmgc_heap_info info = {};

	if (shmgc__need_flags(flags, ACCESS_FLAGS))
		return NULL;
	if (shmgc__ioctl_number(fd, SHMGC_IOC_INFO, &info) || !info.id) {
		shmgc__fail(EBADF, "%d is not a heap descriptor; was it closed by exec?", fd);
		return NULL;
	}
	fd = reopen(fd, info.flags & SHMGC_HEAP_WRITABLE ? flags : SHMGC_READ_ONLY);
	if (fd < 0) {
		shmgc__fail_errno(NULL, "open heap %llu", info.id);
		return NULL;
	}
	return shmgc__adopt(fd, flags);
}

int shmgc_export_fd(shmgc_heap *heap, unsigned int flags)
{
	int fd;

	if (!heap)
		return shmgc__fail_null("heap");
	if (shmgc__need_flags(flags, SHMGC_READ_ONLY))
		return -1;
	fd = shmgc__fd_number(&heap->fd);
	if (fd >= 0)
		fd = reopen(fd, heap->read_only ? SHMGC_READ_ONLY : flags);
	return fd < 0 ? shmgc__fail_errno(heap, "make a heap descriptor") : fd;
}

void shmgc_close(shmgc_heap *heap)
{
	int saved = errno;
	bool last;

	if (!heap)
		return;
	shmgc__lock_heaps();
	last = !--heap->opens;
	if (last) {
		shmgc__heaps_remove_locked(heap);
		/* Under the lock, or another thread's open would find the addresses taken. */
		close_locked(heap);
	}
	shmgc__unlock_heaps();
	if (last)
		free_record(heap);
	errno = saved;
}
