// SPDX-License-Identifier: MIT
/* A heap's client descriptor and its two mappings. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/tools.h"
#include "core/explain.h"
#include "core/heap.h"
#include "debug/check.h"
#include "debug/races.h"
#include "open/client.h"
#include "runtime/checker.h"
#include "runtime/handle.h"
#include "sys.h"

/* Reads a line, and drops what does not fit. A stream would allocate, so this uses none. */
static bool read_line(int fd, char *line, size_t size)
{
	size_t length = 0;
	char next;

	while (syscall(SYS_read, fd, &next, 1) == 1) {
		if (next == '\n') {
			line[length] = '\0';
			return true;
		}
		if (length < size - 1)
			line[length++] = next;
	}
	return false;
}

/* Copies the line of /proc/self/maps for the first mapping in a range. */
static bool find_mapping(uint64_t start, uint64_t size, char *line, size_t line_size)
{
	/* The C library's open() and read() are cancellation points. */
	int maps = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	bool found = false;
	uint64_t from, to;

	if (maps < 0)
		return false;
	while (!found && read_line(maps, line, line_size))
		found = sscanf(line, "%lx-%lx", &from, &to) == 2 && from < start + size &&
			to > start;
	syscall(SYS_close, maps);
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
	if (errno == EAGAIN)
		return shmgc__fail(
			ENOMEM,
			"cannot map heap %lu: after mlockall(MCL_FUTURE), the process is at its limit of locked memory; raise 'ulimit -l', or open the heap first",
			heap->id);
	if (errno == EBADF)
		return shmgc__fail_errno(heap, "map heap %lu", heap->id);
	if (errno != EEXIST)
		return shmgc__fail_system("map heap %lu", heap->id);
	if (find_mapping(start, size, line, sizeof(line)))
		(void)!sscanf(line, "%lx-%lx %*s %*s %*s %*s %255[^\n]", &from, &to, name);
	if (shmgc__sanitizer())
		return shmgc__fail(
			EADDRINUSE,
			"heap %lu needs the addresses %#lx-%#lx, but %s is mapped at %#lx-%#lx, which %s may have reserved; make fewer or smaller heaps, or give %s an arena_base that it allows (see debugging.md)",
			heap->id, start, start + size, name, from, to, shmgc__sanitizer(),
			shmgc__sys_daemon() ? "shmgcd" : "the module");
	return shmgc__fail(
		EADDRINUSE,
		"heap %lu needs the addresses %#lx-%#lx, but %s is mapped at %#lx-%#lx; open the heap earlier, or load the module with another arena_base",
		heap->id, start, start + size, name, from, to);
}

static int map_range(shmgc_heap *heap, uint64_t start, uint64_t size, bool writable, int placement)
{
	int fd = shmgc__fd_number(&heap->client_fd);
	void *mapped = MAP_FAILED;

	if (fd >= 0)
		mapped = shmgc__sys_mmap((void *)start, size,
					 PROT_READ | (writable ? PROT_WRITE : 0),
					 MAP_SHARED | placement, fd, start - heap->layout.data);
	if (mapped == (void *)start)
		return 0;
	/* Sanitizers and emulators may take the address as a hint. */
	if (mapped != MAP_FAILED) {
		shmgc__sys_munmap(mapped, size);
		errno = EEXIST;
	}
	return -1;
}

/* The range that could not be mapped. It is empty if the layout could not be read. */
struct failed_range {
	uint64_t start;
	uint64_t size;
};

/* Sets errno but no message, which the child's fork handler could not allocate. */
static int map_client(shmgc_heap *heap, struct failed_range *failed)
{
	struct shmgc_client_layout *layout = &heap->layout;

	*failed = (struct failed_range){};
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_LAYOUT, layout))
		return -1;
	if (map_range(heap, layout->control, layout->control_size, true, MAP_FIXED_NOREPLACE)) {
		*failed = (struct failed_range){ layout->control, layout->control_size };
		return -1;
	}
	if (map_range(heap, layout->data, layout->data_size, !heap->read_only,
		      MAP_FIXED_NOREPLACE)) {
		*failed = (struct failed_range){ layout->data, layout->data_size };
		shmgc__sys_munmap((void *)layout->control, layout->control_size);
		return -1;
	}
	return 0;
}

int shmgc__attach(shmgc_heap *heap)
{
	struct shmgc_ioc_flags request = { .flags = heap->read_only ? SHMGC_ATTACH_READ_ONLY : 0 };
	struct failed_range failed;

	if (shmgc__check_init(heap) || shmgc__races_init(heap))
		return -1;
	if (heap->checker)
		request.flags |= heap->checker->attach_flags;
	if (shmgc__fd_keep(&heap->client_fd, shmgc__ioctl(&heap->fd, SHMGC_IOC_ATTACH, &request))) {
		if (errno == EINVAL && (request.flags & SHMGC_ATTACH_POLL))
			return shmgc__fail(EOPNOTSUPP,
					   "the module is too old for ThreadSanitizer; upgrade it");
		return shmgc__fail_errno(heap, "attach to heap %lu", heap->id);
	}
	if (map_client(heap, &failed)) {
		if (failed.size)
			fail_map(heap, failed.start, failed.size);
		else
			shmgc__fail_errno(heap, "attach to heap %lu", heap->id);
		shmgc__fd_close(&heap->client_fd);
		return -1;
	}
	return 0;
}

int shmgc__client_recover(shmgc_heap *heap)
{
	struct shmgc_ioc_flags request = {};

	if (!shmgc__fd_keep(&heap->client_fd,
			    shmgc__ioctl(&heap->fd, SHMGC_IOC_FIND_CLIENT, &request)))
		return 0;
	if (errno != ENOTTY)
		return shmgc__fail_errno(heap, "open heap %lu again", heap->id);
	return shmgc__fail(
		EBADF,
		"the program has closed or replaced libshmgc's descriptor of heap %lu, and the module is too old to give another; close the heap before opening it again",
		heap->id);
}

void shmgc__detach(shmgc_heap *heap)
{
	struct shmgc_client_layout *layout = &heap->layout;

	shmgc__handles_free(heap);
	if (shmgc__has_client(heap)) {
		shmgc__sys_munmap((void *)layout->data, layout->data_size);
		shmgc__sys_munmap((void *)layout->control, layout->control_size);
		shmgc__fd_close(&heap->client_fd);
	} else if (heap->has_stand_in) {
		munmap((void *)layout->control, layout->control_size);
	}
}

void shmgc__client_forked(shmgc_heap *heap, int error)
{
	void *control = (void *)heap->layout.control;
	struct failed_range failed;

	heap->has_claimed = false;
	/* Valgrind does not know that a child loses the mappings. */
	if (shmgc__under_valgrind())
		munmap((void *)heap->layout.data,
		       heap->layout.data_size + heap->layout.control_size);
	if (!error && !map_client(heap, &failed))
		return;
	/* The same numbers as fail_map() gives. */
	heap->fork_error = error ?: errno == EEXIST ? EADDRINUSE : errno == EAGAIN ? ENOMEM : errno;
	shmgc__fd_close(&heap->client_fd);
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

	if (map_range(heap, layout->data, layout->data_size, false, MAP_FIXED))
		fail_map(heap, layout->data, layout->data_size);
	else if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_RESTRICT, &request))
		shmgc__fail_errno(heap, "give up write access");
	else
		return 0;
	error = errno;
	map_range(heap, layout->data, layout->data_size, true, MAP_FIXED);
	errno = error;
	return -1;
}
