// SPDX-License-Identifier: MIT
/* Watches on roots. */
#include <poll.h>
#include <stdlib.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"
#include "runtime/root.h"
#include "runtime/section.h"
#include "sys.h"

struct shmgc_watch {
	shmgc_root *root;
	struct shmgc__fd fd;
};

shmgc_watch *shmgc_watch_open(shmgc_root *root)
{
	struct shmgc_ioc_index request = {};
	shmgc_watch *watch;

	if (root ? shmgc__need_client(root->heap) : shmgc__fail_null("root"))
		return NULL;
	watch = calloc(1, sizeof(*watch));
	if (!watch) {
		shmgc__fail_no_memory();
		return NULL;
	}
	request.index = root->index;
	watch->root = root;
	if (shmgc__fd_keep(&watch->fd,
			   shmgc__ioctl(&root->heap->client_fd, SHMGC_IOC_ROOT_WATCH, &request))) {
		shmgc__fail_errno(root->heap, "watch a root");
		free(watch);
		return NULL;
	}
	shmgc__retain(root->heap);
	shmgc__lock(&root->heap->lock);
	root->opens++;
	shmgc__unlock(&root->heap->lock);
	return watch;
}

void shmgc_watch_close(shmgc_watch *watch)
{
	shmgc_heap *heap;

	if (!watch)
		return;
	heap = watch->root->heap;
	shmgc__fd_close(&watch->fd);
	shmgc_root_close(watch->root);
	shmgc_close(heap);
	free(watch);
}

int shmgc_watch_fd(const shmgc_watch *watch)
{
	int fd;

	if (!watch)
		return shmgc__fail_null("watch");
	fd = shmgc__fd_number(&watch->fd);
	return fd < 0 ? shmgc__fail_errno(watch->root->heap, "use a watch") : fd;
}

int shmgc_watch_read(shmgc_watch *watch, uint64_t *version)
{
	int fd = shmgc_watch_fd(watch);
	uint64_t unwanted;

	if (fd < 0)
		return -1;
	if (shmgc__sys_read(fd, version ?: &unwanted, sizeof(*version)) >= 0)
		return 0;
	if (errno == EAGAIN)
		return shmgc__fail(ETIMEDOUT, "the root has not changed");
	if (errno == ENOTCONN)
		return shmgc__fail_errno(watch->root->heap, "read a watch");
	return shmgc__fail_system("read a watch");
}

int shmgc_watch_wait(shmgc_watch *watch, uint64_t deadline, unsigned int flags, uint64_t *version)
{
	if (!watch)
		return shmgc__fail_null("watch");
	if (shmgc__need_flags(flags, SHMGC_INTERRUPTIBLE) ||
	    shmgc__need_no_section(watch->root->heap, "wait for a root to change"))
		return -1;
	for (;;) {
		int fd = shmgc_watch_fd(watch), events;

		if (fd < 0)
			return -1;
		events = shmgc__sys_poll(fd, POLLIN, deadline);
		if (!events)
			return shmgc__fail(ETIMEDOUT,
					   "the root did not change before the deadline");
		if (events < 0 && (errno != EINTR || (flags & SHMGC_INTERRUPTIBLE)))
			return shmgc__fail_system("wait for a root to change");
		if (events < 0)
			continue;
		if (!shmgc_watch_read(watch, version))
			return 0;
		if (errno != ETIMEDOUT || !(events & POLLIN))
			return -1;
	}
}
