// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "cli.h"
#include "probe.h"

/* The kernel reads the word, so that an address without memory is an error and not a signal. */
static bool read_header(const void *ref, uint64_t *header)
{
	int ends[2];
	bool is_read;

	if (pipe(ends))
		die(STATUS_FAILED, "cannot make a pipe: %m");
	is_read = write(ends[1], (const char *)ref - SHMGC_HEADER_SIZE, sizeof(*header)) ==
			  sizeof(*header) &&
		  read(ends[0], header, sizeof(*header)) == sizeof(*header);
	close(ends[0]);
	close(ends[1]);
	return is_read;
}

/* In a damaged heap the kernel cannot rule an object out, so a plausible header is believed. */
static shmgc_type guess_type(shmgc_heap *heap, const void *ref)
{
	uint64_t address = (uintptr_t)ref, header, length;
	struct shmgc_heap_stats stats;
	struct shmgc_heap_info info;
	shmgc_type type;

	checked(shmgc_get_info(heap, &info));
	checked(shmgc_get_stats(heap, &stats));
	if ((stats.damage.cause == SHMGC_DAMAGE_REFERENCE && stats.damage.value == address) ||
	    address % 8 || address <= info.base || address - info.base >= info.span ||
	    !read_header(ref, &header))
		return NULL;
	length = header >> SHMGC_LENGTH_SHIFT;
	type = shmgc_type_by_id(heap, header & SHMGC_TYPE_MASK);
	if (!type || header != SHMGC_HEADER(shmgc_type_id(type), length) ||
	    (length && !type->element_size))
		return NULL;
	return type;
}

shmgc_type probe_type(shmgc_heap *heap, const void *ref)
{
	void *object = shmgc_locate(heap, ref);

	if (object)
		return object == ref ? shmgc_type_by_id(heap, shmgc_type_id_of(ref)) : NULL;
	return errno == EUCLEAN ? guess_type(heap, ref) : NULL;
}
