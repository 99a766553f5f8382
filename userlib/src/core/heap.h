/* SPDX-License-Identifier: MIT */
/*
 * This process's record of an open heap.
 *
 * Lock order: the list of heaps, heap->lock, heap->handles.lock. Take them with shmgc__lock().
 * Nothing under them may be a cancellation point or open a section.
 *
 * Nor may it, or a fork handler, call malloc(), free() or anything that uses them, such as fopen().
 * A fork waits for these locks, and an allocator's own fork handler may have locked it by then.
 * Allocate first and free afterwards, or use base/pages.h. See also shmgc__reserve_message().
 */
#ifndef SHMGC_CORE_HEAP_H
#define SHMGC_CORE_HEAP_H

#include <pthread.h>

#include <shmgc.h>

#include "base/compiler.h"
#include "base/descriptor.h"

/* The parts of the library that keep state of their own for each heap. */
enum shmgc__part_id {
	SHMGC__PART_VALUES,
	SHMGC__PART_PINS,
	SHMGC__PART_CHECK,
	SHMGC__PART_RACES,
	SHMGC__PARTS
};

struct shmgc__part {
	enum shmgc__part_id id;
	size_t size;
	/* Optional. Runs at the last close, with the list of heaps locked and the heap mapped. */
	void (*close)(shmgc_heap *heap, void *state);
	/* Optional. Runs in the child of a fork, before any other call can use the heap. */
	void (*forked)(shmgc_heap *heap, void *state);
};

struct shmgc__handles {
	pthread_mutex_t lock;
	struct shmgc__handle_table *table; /* has room for @capacity */
	uint32_t capacity; /* of the kernel's table */
	uint32_t used; /* indexes below this have been given out at some time */
	uint32_t free; /* index + 1 of the first free one */
	struct shmgc__bundle *bundles; /* the newest first */
	uint64_t bundles_made;
};

#define SHMGC__TYPE_PAGE 256

struct shmgc_heap {
	uint64_t serial; /* of this attachment; never 0, never reused, and new after a fork */
	uint64_t id;
	struct shmgc__fd fd; /* the heap descriptor */
	struct shmgc__fd client_fd; /* none if not attached */
	/* During a fork: the child's client is in @clone_fd or the stash, or there is an error. */
	struct shmgc__fd clone_fd;
	bool clone_is_stashed;
	int clone_error;
	shmgc_thread *forking_slot; /* of the thread that forks, or NULL; guarded by @lock */
	int fork_error; /* why a child has no client */
	bool has_stand_in; /* private memory lies where its control mapping would */
	bool read_only;
	bool has_claimed; /* a lock or a job, at any time; atomic */
	const struct shmgc__checker *checker; /* usually NULL */
	uint64_t base, span;
	struct shmgc_client_layout layout;

	/* Guarded by the lock of the list of heaps. */
	struct shmgc_heap *next;
	unsigned long opens;

	/* Guards roots, changes to types and parts, and whatever a part needs whole in a fork. */
	pthread_mutex_t lock;
	struct shmgc_root *roots;
	struct shmgc__type **types[(SHMGC_TYPE_MASK + 1) / SHMGC__TYPE_PAGE];
	struct shmgc__type *newest_type;
	shmgc_type weak_type;
	const struct shmgc__part *parts[SHMGC__PARTS];
	void *part_states[SHMGC__PARTS];

	struct shmgc__handles handles;
};

static inline bool shmgc__has_client(const shmgc_heap *heap)
{
	return shmgc__fd_is_set(&heap->client_fd);
}

/* Whether the program has closed or replaced one of an attached heap's descriptors. */
bool shmgc__has_lost_descriptors(const shmgc_heap *heap);

/* Fails unless @heap is attached. */
int shmgc__need_client(shmgc_heap *heap);

void *shmgc__part_create(shmgc_heap *heap, const struct shmgc__part *part);

/* A part's state, zeroed at first use, or NULL with an error. Call it without heap->lock. */
static inline void *shmgc__part_state(shmgc_heap *heap, const struct shmgc__part *part)
{
	void *state = __atomic_load_n(&heap->part_states[part->id], __ATOMIC_ACQUIRE);

	return likely(state) ? state : shmgc__part_create(heap, part);
}

/* Before a call that can give the client a lock or a job. */
void shmgc__note_claim(shmgc_heap *heap);

#endif /* SHMGC_CORE_HEAP_H */
