// SPDX-License-Identifier: GPL-2.0
/* The states of a thread's reservation, and failing at once in a heap that is known to be full. */
#include "fixture.h"
#include "gc/mutator/exhaustion.h"

#define REGION SZ_64K
#define ROOM (FIXTURE_REGIONS - 1)

#define EXPECT_STATE(fake, name, count)                                            \
	do {                                                                       \
		KUNIT_EXPECT_EQ(test, (fake)->thread->reservation.state,           \
				SHMGC_RESERVATION_##name);                         \
		KUNIT_EXPECT_EQ(test, (fake)->thread->reservation.regions, count); \
	} while (0)

static void start_section(struct fake_thread *fake)
{
	fake_enter(fake, SHMGC_TASK_RUNNING);
	shmgc_reservation_admit(fake->thread);
}

/* A new section asks for @regions, is refused with @err, and ends. Returns what it was told. */
static int fail_section(struct fixture *f, struct fake_thread *fake, long regions, int err)
{
	start_section(fake);
	err = shmgc_reservation_refuse(fake->thread, regions * REGION, 0, err);
	fake_leave(f, fake);
	return err;
}

/* The end of a thorough cycle that took so long that its finding will not expire. */
static int thorough_cycle(struct fixture *f, bool remapped)
{
	shmgc_reservations_after_cycle(f->gc);
	shmgc_exhaustion_measure(f->gc, 1000 * NSEC_PER_SEC);
	return shmgc_reservations_grant(f->gc, remapped);
}

FIXTURE_CASE(a_retry_gets_twice_what_it_needed)
{
	struct fake_thread *fake = f->threads;

	start_section(fake);
	shmgc_reservation_spend(fake->thread, 1, REGION);
	KUNIT_EXPECT_EQ(test, shmgc_reservation_refuse(fake->thread, 8, 0, -ENOSPC), -EAGAIN);
	EXPECT_STATE(fake, REFUSED, 0);
	KUNIT_EXPECT_TRUE(test, fake->slot.poll);
	fake_leave(f, fake);
	EXPECT_STATE(fake, WAITING, 0);
	KUNIT_EXPECT_EQ(test, f->gc->reservations->waiting, 1);

	KUNIT_EXPECT_EQ(test, thorough_cycle(f, false), 0);
	EXPECT_STATE(fake, GRANTED, 4);
	KUNIT_EXPECT_EQ(test, shmgc_reservation_room(f->gc, f->threads[1].thread, 0), ROOM - 4);
	/* Other cycles may come before the thread gets a CPU. */
	shmgc_reservations_after_cycle(f->gc);
	EXPECT_STATE(fake, GRANTED, 4);

	start_section(fake);
	shmgc_reservation_spend(fake->thread, 1, REGION);
	EXPECT_STATE(fake, RETRYING, 3);
	shmgc_reservation_spend(fake->thread, 1, 8);
	EXPECT_STATE(fake, RECOVERED, 2);
	start_section(fake);
	EXPECT_STATE(fake, NONE, 0);
}

FIXTURE_CASE(a_failure_is_final_only_after_all_the_room_there_is)
{
	struct fake_thread *first = f->threads, *second = first + 1;

	fixture_use(f, ROOM - 3);
	KUNIT_EXPECT_EQ(test, fail_section(f, first, 4, -ENOSPC), -EAGAIN);
	KUNIT_EXPECT_EQ(test, fail_section(f, second, 1, -ENOSPC), -EAGAIN);
	KUNIT_EXPECT_EQ(test, thorough_cycle(f, false), -ENOSPC);
	EXPECT_STATE(first, GRANTED, 3);
	EXPECT_STATE(second, GRANTED, 0);

	KUNIT_EXPECT_EQ(test, fail_section(f, second, 1, -ENOSPC), -EAGAIN);
	KUNIT_EXPECT_EQ(test, fail_section(f, first, 4, -ENOSPC), -ENOSPC);
	EXPECT_STATE(first, NONE, 0);
}

FIXTURE_CASE(a_section_in_between_earns_one_more_cycle)
{
	struct fake_thread *fake = f->threads;
	int round;

	fixture_use(f, ROOM);
	for (round = 0; round < 2; round++) {
		KUNIT_EXPECT_EQ(test, fail_section(f, fake, 1, -ENOSPC), -EAGAIN);
		thorough_cycle(f, false);
		start_section(fake);
	}
	KUNIT_EXPECT_EQ(test, fail_section(f, fake, 1, -ENOSPC), -ENOSPC);
}

FIXTURE_CASE(a_denial_and_a_missing_run_end_too)
{
	struct fake_thread *fake = f->threads;
	int waits;

	KUNIT_EXPECT_EQ(test, fail_section(f, fake, 1, -EDQUOT), -EAGAIN);
	thorough_cycle(f, false);
	KUNIT_EXPECT_EQ(test, fail_section(f, fake, 1, -EDQUOT), -EDQUOT);

	KUNIT_EXPECT_EQ(test, fail_section(f, fake, 2, -EADDRNOTAVAIL), -EAGAIN);
	thorough_cycle(f, true);
	KUNIT_EXPECT_EQ(test, fail_section(f, fake, 2, -EADDRNOTAVAIL), -ENOSPC);

	for (waits = 0; waits < 10 && fail_section(f, fake, 2, -EADDRNOTAVAIL) == -EAGAIN; waits++)
		thorough_cycle(f, false);
	KUNIT_EXPECT_EQ(test, waits, 3);
}

FIXTURE_CASE(a_known_full_heap_fails_without_a_cycle)
{
	struct fake_thread *fake = f->threads, *other = fake + 1;

	fixture_use(f, ROOM - 1);
	fail_section(f, fake, 2, -ENOSPC);
	thorough_cycle(f, false);
	KUNIT_EXPECT_EQ(test, fail_section(f, fake, 2, -ENOSPC), -ENOSPC);
	KUNIT_EXPECT_EQ(test, fail_section(f, other, 2, -ENOSPC), -ENOSPC);
	EXPECT_STATE(other, NONE, 0);

	/* What the cycle found may have become garbage since. */
	KUNIT_EXPECT_EQ(test, fail_section(f, other, 1, -ENOSPC), -EAGAIN);
	shmgc_gc_note_garbage(f->gc);
	KUNIT_EXPECT_EQ(test, fail_section(f, fake, 2, -ENOSPC), -EAGAIN);
}

FIXTURE_CASE(held_room_lasts_for_one_section_that_allocates)
{
	struct fake_thread *fake = f->threads, *other = fake + 1;

	KUNIT_EXPECT_EQ(test, shmgc_reservation_hold(fake->thread, 8 * REGION, false), 0);
	EXPECT_STATE(fake, HELD, 9);
	thorough_cycle(f, false);
	EXPECT_STATE(fake, HELD, 9);

	KUNIT_EXPECT_EQ(test, shmgc_reservation_hold(other->thread, SZ_1M, false), -EFBIG);
	KUNIT_EXPECT_EQ(test, shmgc_reservation_hold(other->thread, 8 * REGION, false), -EAGAIN);
	EXPECT_STATE(other, WAITING, 0);
	thorough_cycle(f, false);
	KUNIT_EXPECT_EQ(test, shmgc_reservation_hold(other->thread, 8 * REGION, true), -ENOSPC);
	EXPECT_STATE(other, NONE, 0);

	start_section(fake);
	EXPECT_STATE(fake, SPENDING, 9);
	start_section(fake);
	EXPECT_STATE(fake, NONE, 0);
}

static struct kunit_case reservation_cases[] = {
	KUNIT_CASE(a_retry_gets_twice_what_it_needed),
	KUNIT_CASE(a_failure_is_final_only_after_all_the_room_there_is),
	KUNIT_CASE(a_section_in_between_earns_one_more_cycle),
	KUNIT_CASE(a_denial_and_a_missing_run_end_too),
	KUNIT_CASE(a_known_full_heap_fails_without_a_cycle),
	KUNIT_CASE(held_room_lasts_for_one_section_that_allocates),
	{}
};

static struct kunit_suite reservation_suite = { .name = "shmgc_reservation",
						.test_cases = reservation_cases };

kunit_test_suite(reservation_suite);
