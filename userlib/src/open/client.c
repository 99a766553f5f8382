// SPDX-License-Identifier: MIT
/* A heap's client descriptor and its two mappings. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/explain.h"
#include "core/heap.h"
#include "debug/check.h"
#include "open/client.h"
#include "runtime/handle.h"
#include "sys.h"

/* Copies the line of /proc/self/maps for the first mapping in a range. */
static bool find_mapping(uint64_t start, uint64_t size, char *line, int line_size)
{
	FILE *maps = fopen("/proc/self/maps", "rce"); /* c: no cancellation points */
	bool found = false;
	uint64_t from, to;

	if (!maps)
		return false;
	while (!found && fgets(line, line_size, maps))
		found = sscanf(line, "%lx-%lx", &from, &to) == 2 && from < start + size &&
			to > start;
	fclose(maps);
	return found;
}

static int fail_map(shmgc_heap *heap, uint64_t start, uint64_t size)
{
	char line[512], name[256] = "anonymous memory";
	uint64_t from = start, to = start + size;

	if (errno == ENOMEM)
		return shmgc__fail(
			ENOMEM,
			"cannot map %lu MiB of addresses for heap %lu; check 'ulimit -v' and the free memory",
			size >> 20, heap->id);
	if (errno != EEXIST)
		return shmgc__fail_errno(heap, "map heap %lu", heap->id);
	if (find_mapping(start, size, line, sizeof(line)))
		(void)!sscanf(line, "%lx-%lx %*s %*s %*s %*s %255[^\n]", &from, &to, name);
	return shmgc__fail(
		EADDRINUSE,
		"heap %lu needs the addresses %#lx-%#lx, but %s is mapped at %#lx-%#lx; open the heap earlier, or load the module with another arena",
		heap->id, start, start + size, name, from, to);
}

static int map_range(shmgc_heap *heap, uint64_t start, uint64_t size, bool writable, int placement)
{
	void *mapped = shmgc__sys_mmap((void *)start, size, PROT_READ | (writable ? PROT_WRITE : 0),
				       MAP_SHARED | placement, heap->client_fd,
				       start - heap->layout.data);

	if (mapped == (void *)start)
		return 0;
	/* Sanitizers and emulators may take the address as a hint. */
	if (mapped != MAP_FAILED) {
		shmgc__sys_munmap(mapped, size);
		errno = EEXIST;
	}
	return fail_map(heap, start, size);
}

static int map_client(shmgc_heap *heap)
{
	struct shmgc_client_layout *layout = &heap->layout;

	if (shmgc__ioctl(heap->client_fd, SHMGC_IOC_LAYOUT, layout))
		return shmgc__fail_errno(heap, "attach to heap %lu", heap->id);
	if (map_range(heap, layout->control, layout->control_size, true, MAP_FIXED_NOREPLACE))
		return -1;
	if (map_range(heap, layout->data, layout->data_size, !heap->read_only,
		      MAP_FIXED_NOREPLACE)) {
		shmgc__sys_munmap((void *)layout->control, layout->control_size);
		return -1;
	}
	return 0;
}

static void close_client(shmgc_heap *heap)
{
	shmgc__close_fd(heap->client_fd);
	heap->client_fd = -1;
}

int shmgc__attach(shmgc_heap *heap)
{
	struct shmgc_ioc_flags request = { .flags = heap->read_only ? SHMGC_ATTACH_READ_ONLY : 0 };

	if (shmgc__check_init(heap))
		return -1;
	if (heap->checker)
		request.flags |= SHMGC_ATTACH_CHECK;
	heap->client_fd = shmgc__ioctl(heap->fd, SHMGC_IOC_ATTACH, &request);
	if (heap->client_fd < 0)
		return shmgc__fail_errno(heap, "attach to heap %lu", heap->id);
	if (map_client(heap)) {
		close_client(heap);
		return -1;
	}
	return shmgc__handles_init(heap);
}

void shmgc__detach(shmgc_heap *heap)
{
	struct shmgc_client_layout *layout = &heap->layout;

	shmgc__handles_free(heap);
	if (heap->client_fd >= 0) {
		shmgc__sys_munmap((void *)layout->data, layout->data_size);
		shmgc__sys_munmap((void *)layout->control, layout->control_size);
		close_client(heap);
	} else if (heap->has_stand_in) {
		munmap((void *)layout->control, layout->control_size);
	}
}

void shmgc__client_prepare_fork(shmgc_heap *heap)
{
	struct shmgc_ioc_flags request = {};

	heap->clone_fd = -1;
	if (heap->client_fd < 0)
		return;
	heap->clone_fd = shmgc__ioctl(heap->client_fd, SHMGC_IOC_CLONE, &request);
	heap->clone_error = errno;
}

void shmgc__client_forked(shmgc_heap *heap)
{
	void *control = (void *)heap->layout.control;

	if (heap->client_fd < 0)
		return;
	close_client(heap);
	heap->client_fd = heap->clone_fd;
	if (heap->client_fd >= 0 && !map_client(heap))
		return;
	heap->fork_error = heap->client_fd < 0 ? heap->clone_error : errno;
	close_client(heap);
	/* An inherited shmgc_thread then reads as zeroes, so calls on it fail and do not fault. */
	heap->has_stand_in = mmap(control, heap->layout.control_size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
				  -1, 0) == control;
}

int shmgc__client_restrict(shmgc_heap *heap)
{
	struct shmgc_client_layout *layout = &heap->layout;
	struct shmgc_ioc_flags request = {};
	int error;

	if (!map_range(heap, layout->data, layout->data_size, false, MAP_FIXED) &&
	    !shmgc__ioctl(heap->client_fd, SHMGC_IOC_RESTRICT, &request))
		return 0;
	error = errno;
	map_range(heap, layout->data, layout->data_size, true, MAP_FIXED);
	errno = error;
	return shmgc__fail_errno(heap, "give up write access");
}
