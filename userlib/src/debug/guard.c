// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/remote.h"
#include "core/heap.h"
#include "debug/guard.h"
#include "debug/misuse.h"
#include "runtime/thread.h"

struct pinned_pages {
	uint64_t object;
	uint64_t start;
	uint64_t end;
};

/**
 * struct shmgc__guard - one heap's; reused and never freed, so that a handler needs no lock
 * @next: in the list of all
 * @heap: NULL while it is unused
 * @base: where the heap's objects begin
 * @span: and their extent, or 0 while it is unused
 * @in_section: some thread is
 * @pins: in order of their objects
 * @nr_pins: how many
 * @pins_size: the bytes that @pins has room for
 * @gave_up: a pin could not be recorded, so nothing is protected any more
 */
struct shmgc__guard {
	struct shmgc__guard *next;
	shmgc_heap *heap;
	uint64_t base;
	uint64_t span;
	bool in_section;
	struct pinned_pages *pins;
	size_t nr_pins;
	size_t pins_size;
	bool gave_up;
};

/* Changes under the lock of the list of heaps. */
static struct shmgc__guard *guards;

struct shmgc__guard *shmgc__guard_create(shmgc_heap *heap)
{
	struct shmgc__guard *guard = guards;

	while (guard && guard->heap)
		guard = guard->next;
	if (!guard) {
		guard = shmgc__pages_alloc(sizeof(*guard));
		if (!guard)
			return NULL;
		guard->next = guards;
		__atomic_store_n(&guards, guard, __ATOMIC_RELEASE);
	}
	guard->heap = heap;
	__atomic_store_n(&guard->base, heap->base, __ATOMIC_RELAXED);
	__atomic_store_n(&guard->span, heap->span, __ATOMIC_RELEASE);
	return guard;
}

void shmgc__guard_destroy(struct shmgc__guard *guard)
{
	__atomic_store_n(&guard->span, 0, __ATOMIC_RELAXED);
	shmgc__pages_free(guard->pins, guard->pins_size);
	guard->pins_size = 0;
	guard->pins = NULL;
	guard->nr_pins = 0;
	guard->in_section = false;
	guard->gave_up = false;
	guard->heap = NULL;
}

static int full_access(const struct shmgc__guard *guard)
{
	return PROT_READ | (guard->heap->read_only ? 0 : PROT_WRITE);
}

/*
 * Tells the daemon that a page, or with 0 any page, is about to be written to. Otherwise the
 * process's proper stores would be reported in others.
 */
static void announce(struct shmgc__guard *guard, uint64_t page)
{
	int fd = shmgc__fd_number(&guard->heap->client_fd);

	if (fd >= 0 && shmgc__remote_touch(fd, (void *)page) && errno != ENOTCONN)
		shmgc__misuse("the checking mode cannot reach shmgcd: %m");
}

/* If the process has too many mappings for that, the section goes unchecked. */
static bool protect(struct shmgc__guard *guard, uint64_t start, uint64_t end, int protection)
{
	int saved = errno;
	bool done = start >= end || !mprotect((void *)start, end - start, protection);

	if (!done) {
		announce(guard, 0);
		mprotect((void *)guard->base, guard->span, full_access(guard));
	}
	errno = saved;
	return done;
}

/* Pinned pages are not closed even for a moment, since a system call may be using them. */
void shmgc__guard_apply(struct shmgc__guard *guard, bool in_section)
{
	int protection = in_section ? PROT_READ : PROT_NONE;
	uint64_t at = guard->base;

	guard->in_section = in_section;
	if (guard->gave_up || !shmgc__has_client(guard->heap))
		return;
	/* Changing protections takes time for each page that is mapped, so none stays mapped. */
	if (!in_section)
		madvise((void *)guard->base, guard->span, MADV_DONTNEED);
	for (size_t i = 0; i < guard->nr_pins; i++) {
		if (!protect(guard, at, guard->pins[i].start, protection))
			return;
		if (guard->pins[i].end > at)
			at = guard->pins[i].end;
	}
	protect(guard, at, guard->base + guard->span, protection);
}

static size_t place_of(const struct shmgc__guard *guard, uint64_t object)
{
	size_t place = guard->nr_pins;

	while (place && guard->pins[place - 1].object >= object)
		place--;
	return place;
}

/* Returns the array of pins, with room for one more, or NULL. */
static struct pinned_pages *make_room(struct shmgc__guard *guard)
{
	size_t used = guard->nr_pins * sizeof(*guard->pins);
	size_t size = guard->pins_size * 2 ?: (size_t)getpagesize();
	struct pinned_pages *pins;

	if (used + sizeof(*pins) <= guard->pins_size)
		return guard->pins;
	pins = shmgc__pages_alloc(size);
	if (!pins)
		return NULL;
	if (used)
		memcpy(pins, guard->pins, used);
	shmgc__pages_free(guard->pins, guard->pins_size);
	guard->pins = pins;
	guard->pins_size = size;
	return pins;
}

void shmgc__guard_add_pin(struct shmgc__guard *guard, uint64_t object, uint64_t size)
{
	size_t place = place_of(guard, object);
	struct pinned_pages *pins = make_room(guard);
	uint64_t mask = getpagesize() - 1;

	if (!pins) {
		guard->gave_up = true;
		protect(guard, guard->base, guard->base + guard->span, full_access(guard));
		return;
	}
	memmove(&pins[place + 1], &pins[place], (guard->nr_pins++ - place) * sizeof(*pins));
	pins[place] = (struct pinned_pages){ object, (object - SHMGC_HEADER_SIZE) & ~mask,
					     (object + size + mask) & ~mask };
	protect(guard, pins[place].start, pins[place].end, full_access(guard));
}

void shmgc__guard_remove_pin(struct shmgc__guard *guard, uint64_t object)
{
	size_t place = place_of(guard, object);
	struct pinned_pages *pins = guard->pins;

	if (place == guard->nr_pins || pins[place].object != object)
		return;
	memmove(&pins[place], &pins[place + 1], (--guard->nr_pins - place) * sizeof(*pins));
	if (!guard->in_section)
		shmgc__guard_apply(guard, false);
}

static struct shmgc__guard *guard_at(uint64_t address)
{
	struct shmgc__guard *guard = __atomic_load_n(&guards, __ATOMIC_ACQUIRE);

	for (; guard; guard = guard->next) {
		uint64_t span = __atomic_load_n(&guard->span, __ATOMIC_ACQUIRE);

		if (address - __atomic_load_n(&guard->base, __ATOMIC_RELAXED) < span)
			break;
	}
	return guard;
}

bool shmgc__guard_admit(uint64_t address)
{
	struct shmgc__guard *guard = guard_at(address);
	shmgc_thread *t = guard ? shmgc__own_slot(guard->heap) : NULL;
	uint64_t page = address & -(uint64_t)getpagesize();
	int saved = errno;

	if (!t || !(t->state & SHMGC_DEPTH_MASK) || guard->heap->read_only)
		return false;
	announce(guard, page);
	protect(guard, page, page + getpagesize(), full_access(guard));
	errno = saved;
	return true;
}
