// SPDX-License-Identifier: MIT
/* Giving up the right to write. */
#include "base/descriptor.h"
#include "core/heap.h"
#include "open/client.h"
#include "runtime/section.h"

int shmgc_make_read_only(shmgc_heap *heap)
{
	int fd, result;

	if (shmgc__need_no_section(heap, "give up write access"))
		return -1;
	if (heap->read_only)
		return 0;
	fd = shmgc_export_fd(heap, SHMGC_READ_ONLY);
	if (fd < 0)
		return -1;
	pthread_mutex_lock(&heap->lock);
	result = heap->client_fd < 0 ? 0 : shmgc__client_restrict(heap);
	if (!result) {
		shmgc__close_fd(heap->fd);
		heap->fd = fd;
		heap->read_only = true;
	} else {
		shmgc__close_fd(fd);
	}
	pthread_mutex_unlock(&heap->lock);
	return result;
}
