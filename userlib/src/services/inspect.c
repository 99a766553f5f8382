// SPDX-License-Identifier: MIT
/* Statistics, and the calls with which an operator inspects or repairs a heap. */
#include "base/descriptor.h"
#include "base/error.h"
#include "base/sized.h"
#include "base/tools.h"
#include "core/explain.h"
#include "core/heap.h"
#include "runtime/section.h"

/* An ioctl on the heap descriptor. @what completes "cannot ...". */
static int ask(shmgc_heap *heap, unsigned long request, void *argument, const char *what)
{
	if (!heap)
		return shmgc__fail_null("heap");
	if (shmgc__ioctl(&heap->fd, request, argument))
		return shmgc__fail_errno(heap, "%s", what);
	return 0;
}

int shmgc_get_info_sized(shmgc_heap *heap, struct shmgc_heap_info *result, size_t size)
{
	struct shmgc_heap_info info = {};

	if (ask(heap, SHMGC_IOC_INFO, &info, "describe the heap"))
		return -1;
	shmgc__copy_out(result, size, &info, sizeof(info));
	return 0;
}

int shmgc_get_stats_sized(shmgc_heap *heap, struct shmgc_heap_stats *result, size_t size)
{
	struct shmgc_heap_stats stats = {};

	if (ask(heap, SHMGC_IOC_STATS, &stats, "read the statistics"))
		return -1;
	shmgc__copy_out(result, size, &stats, sizeof(stats));
	return 0;
}

int shmgc_get_pauses(shmgc_heap *heap, unsigned int kind, uint64_t counts[SHMGC_PAUSE_BUCKETS])
{
	struct shmgc_ioc_pauses request = { .kind = kind, .counts = (uintptr_t)counts };

	shmgc__will_be_filled(counts, SHMGC_PAUSE_BUCKETS * sizeof(*counts));
	return ask(heap, SHMGC_IOC_PAUSES, &request, "read that kind of pauses");
}

int shmgc_client_next_sized(shmgc_heap *heap, uint64_t *cursor, struct shmgc_client_info *result,
			    size_t size)
{
	struct shmgc_client_info info = { .id = *cursor };

	if (!heap)
		return shmgc__fail_null("heap");
	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_CLIENT_NEXT, &info))
		return errno == ENOENT ? 0 : shmgc__fail_errno(heap, "list clients");
	*cursor = info.id;
	shmgc__copy_out(result, size, &info, sizeof(info));
	return 1;
}

long shmgc_list_held(shmgc_heap *heap, struct shmgc_held *entries, size_t capacity)
{
	struct shmgc_ioc_held request = {
		.entries = (uintptr_t)entries,
		.capacity = capacity < UINT32_MAX ? capacity : UINT32_MAX,
	};

	shmgc__will_be_filled(entries, request.capacity * sizeof(*entries));
	if (ask(heap, SHMGC_IOC_HELD, &request, "list the held references"))
		return -1;
	return request.count;
}

void *shmgc_locate(shmgc_heap *heap, const void *address)
{
	struct shmgc_ioc_locate request = { .address = (uintptr_t)address };

	if (ask(heap, SHMGC_IOC_LOCATE, &request, "find an object at that address"))
		return NULL;
	return (void *)request.object;
}

int shmgc_evict(shmgc_heap *heap, uint64_t client)
{
	return ask(heap, SHMGC_IOC_EVICT, &(struct shmgc_ioc_id){ client }, "evict that client");
}

int shmgc_reset(shmgc_heap *heap)
{
	if (shmgc__need_no_section(heap, "reset the heap"))
		return -1;
	return ask(heap, SHMGC_IOC_RESET, &(struct shmgc_ioc_flags){}, "reset the heap");
}
