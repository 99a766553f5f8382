// SPDX-License-Identifier: MIT
/* Steps that many tests take with a heap. */
#include <sched.h>

#include "test.h"

#define GARBAGE_PER_SECTION (64 * KIB)

shmgc_heap *new_heap(uint64_t max_size)
{
	return MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = max_size)));
}

/* A daemon has one set of names, which the runner empties after each case. */
void use_private_names(void)
{
	CHECK(on_daemon() || !unshare(CLONE_NEWIPC));
}

struct shmgc_heap_stats stats_of(shmgc_heap *heap)
{
	struct shmgc_heap_stats stats;

	CHECK(!shmgc_get_stats(heap, &stats));
	return stats;
}

void collect_verified(shmgc_heap *heap, unsigned int flags)
{
	CHECK(!shmgc_collect_with(heap, flags | SHMGC_COLLECT_VERIFY, NULL));
}

uint64_t live_bytes(shmgc_heap *heap)
{
	collect_verified(heap, 0);
	return stats_of(heap).live_bytes;
}

bool in_section(shmgc_heap *heap, section_step step, void *arg)
{
	bool done;

	do {
		shmgc_thread *t = MUST(shmgc_enter(heap));

		done = step(t, arg);
		shmgc_leave(t);
	} while (!done && errno == EAGAIN);
	return done;
}

void *new_retrying(shmgc_thread *t, shmgc_type type, size_t length)
{
	for (;;) {
		void *object = shmgc_new_array(t, type, length);

		if (object || errno != EAGAIN)
			return object;
		shmgc_leave(t);
		CHECK(shmgc_enter(shmgc_thread_heap(t)) == t);
	}
}

shmgc_type bytes_type(shmgc_heap *heap)
{
	static const struct shmgc_field none[] = { {} };
	static const struct shmgc_type_spec spec = {
		.struct_size = sizeof(spec),
		.name = "test bytes",
		.array_name = "bytes",
		.fields = none,
		.element_size = 1,
	};

	return MUST(shmgc_define(heap, &spec));
}

void make_garbage(shmgc_heap *heap, uint64_t bytes, size_t object_size)
{
	shmgc_type type = bytes_type(heap);

	for (uint64_t made = 0; made < bytes;) {
		shmgc_thread *t = MUST(shmgc_enter(heap));
		uint64_t until = made + GARBAGE_PER_SECTION;

		for (; made < until && made < bytes; made += object_size)
			CHECK(new_retrying(t, type, object_size - SHMGC_HEADER_SIZE));
		shmgc_leave(t);
	}
}
