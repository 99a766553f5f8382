// SPDX-License-Identifier: MIT
/* Giving up the right to write. */
#include "base/descriptor.h"
#include "base/error.h"
#include "core/heap.h"
#include "core/lock.h"
#include "open/client.h"
#include "runtime/section.h"

int shmgc_make_read_only(shmgc_heap *heap)
{
	struct shmgc__fd read_only = {};
	int fd, result;

	if (shmgc__need_no_section(heap, "give up write access"))
		return -1;
	if (heap->read_only)
		return 0;
	fd = shmgc_export_fd(heap, SHMGC_READ_ONLY);
	if (fd < 0)
		return -1;
	if (shmgc__fd_keep(&read_only, fd))
		return shmgc__fail_no_memory();
	shmgc__reserve_message();
	shmgc__lock(&heap->lock);
	result = shmgc__has_client(heap) ? shmgc__client_restrict(heap) : 0;
	if (!result) {
		shmgc__fd_close(&heap->fd);
		heap->fd = read_only;
		heap->read_only = true;
	} else {
		shmgc__fd_close(&read_only);
	}
	shmgc__unlock(&heap->lock);
	return result;
}
