// SPDX-License-Identifier: MIT
/* Taking a capture, and finding objects in it. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/pages.h"
#include "core/explain.h"
#include "core/heap.h"
#include "image/capture.h"
#include "runtime/section.h"

#define SPARE_REGIONS 16
#define ENTRY_SIZE sizeof(struct shmgc_capture_entry)

static size_t mapping_size(const shmgc_capture *capture)
{
	return capture->capacity * (capture->info.region_size + sizeof(*capture->regions)) +
	       LARGE_PAGE_SIZE;
}

static void free_buffers(shmgc_capture *capture)
{
	shmgc__pages_free(capture->mapping, mapping_size(capture));
	free(capture->entries);
	capture->mapping = NULL;
	capture->entries = NULL;
}

static int fail_no_room(const shmgc_capture *capture)
{
	return shmgc__fail(
		ENOMEM,
		"this process, its cgroup or the system has no memory for a copy of the heap, of %zu MiB",
		(mapping_size(capture) >> 20) + 1);
}

static int make_buffers(shmgc_capture *capture, struct shmgc_ioc_capture *request)
{
	free_buffers(capture);
	capture->capacity = request->region_count;
	capture->mapping = shmgc__pages_alloc(mapping_size(capture));
	capture->entries = calloc(1, request->entries_size);
	if (!capture->mapping || !capture->entries)
		return fail_no_room(capture);
	madvise(capture->mapping, mapping_size(capture), MADV_HUGEPAGE);
	capture->words =
		(void *)(capture->mapping + -(uintptr_t)capture->mapping % LARGE_PAGE_SIZE);
	capture->regions = (void *)(capture->words + (capture->capacity << capture->region_shift));
	request->memory = (uintptr_t)capture->words;
	request->regions = (uintptr_t)capture->regions;
	request->entries = (uintptr_t)capture->entries;
	return 0;
}

static int fail_straggler(shmgc_heap *heap, const struct shmgc_straggler *who)
{
	struct shmgc_client_info client = {};
	uint64_t cursor = who->client - 1;

	if (shmgc_client_next(heap, &cursor, &client) <= 0 || client.id != who->client)
		return shmgc__fail(EBUSY, "a writer stayed in its section for too long; try again");
	return shmgc__fail(
		EBUSY,
		"process %d (%.*s) has stayed in a section for %llu ms, so its changes may be half done; make it leave, or end client %llu with 'shmgc evict'",
		client.pid, (int)sizeof(client.comm), client.comm, who->age_ns / 1000000,
		who->client);
}

static int fail_capture(const shmgc_capture *capture, shmgc_heap *heap,
			const struct shmgc_ioc_capture *request)
{
	if (errno == ENOMEM)
		return fail_no_room(capture);
	if (errno == EBUSY)
		return fail_straggler(heap, &request->straggler);
	if (errno == ESTALE)
		return shmgc__fail(ESTALE, "the heap was reset while it was being copied");
	if (errno == EDQUOT)
		return shmgc__fail(
			EDQUOT,
			"copies of heaps would take more than one and a half times this user's quota");
	return shmgc__fail_errno(heap, "copy the heap");
}

/* The heap may grow before it stands still, so each try has a margin, and a larger one. */
static int fetch(shmgc_capture *capture, shmgc_heap *heap, unsigned int flags)
{
	struct shmgc_ioc_capture request = { .flags = flags };
	uint64_t regions, entries, margin;
	struct shmgc_heap_stats stats;

	if (shmgc_get_stats(heap, &stats))
		return -1;
	regions = stats.used_bytes / capture->info.region_size;
	entries = (stats.messages + stats.pins + stats.tickets) * ENTRY_SIZE +
		  (stats.roots + 64) * (ENTRY_SIZE + SHMGC_NAME_SIZE);
	for (margin = SPARE_REGIONS + regions / 32;; margin *= 2) {
		if (entries > SHMGC_CAPTURE_ENTRIES_MAX)
			return shmgc__fail(E2BIG, "the heap has more than %zu messages and handles",
					   SHMGC_CAPTURE_ENTRIES_MAX / ENTRY_SIZE);
		request.region_count = regions + margin;
		request.entries_size = entries + entries / 2 < SHMGC_CAPTURE_ENTRIES_MAX ?
					       entries + entries / 2 :
					       SHMGC_CAPTURE_ENTRIES_MAX;
		if (make_buffers(capture, &request))
			return -1;
		if (!shmgc__ioctl(&heap->fd, SHMGC_IOC_CAPTURE, &request))
			break;
		if (errno != ENOBUFS)
			return fail_capture(capture, heap, &request);
		regions = request.region_count > regions ? request.region_count : regions;
		entries = request.entries_size > entries ? request.entries_size : entries;
	}
	capture->count = request.region_count;
	capture->entries_size = request.entries_size;
	capture->standstill_ns = request.standstill_ns;
	capture->stopped_client = request.straggler.client;
	return 0;
}

static int fill(shmgc_capture *capture, shmgc_heap *heap, unsigned int flags)
{
	const struct shmgc_heap_info *info = &capture->info;
	struct shmgc_heap_stats stats;

	if (shmgc_get_info(heap, &capture->info))
		return -1;
	capture->region_shift = __builtin_ctz(info->region_size / WORD_SIZE);
	/* Types are only ever added, so those that come afterwards are enough. */
	if (fetch(capture, heap, flags) || shmgc__shapes_load(&capture->shapes, heap) ||
	    shmgc_get_stats(heap, &stats))
		return -1;
	capture->damage = stats.damage;

	capture->places = calloc(info->span / info->region_size, sizeof(*capture->places));
	if (!capture->places)
		return shmgc__fail_no_memory();
	for (uint64_t i = 0; i < capture->count; i++)
		capture->places[(capture->regions[i].address - info->base) / info->region_size] =
			i + 1;
	return 0;
}

shmgc_capture *shmgc_capture_take(shmgc_heap *heap, unsigned int flags)
{
	shmgc_capture *capture;

	if (shmgc__need_no_section(heap, "copy the heap") ||
	    shmgc__need_flags(flags, SHMGC_CAPTURE_HELD | SHMGC_CAPTURE_ANY_MOMENT))
		return NULL;
	capture = calloc(1, sizeof(*capture));
	if (capture ? fill(capture, heap, flags) : shmgc__fail_no_memory()) {
		shmgc_capture_free(capture);
		return NULL;
	}
	return capture;
}

void shmgc_capture_free(shmgc_capture *capture)
{
	int saved = errno;

	if (!capture)
		return;
	free_buffers(capture);
	shmgc__shapes_free(&capture->shapes);
	free(capture->places);
	free(capture);
	errno = saved;
}

const struct shmgc_capture_entry *shmgc_capture_next(const shmgc_capture *capture,
						     const struct shmgc_capture_entry *entry)
{
	const char *next = entry ? (const char *)(entry + 1) + entry->name_size : capture->entries;

	return next < capture->entries + capture->entries_size ? (const void *)next : NULL;
}

/* A damaged heap has lost start bits, so there any plausible header is believed. */
static const struct shape *find(const shmgc_capture *capture, uint64_t ref, uint64_t *position)
{
	const struct shmgc_damage *damage = &capture->damage;
	uint64_t words;

	*position = header_position(capture, ref);
	if (!is_start(capture, *position) &&
	    (*position == NO_POSITION || !damage->cause ||
	     (damage->cause == SHMGC_DAMAGE_REFERENCE && damage->value == ref)))
		return NULL;
	return shape_at(capture, *position, &words);
}

const void *shmgc_capture_object(const shmgc_capture *capture, uint64_t ref)
{
	uint64_t position;

	return find(capture, ref, &position) ? &capture->words[position + 1] : NULL;
}

void shmgc_capture_visit(const shmgc_capture *capture, uint64_t ref,
			 void (*visit)(void *context, uint64_t ref), void *context)
{
	uint64_t position, slot;
	const struct shape *shape = find(capture, ref, &position);
	struct slots slots;

	if (!shape || shape->is_weak)
		return;
	slots = slots_of(shape, capture->words[position]);
	while ((slot = next_slot(&slots))) {
		if (is_pointer(capture->words[position + slot]))
			visit(context, capture->words[position + slot]);
	}
}
