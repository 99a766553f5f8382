// SPDX-License-Identifier: MIT
/*
 * What a core file has of the heaps.
 *
 * The kernel dumps a mapping whole or not at all. A whole one would be gigabytes of holes, which on
 * shmgcd would each get memory. For one that is left out, debuggers show zeroes. So the mappings
 * are removed before the dump, and the objects, if they are wanted, come back as private copies at
 * the same addresses.
 *
 * All of this runs in a signal handler, so it takes no lock and does not call malloc().
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/pages.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "debug/core_file.h"

/* In /proc/PID/coredump_filter: shared mappings of files. */
#define FILTER_SHARED_FILES (1UL << 3)
/* The heap may grow between two tries. */
#define TRIES 8
#define SPARE_REGIONS 16
#define SPARE_ENTRY_BYTES 65536

static pid_t owner;

void shmgc__core_file_set_owner(void)
{
	__atomic_store_n(&owner, getpid(), __ATOMIC_RELAXED);
}

/* Leaves @text as it is if the file cannot be read. */
static void read_start(const char *path, char *text, size_t size)
{
	int fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	syscall(SYS_read, fd, text, size);
	syscall(SYS_close, fd);
}

/* The limit does not apply to a core that goes to a program or a socket. */
bool shmgc__core_file_is_due(void)
{
	struct rlimit limit;
	char first = 0;

	if (getpid() != __atomic_load_n(&owner, __ATOMIC_RELAXED) ||
	    !prctl(PR_GET_DUMPABLE, 0, 0, 0, 0))
		return false;
	read_start("/proc/sys/kernel/core_pattern", &first, 1);
	return first == '|' || first == '@' || getrlimit(RLIMIT_CORE, &limit) || limit.rlim_cur;
}

static bool filter_asks_for_objects(void)
{
	char text[20] = "";

	read_start("/proc/self/coredump_filter", text, sizeof(text) - 1);
	return strtoul(text, NULL, 16) & FILTER_SHARED_FILES;
}

/* The three parts of a capture lie end to end in one mapping, of @size bytes. */
struct copy {
	struct shmgc_ioc_capture request;
	uint64_t region_size;
	size_t size;
};

/* Leaves @copy without regions if it fails. */
static void take_copy(shmgc_heap *heap, struct copy *copy)
{
	struct shmgc_ioc_capture *request = &copy->request;
	struct shmgc_heap_info info = {};

	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_INFO, &info))
		return;
	copy->region_size = info.region_size;
	/* The thread may have crashed inside a section. */
	request->flags = SHMGC_CAPTURE_ANY_MOMENT;
	request->region_count = info.committed_bytes / info.region_size;
	for (int try = 0; try < TRIES; try++) {
		uint64_t count = request->region_count + request->region_count / 16 + SPARE_REGIONS;
		uint64_t described = count * sizeof(struct shmgc_captured_region);

		request->region_count = count;
		request->entries_size += request->entries_size / 2 + SPARE_ENTRY_BYTES;
		copy->size = count * info.region_size + described + request->entries_size;
		request->memory = (uintptr_t)shmgc__pages_alloc(copy->size);
		request->regions = request->memory + count * info.region_size;
		request->entries = request->regions + described;
		if (request->memory && !shmgc__ioctl(&heap->fd, SHMGC_IOC_CAPTURE, request))
			return;
		shmgc__pages_free((void *)request->memory, copy->size);
		if (errno != ENOBUFS)
			break;
	}
	*copy = (struct copy){};
}

/* The process's other threads must not go on with the copies, so they can only be dumped. */
static void place_copy(const struct copy *copy)
{
	const struct shmgc_captured_region *regions = (void *)copy->request.regions;
	uint64_t count = copy->request.region_count, mask = getpagesize() - 1, end;

	mprotect((void *)copy->request.memory, count * copy->region_size, PROT_NONE);
	for (uint64_t first = 0; first < count; first = end) {
		uint64_t size = 0;

		/* Regions that adjoin move together, since a process can have only so many mappings. */
		end = first;
		do {
			size += (regions[end++].size + mask) & ~mask;
		} while (end < count && regions[end].address == regions[first].address + size &&
			 size == (end - first) * copy->region_size);
		if (size)
			syscall(SYS_mremap, copy->request.memory + first * copy->region_size, size,
				size, MREMAP_MAYMOVE | MREMAP_FIXED, regions[first].address);
	}
	shmgc__pages_free((void *)copy->request.memory, copy->size);
}

/* The data goes first, or other threads could make objects that the copy has as zeroes. */
static void prepare_heap(shmgc_heap *heap)
{
	struct copy copy = {};

	munmap((void *)heap->layout.data, heap->layout.data_size);
	if (heap->part_states[SHMGC__PART_CHECK] || filter_asks_for_objects())
		take_copy(heap, &copy);
	/* This ends the client. Threads that still run must not lose their locks and jobs by it. */
	if (!__atomic_load_n(&heap->has_claimed, __ATOMIC_SEQ_CST))
		munmap((void *)heap->layout.data + heap->layout.data_size,
		       heap->layout.control_size);
	place_copy(&copy);
}

void shmgc__core_file_prepare(void)
{
	static bool is_done;

	/* The thread that has crashed may hold the list's lock. */
	for (shmgc_heap *heap = is_done ? NULL : shmgc__heaps_locked(); heap; heap = heap->next) {
		if (shmgc__has_client(heap))
			prepare_heap(heap);
	}
	is_done = true;
}
