// SPDX-License-Identifier: MIT
/* The calls that wait for a cycle. */
#include <errno.h>

#include "base/descriptor.h"
#include "core/explain.h"
#include "core/heap.h"
#include "runtime/section.h"

int shmgc_reserve(shmgc_heap *heap, size_t bytes)
{
	struct shmgc_ioc_reserve request = { .bytes = bytes };
	shmgc_thread *t;

	if (shmgc__need_no_section(heap, "reserve room"))
		return -1;
	t = shmgc_thread_lookup_(heap);
	if (!t)
		return -1;
	request.slot = t->index;
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_RESERVE, &request))
		return shmgc__fail_alloc(heap, bytes);
	return 0;
}

int shmgc_collect_with(shmgc_heap *heap, unsigned int flags, uint64_t *resume)
{
	struct shmgc_ioc_collect request = { .flags = flags };
	int result;

	if (shmgc__need_no_section(heap, "wait for a cycle"))
		return -1;
	if (resume) {
		request.cookie = *resume;
		result = shmgc__ioctl_once(&heap->fd, SHMGC_IOC_COLLECT, &request);
		*resume = result && errno == EINTR ? request.cookie : 0;
	} else {
		result = shmgc__ioctl(&heap->fd, SHMGC_IOC_COLLECT, &request);
	}
	return result ? shmgc__fail_errno(heap, "collect") : 0;
}

int shmgc_collect(shmgc_heap *heap)
{
	return shmgc_collect_with(heap, 0, NULL);
}
