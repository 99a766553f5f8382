// SPDX-License-Identifier: MIT
/*
 * Each object is marked with the first holder that reaches it, and again as shared when a second
 * one does, so it is scanned at most twice.
 */
#include <sys/mman.h>

#include "cli.h"
#include "walk.h"

#define OBJECT_SIZE_MIN (2 * SHMGC_HEADER_SIZE)
#define UNMARKED 0
#define SHARED UINT16_MAX

static shmgc_heap *heap;
static const shmgc_capture *capture;
static struct shmgc_heap_info info;
static struct walk results;
static uint16_t *marks; /* UNMARKED, SHARED or a holder + 1, for each place an object can be */
static uint16_t current_mark;
static uint64_t *pending;
static size_t pending_count, pending_capacity;

const struct walk *begin_walk(shmgc_heap *walked, const shmgc_capture *its_capture)
{
	heap = walked;
	capture = its_capture;
	checked(shmgc_get_info(heap, &info));
	marks = mmap(NULL, info.span / OBJECT_SIZE_MIN * sizeof(*marks), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	allocated(marks == MAP_FAILED ? NULL : marks);
	return &results;
}

static uint64_t size_of(const void *object)
{
	shmgc_type type = nonnull((void *)shmgc_type_by_id(heap, shmgc_type_id_of(object)));
	uint64_t payload = type->size + shmgc_length(object) * type->element_size;

	return payload ? SHMGC_HEADER_SIZE + ((payload + 7) & ~7ULL) : OBJECT_SIZE_MIN;
}

static void add(struct tally *tally, uint64_t bytes)
{
	tally->objects++;
	tally->bytes += bytes;
}

static void push(uint64_t ref)
{
	if (pending_count == pending_capacity) {
		pending_capacity = 2 * pending_capacity + 1024;
		pending = allocated(reallocarray(pending, pending_capacity, sizeof(*pending)));
	}
	pending[pending_count++] = ref;
}

static void visit(void *context __attribute__((unused)), uint64_t ref)
{
	const void *object = shmgc_capture_object(capture, ref);
	uint16_t *mark;
	uint64_t size;

	if (!object) {
		results.bad_references++;
		return;
	}
	mark = &marks[(ref - info.base) / OBJECT_SIZE_MIN];
	if (*mark == current_mark || *mark == SHARED)
		return;
	size = size_of(object);
	if (*mark == UNMARKED) {
		add(&results.total, size);
		add(&results.types[shmgc_type_id_of(object)], size);
		add(&results.holdings[current_mark - 1].reached, size);
		*mark = current_mark;
	} else {
		results.holdings[*mark - 1].shared_bytes += size;
		*mark = SHARED;
	}
	push(ref);
}

void walk_from(uint64_t ref, unsigned int holder)
{
	current_mark = holder + 1;
	if (shmgc_is_object((void *)ref))
		visit(NULL, ref);
	while (pending_count)
		shmgc_capture_visit(capture, pending[--pending_count], visit, NULL);
}
