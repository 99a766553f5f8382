// SPDX-License-Identifier: GPL-2.0
/* The states of a safepoint, and of the sections that it waits for. */
#include <linux/workqueue.h>

#include "fixture.h"
#include "gc/driver/coordinator.h"
#include "gc/sched/collector.h"

#define IDLE SHMGC_SAFEPOINT_IDLE
#define STOPPING SHMGC_SAFEPOINT_STOPPING
#define REVOKING SHMGC_SAFEPOINT_REVOKING
#define COLLECTING SHMGC_SAFEPOINT_COLLECTING

/* Lets @ms pass, and takes one step. */
static enum shmgc_safepoint_state step(struct fixture *f, unsigned int ms)
{
	enum shmgc_safepoint_state state;

	f->now += (u64)ms * NSEC_PER_MSEC;
	state = shmgc_safepoint_step(f->gc, f->now, &f->flags);
	if (shmgc_safepoint_is_unmapping(f->gc))
		shmgc_revoke_unlocked(f->gc, &f->gc->safepoint->attempt.revocation);
	return state;
}

static enum shmgc_safepoint_state begin(struct fixture *f)
{
	f->now += NSEC_PER_MSEC;
	shmgc_safepoint_begin(f->gc, f->now);
	return step(f, 0);
}

static void end_cycle(struct fixture *f)
{
	shmgc_safepoint_end_cycle(f->gc, f->flags, f->now);
}

/* The last thread finds no room, and waits for a cycle. */
static struct shmgc_reservation *starve(struct fixture *f)
{
	struct fake_thread *fake = &f->threads[FIXTURE_THREADS - 1];

	fake_enter(fake, SHMGC_TASK_RUNNING);
	shmgc_reservation_refuse(fake->thread, 8, 0, -ENOSPC);
	fake_leave(f, fake);
	return &fake->thread->reservation;
}

FIXTURE_CASE(with_no_section_open_the_cycle_starts_at_once)
{
	shmgc_safepoint_request(f->gc, SHMGC_CYCLE_FULL);
	KUNIT_EXPECT_EQ(test, begin(f), COLLECTING);
	KUNIT_EXPECT_EQ(test, f->flags, SHMGC_CYCLE_FULL);
	KUNIT_EXPECT_TRUE(test, f->gc->gate->closed && f->threads[0].slot.poll);
	end_cycle(f);
	KUNIT_EXPECT_TRUE(test, shmgc_safepoint_is_idle(f->gc));
	KUNIT_EXPECT_FALSE(test, f->gc->gate->closed || f->threads[0].slot.poll);
}

static enum shmgc_step leave_at_once(struct shmgc_job *job)
{
	list_del_init(&job->link);
	return SHMGC_STEP_GONE;
}

/* The fixture holds the lock, as a preempted client would. */
FIXTURE_CASE(a_collector_serves_others_while_the_lock_is_taken)
{
	struct shmgc_collector *collector = shmgc_collector_create(0, 16, NULL);
	struct shmgc_job other = { .step = leave_at_once };

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, collector);
	shmgc_pool_add(f->gc->host.pool, collector);
	shmgc_coordinator_start(f->gc);
	shmgc_collector_submit(collector, &other);
	shmgc_collector_round(collector);
	KUNIT_EXPECT_TRUE(test, list_empty(&other.link));
	KUNIT_EXPECT_EQ(test, shmgc_collector_round(collector), SHMGC_STEP_BLOCKED);

	shmgc_gc_unlock(f->gc);
	while (shmgc_collector_has_jobs(collector))
		shmgc_collector_round(collector);
	mutex_lock(&f->gc->lock);
	KUNIT_EXPECT_EQ(test, f->gc->stats.cycles, 1);
	shmgc_collector_destroy(collector);
}

FIXTURE_CASE(it_goes_on_while_the_holdouts_get_fewer)
{
	int i;

	for (i = 0; i < FIXTURE_THREADS; i++)
		fake_enter(&f->threads[i], SHMGC_TASK_READY);
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	for (i = 0; i < FIXTURE_THREADS - 1; i++) {
		KUNIT_EXPECT_EQ(test, step(f, 6), STOPPING);
		KUNIT_EXPECT_FALSE(test, fake_leave(f, &f->threads[i]));
		KUNIT_EXPECT_EQ(test, step(f, 1), STOPPING);
	}
	KUNIT_EXPECT_TRUE(test, fake_leave(f, &f->threads[i]));
	KUNIT_EXPECT_EQ(test, step(f, 0), COLLECTING);
	KUNIT_EXPECT_EQ(test, f->gc->space->horizon, 0);
}

FIXTURE_CASE(a_running_thread_gets_twice_as_long_each_time)
{
	unsigned int failures;

	fake_enter(&f->threads[0], SHMGC_TASK_RUNNING);
	for (failures = 0; failures < 6; failures++) {
		KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
		KUNIT_EXPECT_EQ(test, step(f, min(1U << failures, 8U) - 1), STOPPING);
		KUNIT_EXPECT_EQ(test, step(f, 1), IDLE);
	}
	KUNIT_EXPECT_EQ(test, f->gc->stats.abandoned_stops, 6);
	KUNIT_EXPECT_NULL(test, f->gc->safepoint->culprit);
	KUNIT_EXPECT_TRUE(test, f->threads[0].slot.poll && !f->threads[1].slot.poll);
}

FIXTURE_CASE(a_preempted_thread_never_raises_the_limit)
{
	fixture_use(f, 4);
	fake_enter(&f->threads[0], SHMGC_TASK_READY);
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 8), IDLE);

	/* A cycle may run around it, but only after waiting for it again. */
	f->now += 10 * NSEC_PER_SEC;
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 8), REVOKING);
	KUNIT_EXPECT_EQ(test, step(f, 0), COLLECTING);
	KUNIT_EXPECT_NE(test, f->gc->space->horizon, 0);
	KUNIT_EXPECT_EQ(test, shmgc_space_limit(f->gc), FIXTURE_REGIONS);
}

FIXTURE_CASE(a_sleeper_is_run_around_and_in_time_adds_what_it_retains)
{
	struct fake_thread *sleeper = &f->threads[0];

	fixture_use(f, 4);
	fake_enter(sleeper, SHMGC_TASK_ASLEEP);
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 1), IDLE);

	fixture_use(f, 3);
	KUNIT_EXPECT_EQ(test, begin(f), REVOKING);
	KUNIT_EXPECT_EQ(test, step(f, 0), COLLECTING);
	KUNIT_EXPECT_TRUE(test, sleeper->revoked && !f->threads[1].revoked);
	KUNIT_EXPECT_EQ(test, shmgc_space_limit(f->gc), FIXTURE_REGIONS);
	end_cycle(f);
	KUNIT_EXPECT_FALSE(test, sleeper->revoked);

	f->now += 100 * NSEC_PER_MSEC;
	KUNIT_EXPECT_EQ(test, begin(f), REVOKING);
	KUNIT_EXPECT_EQ(test, step(f, 0), COLLECTING);
	KUNIT_EXPECT_EQ(test, shmgc_space_limit(f->gc), FIXTURE_REGIONS + 4);
	end_cycle(f);

	/* The allowance lasts until a cycle starts without the section. */
	fake_leave(f, sleeper);
	KUNIT_EXPECT_EQ(test, shmgc_space_limit(f->gc), FIXTURE_REGIONS + 4);
	KUNIT_EXPECT_EQ(test, begin(f), COLLECTING);
	KUNIT_EXPECT_EQ(test, shmgc_space_limit(f->gc), FIXTURE_REGIONS);
}

FIXTURE_CASE(a_sleeper_that_maps_much_is_unmapped_before_the_others_stop)
{
	struct fake_thread *sleeper = &f->threads[0], *other = &f->threads[1];

	f->gc->space->low_end = 1;
	sleeper->mapped = SZ_1G;
	other->mapped = SZ_1G;
	fake_enter(sleeper, SHMGC_TASK_ASLEEP);
	begin(f);
	KUNIT_EXPECT_EQ(test, step(f, 1), IDLE);

	KUNIT_EXPECT_EQ(test, begin(f), SHMGC_SAFEPOINT_UNMAPPING);
	KUNIT_EXPECT_FALSE(test, sleeper->mapped || sleeper->revoked);
	KUNIT_EXPECT_FALSE(test, other->slot.poll || f->gc->gate->closed);
	KUNIT_EXPECT_EQ(test, step(f, 50), REVOKING);
	KUNIT_EXPECT_EQ(test, step(f, 0), COLLECTING);
	KUNIT_EXPECT_TRUE(test, sleeper->revoked && other->mapped);
	end_cycle(f);
	KUNIT_EXPECT_EQ(test, f->gc->stats.pause_last_ns, 0);

	KUNIT_EXPECT_EQ(test, begin(f), REVOKING);
}

FIXTURE_CASE(a_thread_that_wakes_while_it_is_revoked_opens_the_gate)
{
	struct fake_thread *sleeper = &f->threads[0];

	fake_enter(sleeper, SHMGC_TASK_ASLEEP);
	begin(f);
	KUNIT_EXPECT_EQ(test, step(f, 1), IDLE);
	KUNIT_EXPECT_EQ(test, begin(f), REVOKING);
	sleeper->switches++;
	KUNIT_EXPECT_EQ(test, step(f, 0), STOPPING);
	KUNIT_EXPECT_FALSE(test, sleeper->revoked || f->gc->gate->closed);
	KUNIT_EXPECT_EQ(test, step(f, 2), IDLE);
}

FIXTURE_CASE(packing_is_dropped_if_a_client_cannot_be_revoked)
{
	f->threads[0].refuses_revoking = true;
	shmgc_safepoint_request(f->gc, SHMGC_CYCLE_REMAP);
	KUNIT_EXPECT_EQ(test, begin(f), SHMGC_SAFEPOINT_REVOKING_ALL);
	KUNIT_EXPECT_EQ(test, step(f, 0), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 1), SHMGC_SAFEPOINT_REVOKING_ALL);
	KUNIT_EXPECT_EQ(test, step(f, 0), REVOKING);
	KUNIT_EXPECT_EQ(test, step(f, 0), COLLECTING);
	KUNIT_EXPECT_EQ(test, f->flags, 0);
	end_cycle(f);

	f->threads[0].refuses_revoking = false;
	shmgc_safepoint_request(f->gc, SHMGC_CYCLE_REMAP);
	KUNIT_EXPECT_EQ(test, begin(f), SHMGC_SAFEPOINT_REVOKING_ALL);
	while (step(f, 0) == SHMGC_SAFEPOINT_REVOKING_ALL)
		;
	KUNIT_EXPECT_EQ(test, f->flags, SHMGC_CYCLE_REMAP);
	KUNIT_EXPECT_TRUE(test, f->threads[FIXTURE_THREADS - 1].revoked);
}

FIXTURE_CASE(a_full_heap_waits_for_a_short_sleep)
{
	fixture_use(f, FIXTURE_REGIONS - 1);
	fake_enter(&f->threads[0], SHMGC_TASK_ASLEEP);
	fake_enter(&f->threads[1], SHMGC_TASK_BLOCKED);
	starve(f);
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 99), STOPPING);
	fake_leave(f, &f->threads[0]);
	KUNIT_EXPECT_EQ(test, step(f, 800), STOPPING);
	fake_leave(f, &f->threads[1]);
	KUNIT_EXPECT_EQ(test, step(f, 0), COLLECTING);
	KUNIT_EXPECT_EQ(test, f->flags, SHMGC_CYCLE_FULL | SHMGC_CYCLE_THOROUGH);
	KUNIT_EXPECT_EQ(test, shmgc_space_limit(f->gc), FIXTURE_REGIONS);
}

FIXTURE_CASE(a_long_sleep_ends_the_wait_with_a_higher_limit)
{
	struct shmgc_reservation *starved = starve(f);

	fixture_use(f, FIXTURE_REGIONS - 1);
	fake_enter(&f->threads[0], SHMGC_TASK_ASLEEP);
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 100), IDLE);
	KUNIT_EXPECT_EQ(test, shmgc_space_limit(f->gc), 2 * FIXTURE_REGIONS - 1);
	KUNIT_EXPECT_EQ(test, starved->state, SHMGC_RESERVATION_GRANTED);
	KUNIT_EXPECT_EQ(test, starved->error, 0);
}

FIXTURE_CASE(a_thread_that_outlasts_the_patience_is_the_culprit)
{
	struct fake_thread *spinner = &f->threads[1];
	struct shmgc_reservation *starved = starve(f);

	fake_enter(&f->threads[0], SHMGC_TASK_RUNNING);
	fake_enter(spinner, SHMGC_TASK_RUNNING);
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	fake_leave(f, &f->threads[0]);
	KUNIT_EXPECT_EQ(test, step(f, 1000), STOPPING);
	/* Coming back is no progress, and does not take the blame off the other. */
	fake_enter(&f->threads[0], SHMGC_TASK_RUNNING);
	KUNIT_EXPECT_EQ(test, step(f, FIXTURE_PATIENCE_MS - 1), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 1), IDLE);
	KUNIT_EXPECT_PTR_EQ(test, f->gc->safepoint->culprit, spinner->thread);
	KUNIT_EXPECT_EQ(test, starved->error, -EBUSY);

	/* Later waiters fail quickly, until it has left. */
	starved = starve(f);
	KUNIT_EXPECT_EQ(test, begin(f), STOPPING);
	KUNIT_EXPECT_EQ(test, step(f, 1), IDLE);
	KUNIT_EXPECT_EQ(test, starved->error, -EBUSY);
	fake_leave(f, spinner);
	KUNIT_EXPECT_NULL(test, f->gc->safepoint->culprit);
}

/* The tracer has had no CPU for 4 ms, and only the first thread has made much use of that. */
FIXTURE_CASE(a_writer_is_held_back_in_proportion_to_its_run)
{
	struct shmgc_mutator_thread *busy = f->threads[0].thread, *rare = f->threads[1].thread;
	u64 now = ktime_get_ns() + 3600 * NSEC_PER_SEC, section = SHMGC_DEPTH_MASK + 1;

	shmgc_pace_begin_race(f->gc);
	busy->slot->state += 1000000 * section;
	rare->slot->state += section;
	shmgc_pace_hold_writers(f->gc, 0, now);
	KUNIT_EXPECT_EQ(test, busy->buffers.held_until - now, NSEC_PER_MSEC);
	KUNIT_EXPECT_TRUE(test, busy->slot->poll && !f->threads[2].slot.poll);

	shmgc_thread_set_must_sync(busy, false);
	shmgc_thread_set_must_sync(rare, false);
	busy->slot->state += 40000 * section;
	rare->slot->state += 4 * section;
	now += 5 * NSEC_PER_MSEC;
	shmgc_pace_hold_writers(f->gc, 1, now);
	KUNIT_EXPECT_EQ(test, busy->buffers.held_until - now, 64 * 4 * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, rare->buffers.held_until - now, NSEC_PER_MSEC);

	/* A cycle does not let it go, even if it calls in meanwhile, but the closing does. */
	KUNIT_EXPECT_EQ(test, begin(f), COLLECTING);
	shmgc_gc_unlock(f->gc);
	KUNIT_EXPECT_EQ(test, shmgc_gc_sync(busy, false), -EAGAIN);
	mutex_lock(&f->gc->lock);
	end_cycle(f);
	KUNIT_EXPECT_TRUE(test, busy->slot->poll && shmgc_pace_delay(busy));
	shmgc_pace_release_writers(f->gc);
	KUNIT_EXPECT_EQ(test, shmgc_pace_delay(busy), 0);
}

struct bystander {
	struct work_struct work;
	struct shmgc_mutator_thread *thread;
};

static void stand_by(struct work_struct *work)
{
	shmgc_gc_sync(container_of(work, struct bystander, work)->thread, true);
}

FIXTURE_CASE(a_bystander_is_awaited_until_it_runs_but_not_for_long)
{
	struct bystander bystander = { .thread = f->threads[0].thread };
	atomic_t *count = &f->gc->safepoint->latecomers.count;

	KUNIT_EXPECT_EQ(test, begin(f), COLLECTING);
	INIT_WORK_ONSTACK(&bystander.work, stand_by);
	shmgc_gc_unlock(f->gc);
	schedule_work(&bystander.work);
	while (!atomic_read(count) && work_busy(&bystander.work))
		schedule_timeout_uninterruptible(1);
	mutex_lock(&f->gc->lock);

	/* A second one, which gets no CPU. */
	atomic_inc(count);
	end_cycle(f);
	shmgc_gc_unlock(f->gc);
	flush_work(&bystander.work);
	destroy_work_on_stack(&bystander.work);
	mutex_lock(&f->gc->lock);
	KUNIT_EXPECT_TRUE(test, shmgc_safepoint_has_latecomers(f->gc, f->now));
	KUNIT_EXPECT_FALSE(test, shmgc_safepoint_has_latecomers(f->gc, f->now + NSEC_PER_MSEC));
	atomic_dec(count);
	KUNIT_EXPECT_FALSE(test, shmgc_safepoint_has_latecomers(f->gc, f->now));

	/* After a pause that follows this soon, it is the tracers' turn. */
	f->now -= NSEC_PER_MSEC / 4;
	KUNIT_EXPECT_EQ(test, begin(f), COLLECTING);
	f->gc->safepoint->latecomers.attempt++;
	atomic_inc(count);
	end_cycle(f);
	KUNIT_EXPECT_FALSE(test, shmgc_safepoint_has_latecomers(f->gc, f->now));
}

static struct kunit_case safepoint_cases[] = {
	KUNIT_CASE(with_no_section_open_the_cycle_starts_at_once),
	KUNIT_CASE(a_collector_serves_others_while_the_lock_is_taken),
	KUNIT_CASE(it_goes_on_while_the_holdouts_get_fewer),
	KUNIT_CASE(a_running_thread_gets_twice_as_long_each_time),
	KUNIT_CASE(a_preempted_thread_never_raises_the_limit),
	KUNIT_CASE(a_sleeper_is_run_around_and_in_time_adds_what_it_retains),
	KUNIT_CASE(a_sleeper_that_maps_much_is_unmapped_before_the_others_stop),
	KUNIT_CASE(a_thread_that_wakes_while_it_is_revoked_opens_the_gate),
	KUNIT_CASE(packing_is_dropped_if_a_client_cannot_be_revoked),
	KUNIT_CASE(a_full_heap_waits_for_a_short_sleep),
	KUNIT_CASE(a_long_sleep_ends_the_wait_with_a_higher_limit),
	KUNIT_CASE(a_thread_that_outlasts_the_patience_is_the_culprit),
	KUNIT_CASE(a_writer_is_held_back_in_proportion_to_its_run),
	KUNIT_CASE(a_bystander_is_awaited_until_it_runs_but_not_for_long),
	{}
};

static struct kunit_suite safepoint_suite = { .name = "shmgc_safepoint",
					      .test_cases = safepoint_cases };

kunit_test_suite(safepoint_suite);
