// SPDX-License-Identifier: MIT
/*
 * A program's own fork handlers. They are either newer than the library's, or older, as they are
 * when a program loads the library with dlopen().
 */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "api.h"

struct handlers {
	void (*prepare)(void);
	void (*parent)(void);
	void (*child)(void);
};

static struct handlers older;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static shmgc_heap *heap;
static shmgc_thread *section;
static atomic_bool preparing, stop;

/* The program's state, which @mutex guards. Each holds a node with the value @generation. */
static shmgc_handle handle, received;
static shmgc_heap *second_heap;
static shmgc_handle second_handle;
static shmgc_pin *pin;
static long generation;

static void run(void (*handler)(void))
{
	if (handler)
		handler();
}

static void older_prepare(void)
{
	run(older.prepare);
}

static void older_parent(void)
{
	run(older.parent);
}

static void older_child(void)
{
	run(older.child);
}

BEFORE_LIBRARIES(register_older_handlers)
{
	CHECK(!pthread_atfork(older_prepare, older_parent, older_child));
}

static void lock(void)
{
	preparing = true;
	CHECK(!pthread_mutex_lock(&mutex));
	preparing = false;
}

static void unlock(void)
{
	CHECK(!pthread_mutex_unlock(&mutex));
}

static shmgc_handle hold_generation(shmgc_heap *in)
{
	SHMGC_SCOPE(t, in);

	return MUST(shmgc_hold(t, new_node(MUST(t), node_type(in), generation)));
}

/* Replaces each part of the state, by calls that take each of the library's locks. */
static void advance(void)
{
	shmgc_handle old = handle;

	generation++;
	handle = hold_generation(heap);
	CHECK(!shmgc_drop(heap, old));
	shmgc_pin_close(pin);
	pin = MUST(shmgc_pin_new(heap, sizeof(long), 8));
	*(long *)shmgc_pin_address(pin) = generation;
	shmgc_close(second_heap);
	second_heap = new_heap(MIB);
	second_handle = hold_generation(second_heap);
}

static void check_held(shmgc_heap *in, shmgc_handle held)
{
	SHMGC_SCOPE(t, in);

	CHECK_EQ(((struct node *)MUST(shmgc_handle_get(MUST(t), held)))->value, generation);
}

static void check_state(void)
{
	check_held(heap, handle);
	check_held(second_heap, second_handle);
	CHECK_EQ(*(long *)shmgc_pin_address(pin), generation);
}

static void check_in_child(void *arg __attribute__((unused)))
{
	collect_verified(heap, 0);
	check_state();
	advance();
	check_state();
}

static void set_up(void)
{
	heap = new_heap(16 * MIB);
	advance();
}

/* Changes the state once a fork is waiting for the mutex. */
static void *advance_during_fork(void *locked)
{
	CHECK(!pthread_mutex_lock(&mutex));
	*(atomic_bool *)locked = true;
	WAIT_UNTIL(preparing);
	advance();
	unlock();
	return NULL;
}

static void fork_past(void *(*worker)(void *locked), void (*child)(void *arg))
{
	atomic_bool locked = false;
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, worker, &locked));
	WAIT_UNTIL(locked);
	join(spawn(child, NULL));
	CHECK(!pthread_join(thread, NULL));
	WAIT_UNTIL(stats_of(heap).clients == 1);
}

static void a_handler_from_before_the_first_open_waits_for_a_thread(void)
{
	CHECK(!pthread_atfork(lock, unlock, unlock));
	set_up();
	fork_past(advance_during_fork, check_in_child);
}

static void an_older_handler_waits_for_a_thread(void)
{
	older = (struct handlers){ lock, unlock, unlock };
	set_up();
	fork_past(advance_during_fork, check_in_child);
}

/* The kernel fills this handle, which exists before the fork begins. */
static void *receive_during_fork(void *locked)
{
	shmgc_channel *channel = MUST(shmgc_channel_open(heap, "c", SHMGC_CREATE, 0));

	CHECK(!shmgc_send(channel, handle, 0, 0, 0));
	CHECK(!pthread_mutex_lock(&mutex));
	*(atomic_bool *)locked = true;
	WAIT_UNTIL(preparing);
	CHECK(!shmgc_receive(channel, SHMGC_ANY_TAG, 0, 0, &received, NULL));
	unlock();
	return NULL;
}

static void check_received(void *arg __attribute__((unused)))
{
	check_held(heap, received);
}

static void an_older_handler_waits_for_a_receive(void)
{
	older = (struct handlers){ lock, unlock, unlock };
	set_up();
	received = handle;
	handle = 0;
	advance();
	fork_past(receive_during_fork, check_received);
}

static void check_and_advance(void)
{
	check_state();
	advance();
}

/* Only the child's copy of the state advances in the child, and the parent's in the parent. */
static void fork_and_check(void)
{
	set_up();
	join(spawn(check_in_child, NULL));
	CHECK_EQ(generation, 3);
	check_state();
	WAIT_UNTIL(stats_of(heap).clients == 1);
}

static void handlers_from_before_the_first_open_use_the_heap(void)
{
	CHECK(!pthread_atfork(check_and_advance, check_and_advance, check_and_advance));
	fork_and_check();
}

static void older_handlers_use_the_heap(void)
{
	older = (struct handlers){ check_and_advance, check_and_advance, check_and_advance };
	fork_and_check();
}

static void leave_inherited_section(void)
{
	shmgc_leave(section);
}

static void enter_section(void)
{
	section = MUST(shmgc_enter(heap));
}

/* This needs the library's handlers to be the older ones, as they are unless it is loaded late. */
static void handlers_keep_a_section_across_the_fork(void)
{
	CHECK(!pthread_atfork(enter_section, leave_inherited_section, leave_inherited_section));
	set_up();
	join(spawn(check_in_child, NULL));
}

static void *advance_until_stopped(void *arg)
{
	while (!stop) {
		CHECK(!pthread_mutex_lock(&mutex));
		advance();
		unlock();
		WAIT_UNTIL(!preparing);
	}
	return arg;
}

static void *hold_until_stopped(void *arg)
{
	while (!stop) {
		SHMGC_SCOPE(t, heap);

		CHECK(!shmgc_drop(heap, MUST(shmgc_hold(MUST(t), NULL))));
	}
	return arg;
}

static void check_only(void *arg __attribute__((unused)))
{
	check_state();
}

static void *fork_repeatedly(void *arg)
{
	for (uint64_t i = 0; i < repeats(8, 2000); i++)
		join(spawn(check_only, NULL));
	return arg;
}

static void threads_fork_and_work_around_older_handlers(void)
{
	void *(*const workers[])(void *) = { fork_repeatedly, advance_until_stopped,
					     hold_until_stopped };
	pthread_t threads[ARRAY_SIZE(workers)];

	older = (struct handlers){ lock, unlock, unlock };
	set_up();
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		CHECK(!pthread_create(&threads[i], NULL, workers[i], NULL));
	fork_repeatedly(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++) {
		CHECK(!pthread_join(threads[i], NULL));
		stop = true;
	}
	WAIT_UNTIL(stats_of(heap).clients == 1);
}

static const struct test_case cases[] = {
	TEST_WITHIN(a_handler_from_before_the_first_open_waits_for_a_thread, 20),
	TEST_WITHIN(an_older_handler_waits_for_a_thread, 20),
	TEST_WITHIN(an_older_handler_waits_for_a_receive, 20),
	TEST_WITHIN(handlers_from_before_the_first_open_use_the_heap, 20),
	TEST_WITHIN(older_handlers_use_the_heap, 20),
	TEST_WITHIN(handlers_keep_a_section_across_the_fork, 20),
	TEST(threads_fork_and_work_around_older_handlers),
};

TEST_MAIN(cases)
