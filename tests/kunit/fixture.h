/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A real heap with no collector threads, and threads that are only records. A case plays the
 * coordinator and the scheduler, with a clock of its own. It runs with the heap's lock held,
 * so it must not use the assertions that end it early.
 */
#ifndef _SHMGC_KUNIT_FIXTURE_H
#define _SHMGC_KUNIT_FIXTURE_H

#include <kunit/test.h>

#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/safepoint.h"

#define FIXTURE_THREADS 4
#define FIXTURE_REGIONS 16 /* the limit, of which one is for emergencies */
#define FIXTURE_PATIENCE_MS 2000

/* Each is a client of its own. */
struct fake_thread {
	struct shmgc_mutator_thread *thread;
	struct shmgc_slot slot;
	enum shmgc_task_state state;
	u64 switches;
	u64 mapped;
	bool revoked;
	bool refuses_revoking;
};

struct fixture {
	struct shmgc_gc *gc;
	struct fake_thread threads[FIXTURE_THREADS];
	u64 now;
	u32 flags; /* of the cycle that has started */
};

/* Runs @play on a new fixture. */
void fixture_run(struct kunit *test, void (*play)(struct kunit *test, struct fixture *fixture));

#define FIXTURE_CASE(name)                                              \
	static void name##_play(struct kunit *test, struct fixture *f); \
	static void name(struct kunit *test)                            \
	{                                                               \
		fixture_run(test, name##_play);                         \
	}                                                               \
	static void name##_play(struct kunit *test, struct fixture *f)

/* Makes @regions more count as used. */
void fixture_use(struct fixture *fixture, long regions);
/* Opens a section, and leaves the thread in @state. */
void fake_enter(struct fake_thread *fake, enum shmgc_task_state state);
/* Closes it and reports back. Returns whether that would kick the coordinator. */
bool fake_leave(struct fixture *fixture, struct fake_thread *fake);

#endif /* _SHMGC_KUNIT_FIXTURE_H */
