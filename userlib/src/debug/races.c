// SPDX-License-Identifier: MIT
/*
 * Telling ThreadSanitizer of cycles.
 *
 * A cycle gives an address to another object, so it looks as if two threads shared memory that they
 * never did. But it also orders every section before it and every section after it. Here each leave
 * is reported as a release, and a thread's first enter after a cycle as the matching acquire.
 * Sections with no cycle between them stay unordered, so their races are found.
 *
 * The checking mode needs none of this, since its sections take a mutex. base/tools.h has the rest.
 */
#include "base/tools.h"
#include "core/heap.h"
#include "debug/races.h"
#include "runtime/checker.h"
#include "runtime/thread.h"

struct races_state {
	long leaves; /* only its address matters */
	uint64_t cycles_seen[SHMGC__SLOTS_MAX];
};

static const struct shmgc__part races_part = {
	.id = SHMGC__PART_RACES,
	.size = sizeof(struct races_state),
};

static struct races_state *state_of(const shmgc_thread *t)
{
	return shmgc__heap_of(t)->part_states[SHMGC__PART_RACES];
}

static uint64_t *cycles_seen(const shmgc_thread *t)
{
	return &state_of(t)->cycles_seen[t->index % SHMGC__SLOTS_MAX];
}

static void enter(shmgc_thread *t)
{
	uint64_t cycles = __atomic_load_n(&t->cycles, __ATOMIC_RELAXED);

	shmgc__hidden_level_open(t);
	if (*cycles_seen(t) == cycles)
		return;
	*cycles_seen(t) = cycles;
	__tsan_acquire(&state_of(t)->leaves);
	/* A pinned object is used outside sections, until the call that unpins it. */
	shmgc__tsan_observe();
}

static void leave(shmgc_thread *t)
{
	if (!t->user[SHMGC__USER_HIDDEN_DEPTH] || shmgc__depth(t))
		return;
	__tsan_release(&state_of(t)->leaves);
	shmgc__hidden_level_close(t);
}

static void thread_exit(shmgc_thread *t)
{
	*cycles_seen(t) = 0;
}

static const struct shmgc__checker checker = {
	.attach_flags = SHMGC_ATTACH_POLL,
	.enter = enter,
	.leave = leave,
	.thread_exit = thread_exit,
};

int shmgc__races_init(shmgc_heap *heap)
{
	if (heap->checker || !shmgc__under_tsan())
		return 0;
	if (!shmgc__part_state(heap, &races_part))
		return -1;
	heap->checker = &checker;
	return 0;
}
