// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/space.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/section.h"

/* A section that sleeps for less than this is waited for, even in a full heap. */
#define STALL_NS (100 * NSEC_PER_MSEC)

void shmgc_section_init(struct shmgc_section *section)
{
	INIT_LIST_HEAD(&section->straggling);
}

/* The section has ended, or its thread counts for nothing any more. */
void shmgc_section_forget(struct shmgc_section *section)
{
	section->state = SHMGC_SECTION_CLOSED;
	list_del_init(&section->straggling);
}

static enum shmgc_task_state observe(const struct shmgc_mutator_thread *thread, u64 *switches)
{
	return thread->mutator->ops->observe(thread->mutator->client, thread->task, switches);
}

/* Reads the thread's slot. Returns whether it is in a section. */
bool shmgc_section_look(struct shmgc_mutator_thread *thread, u64 now)
{
	/* Pairs with the release in leave. */
	u64 state = smp_load_acquire(&thread->slot->state);
	u64 sequence = state / (SHMGC_DEPTH_MASK + 1), switches;
	struct shmgc_section *section = &thread->section;
	bool open = (state & SHMGC_DEPTH_MASK) && observe(thread, &switches) != SHMGC_TASK_GONE;

	shmgc_assert_locked(thread->mutator->gc);

	if (!open || section->sequence != sequence)
		shmgc_section_forget(section);
	if (open && !shmgc_section_is_open(section)) {
		section->state = SHMGC_SECTION_ACTIVE;
		section->sequence = sequence;
		section->seen = now;
	}
	return open;
}

/* Either time is over before the heap's patience is, so that such a thread is not blamed. */
static u64 time_to_stall(const struct shmgc_gc *gc, enum shmgc_task_state task)
{
	u64 half = shmgc_gc_patience(gc) / 2;

	return task == SHMGC_TASK_BLOCKED ? half : min_t(u64, half, STALL_NS);
}

/*
 * Asks the scheduler about a thread whose section is open, and returns the answer. The
 * section gets a new horizon, or loses it, if the thread has run since the last time.
 */
enum shmgc_task_state shmgc_section_observe(struct shmgc_mutator_thread *thread, u64 now)
{
	struct shmgc_section *section = &thread->section;
	struct shmgc_gc *gc = thread->mutator->gc;
	u64 switches = 0;
	enum shmgc_task_state task = observe(thread, &switches);

	if (task == SHMGC_TASK_GONE) {
		shmgc_section_forget(section);
	} else if (task == SHMGC_TASK_RUNNING) {
		section->state = SHMGC_SECTION_ACTIVE;
	} else if (section->state == SHMGC_SECTION_ACTIVE || section->switches != switches) {
		/* The lock keeps regions from being born between the observation and the tick. */
		section->state = SHMGC_SECTION_PARKED;
		section->parked_at = now;
		section->switches = switches;
		section->horizon = shmgc_space_advance_clock(gc);
		section->retained = shmgc_space_used(gc);
	} else if (task != SHMGC_TASK_READY &&
		   now - section->parked_at >= time_to_stall(gc, task)) {
		section->state = SHMGC_SECTION_STALLED;
		shmgc_section_straggle(thread);
	}
	return task;
}

/* Whether the thread has slept ever since it got its horizon. Changes nothing. */
bool shmgc_section_still_sleeps(const struct shmgc_mutator_thread *thread)
{
	enum shmgc_task_state task;
	u64 switches = 0;

	if (thread->section.state < SHMGC_SECTION_PARKED)
		return false;
	task = observe(thread, &switches);
	return (task == SHMGC_TASK_ASLEEP || task == SHMGC_TASK_BLOCKED) &&
	       switches == thread->section.switches;
}

/* An attempt has been given up, or a cycle starts, with the section still open. */
void shmgc_section_straggle(struct shmgc_mutator_thread *thread)
{
	if (!shmgc_section_is_straggling(&thread->section))
		list_add_tail(&thread->section.straggling,
			      &thread->mutator->gc->mutators->stragglers);
}

/* A later horizon includes the regions of the earlier ones, so they are not added up. */
struct shmgc_straggler_sum shmgc_stragglers_sum(const struct shmgc_gc *gc)
{
	struct shmgc_straggler_sum sum = {};
	struct shmgc_mutator_thread *thread;
	long retained = 0;

	list_for_each_entry(thread, &gc->mutators->stragglers, section.straggling) {
		sum.count++;
		sum.writers += !thread->mutator->read_only;
		if (thread->section.state >= SHMGC_SECTION_PARKED) {
			sum.horizon = max(sum.horizon, thread->section.horizon);
			sum.retained = max(sum.retained, thread->section.retained);
		}
		if (thread->section.state == SHMGC_SECTION_STALLED) {
			retained = max(retained, thread->section.retained);
			sum.stalled++;
		}
	}
	sum.allowance = min(retained, sum.stalled * gc->space->stall);
	return sum;
}

/* The one that has been stalled the longest or, if none is stalled, the oldest. NULL if none. */
struct shmgc_mutator_thread *shmgc_stragglers_oldest(const struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread, *oldest = NULL;

	list_for_each_entry(thread, &gc->mutators->stragglers, section.straggling) {
		if (thread->section.state == SHMGC_SECTION_STALLED)
			return thread;
		oldest = oldest ?: thread;
	}
	return oldest;
}
