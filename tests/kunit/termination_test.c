// SPDX-License-Identifier: GPL-2.0
/* The end of marking. tests/models/mark.pml tries every order; these try the code. */
#include <kunit/test.h>

#include "gc/sched/termination.h"

enum kind {
	REPORT,
	IDLE,
	BUSY
};

#define WAIT SHMGC_TERMINATION_WAIT
#define ASK SHMGC_TERMINATION_ASK
#define DONE SHMGC_TERMINATION_DONE

/* A mark_done or a confirmed, and what the coordinator should make of it. */
struct event {
	enum kind kind;
	unsigned int worker;
	u64 sent;
	u64 received;
	enum shmgc_termination_result result;
};

static struct shmgc_termination *new_termination(struct kunit *test, unsigned int size)
{
	struct shmgc_termination *detector = kunit_kmalloc(test, sizeof(*detector), GFP_KERNEL);

	/* What an earlier cycle left must not count. */
	KUNIT_ASSERT_NOT_NULL(test, detector);
	memset(detector, 0xff, sizeof(*detector));
	shmgc_termination_init(detector, size);
	return detector;
}

/* The script ends with the event that ends marking. */
static void play(struct kunit *test, unsigned int size, const struct event *script)
{
	struct shmgc_termination *detector = new_termination(test, size);
	const struct event *event = script;
	enum shmgc_termination_result result;

	do {
		if (event->kind == REPORT)
			result = shmgc_termination_report(detector, event->worker, event->sent,
							  event->received);
		else
			result = shmgc_termination_answer(detector, event->worker, event->sent,
							  event->received, event->kind == IDLE);
		KUNIT_ASSERT_EQ_MSG(test, result, event->result, "event %td", event - script);
	} while (event++->result != DONE);
}

static void one_worker_is_asked_too(struct kunit *test)
{
	static const struct event script[] = { { REPORT, 0, 0, 0, ASK }, { IDLE, 0, 0, 0, DONE } };

	play(test, 1, script);
}

static void a_batch_in_flight_holds_back_the_wave(struct kunit *test)
{
	static const struct event script[] = {
		{ REPORT, 1, 0, 0, WAIT }, { REPORT, 0, 2, 0, WAIT }, { REPORT, 1, 0, 1, WAIT },
		{ REPORT, 1, 0, 2, ASK },  { IDLE, 1, 0, 2, WAIT },   { IDLE, 0, 2, 0, DONE },
	};

	play(test, 2, script);
}

/* 0 wakes 1, which sends to 2 and goes on working. Its old report hides both batches. */
static void a_balance_by_chance_is_found_out(struct kunit *test)
{
	static const struct event script[] = {
		{ REPORT, 1, 0, 0, WAIT }, { REPORT, 0, 1, 0, WAIT }, { REPORT, 2, 0, 1, ASK },
		{ IDLE, 0, 1, 0, WAIT },   { BUSY, 1, 1, 1, WAIT },   { IDLE, 2, 0, 1, WAIT },
		{ REPORT, 1, 1, 1, ASK },  { IDLE, 0, 1, 0, WAIT },   { IDLE, 1, 1, 1, WAIT },
		{ IDLE, 2, 0, 1, DONE },
	};

	play(test, 3, script);
}

static void counts_that_rose_need_another_wave(struct kunit *test)
{
	static const struct event script[] = {
		{ REPORT, 1, 0, 0, WAIT }, { REPORT, 0, 1, 0, WAIT }, { REPORT, 2, 0, 1, ASK },
		{ IDLE, 0, 1, 0, WAIT },   { REPORT, 1, 1, 1, WAIT }, { IDLE, 1, 1, 1, WAIT },
		{ IDLE, 2, 0, 1, ASK },	   { IDLE, 0, 1, 0, WAIT },   { IDLE, 1, 1, 1, WAIT },
		{ IDLE, 2, 0, 1, DONE },
	};

	play(test, 3, script);
}

static void a_busy_answer_spoils_its_wave(struct kunit *test)
{
	static const struct event script[] = {
		{ REPORT, 0, 0, 0, WAIT }, { REPORT, 1, 0, 0, ASK }, { BUSY, 0, 0, 0, WAIT },
		{ REPORT, 0, 0, 0, WAIT }, { IDLE, 1, 0, 0, ASK },   { IDLE, 0, 0, 0, WAIT },
		{ IDLE, 1, 0, 0, DONE },
	};

	play(test, 2, script);
}

static void the_last_of_the_most_workers_counts(struct kunit *test)
{
	struct shmgc_termination *detector = new_termination(test, SHMGC_WORKERS_MAX);
	const u64 many = BIT_ULL(40);
	int i;

	for (i = SHMGC_WORKERS_MAX - 1; i >= 0; i--)
		KUNIT_ASSERT_EQ(test, shmgc_termination_report(detector, i, many, many),
				i ? WAIT : ASK);
	for (i = SHMGC_WORKERS_MAX - 1; i > 0; i--)
		KUNIT_ASSERT_EQ(test, shmgc_termination_answer(detector, i, many, many, true),
				WAIT);
	KUNIT_ASSERT_EQ(test, shmgc_termination_answer(detector, 0, many, many, true), DONE);
}

static struct kunit_case termination_cases[] = { KUNIT_CASE(one_worker_is_asked_too),
						 KUNIT_CASE(a_batch_in_flight_holds_back_the_wave),
						 KUNIT_CASE(a_balance_by_chance_is_found_out),
						 KUNIT_CASE(counts_that_rose_need_another_wave),
						 KUNIT_CASE(a_busy_answer_spoils_its_wave),
						 KUNIT_CASE(the_last_of_the_most_workers_counts),
						 {} };

static struct kunit_suite termination_suite = { .name = "shmgc_termination",
						.test_cases = termination_cases };

kunit_test_suite(termination_suite);
