// SPDX-License-Identifier: MIT
/*
 * A program's own fork handlers. They are either newer than the library's, or older, as they are
 * when a program loads the library with dlopen().
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api.h"
#include "lib/raw.h"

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

static void check_only(void *arg __attribute__((unused)))
{
	check_state();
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

/* The child's own section must not get the slot of the inherited one. */
static void enter_and_leave_inherited(void *arg __attribute__((unused)))
{
	SHMGC_SCOPE(t, heap);

	CHECK(MUST(t) != section);
	leave_inherited_section();
	CHECK(shmgc_in_section(heap));
}

static void *hold_during_fork(void *locked)
{
	CHECK(!pthread_mutex_lock(&mutex));
	*(atomic_bool *)locked = true;
	WAIT_UNTIL(preparing);
	hold_generation(heap);
	unlock();
	return NULL;
}

static void a_section_is_inherited_from_an_overtaken_fork(void)
{
	older = (struct handlers){ lock, unlock, unlock };
	set_up();
	enter_section();
	fork_past(hold_during_fork, enter_and_leave_inherited);
	leave_inherited_section();
}

static void an_older_handler_opens_the_first_section(void)
{
	older = (struct handlers){ enter_section, leave_inherited_section, NULL };
	heap = new_heap(MIB);
	join(spawn(enter_and_leave_inherited, NULL));
}

static void a_clone_is_made_only_for_a_possible_slot(void)
{
	shmgc_heap *view = MUST(shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	struct raw_client client;
	uint32_t end;

	raw_attach(&client, shmgc_export_fd(view, 0), 0);
	end = client.layout.max_slots;
	CHECK_ERRNO(CALL(client.fd, CLONE_FOR, shmgc_ioc_index, .index = end) < 0, EINVAL);
	CHECK_ERRNO(CALL(client.fd, CLONE_FOR, shmgc_ioc_index, .reserved = 1) < 0, EINVAL);
	CHECK_OP(CALL(client.fd, CLONE_FOR, shmgc_ioc_index, .index = end - 1), >=, 0);
	CHECK_OP(CALL(client.fd, CLONE_FOR, shmgc_ioc_index, .index = client.slot->index), >=, 0);
	CHECK_EQ(stats_of(view).clients, 3);
}

/* An allocator with fork handlers makes its callers wait during a fork. This stands in for one. */
static __thread void (*on_allocator_call)(void);

#ifdef __GLIBC__
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void __libc_free(void *memory);
#else
#define NEXT(function) ((typeof(&function))dlsym(RTLD_NEXT, #function))
#define __libc_malloc NEXT(malloc)
#define __libc_calloc NEXT(calloc)
#define __libc_realloc NEXT(realloc)
#define __libc_free NEXT(free)
#endif

void *malloc(size_t size)
{
	run(on_allocator_call);
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	run(on_allocator_call);
	return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	run(on_allocator_call);
	return __libc_realloc(memory, size);
}

void free(void *memory)
{
	if (memory)
		run(on_allocator_call);
	__libc_free(memory);
}

static atomic_bool in_allocator;

static void wait_in_allocator(void)
{
	in_allocator = true;
	WAIT_UNTIL(!in_allocator);
}

/* Lets the worker run until its next call of the allocator. */
static void step_worker(void)
{
	in_allocator = false;
	WAIT_UNTIL(in_allocator || stop);
}

/* Makes the calls that need memory for what the library's locks guard. */
static void *allocate_in_steps(void *arg)
{
	struct shmgc_heap_info info;
	shmgc_heap *own;
	int fd;

	wait_in_allocator();
	on_allocator_call = wait_in_allocator;
	/* A thread's first error message needs memory too. */
	CHECK_ERRNO(!shmgc_root_open(heap, "missing", 0), ENOENT);
	own = new_heap(MIB);
	shmgc_root_close(MUST(shmgc_root_open(own, "closed", SHMGC_CREATE)));
	MUST(shmgc_root_open(own, "left open", SHMGC_CREATE));
	hold_generation(own);
	shmgc_pin_close(MUST(shmgc_pin_new(own, sizeof(long), 8)));
	fd = shmgc_export_fd(own, 0);
	CHECK(!shmgc_get_info(own, &info));
	shmgc_close(own);
	/* The message for this failure names the mapping that is in the way. */
	CHECK(mmap((void *)info.base, 4 * KIB, PROT_NONE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED);
	CHECK_ERRNO(!shmgc_open_fd(fd, 0), EADDRINUSE);
	on_allocator_call = NULL;
	stop = true;
	return arg;
}

/* Forks once for each of a worker's calls of the allocator, which waits until the fork is over. */
static void fork_at_each_allocation(void (*before_fork)(void))
{
	unsigned int forks = 0;
	pthread_t thread;

	set_up();
	CHECK(!pthread_create(&thread, NULL, allocate_in_steps, NULL));
	WAIT_UNTIL(in_allocator);
	for (; !stop; forks++) {
		run(before_fork);
		join(spawn(check_only, NULL));
	}
	CHECK(!pthread_join(thread, NULL));
	CHECK_OP(forks, >, 10);
}

static void a_fork_begins_while_a_thread_waits_for_the_allocator(void)
{
	fork_at_each_allocation(step_worker);
}

static void a_thread_overtakes_a_fork_and_waits_for_the_allocator(void)
{
	older.prepare = step_worker;
	fork_at_each_allocation(NULL);
}

static void the_checking_mode_waits_for_the_allocator(void)
{
	CHECK(!setenv("SHMGC_DEBUG", "1", 1));
	fork_at_each_allocation(step_worker);
}

static void fail_in_allocator(void)
{
	on_allocator_call = NULL;
	FAIL("the allocator is called while its fork handler has locked it");
}

static void lock_allocator(void)
{
	on_allocator_call = fail_in_allocator;
}

static void unlock_allocator(void)
{
	on_allocator_call = NULL;
}

static void the_library_forks_inside_the_handlers_of_an_allocator(void)
{
	CHECK(!pthread_atfork(lock_allocator, unlock_allocator, unlock_allocator));
	set_up();
	/* The child's descriptors get higher numbers than the library has seen so far. */
	for (int i = 0; i < 256; i++)
		CHECK_OP(dup(STDOUT_FILENO), >=, 0);
	join(spawn(check_only, NULL));
}

/* With musl this is one of the cases that guarantees.md calls unsafe. */
#ifdef __GLIBC__
static bool waits_for_a_lock(pid_t thread)
{
	char path[64], text[32] = "";
	int fd;

	/* Opening a stream would wait for the list of streams. */
	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", thread);
	fd = open(path, O_RDONLY);
	CHECK_OP(read(fd, text, sizeof(text) - 1), >, 0);
	close(fd);
	return atoi(text) == SYS_futex;
}

static void *flush_all(void *id)
{
	*(atomic_int *)id = gettid();
	CHECK(!fflush(NULL));
	return NULL;
}

static atomic_int forker;

static void *flush_and_hold(void *locked)
{
	FILE *stream = MUST(fopen("/dev/null", "w"));
	atomic_int flusher = 0;
	pthread_t thread;

	flockfile(stream);
	*(atomic_bool *)locked = true;
	WAIT_UNTIL(preparing);
	CHECK(!pthread_create(&thread, NULL, flush_all, &flusher));
	WAIT_UNTIL(flusher && waits_for_a_lock(flusher));
	preparing = false;
	WAIT_UNTIL(forker && waits_for_a_lock(forker));
	hold_generation(heap);
	funlockfile(stream);
	CHECK(!pthread_join(thread, NULL));
	CHECK(!fclose(stream));
	return NULL;
}

static void await_flush(void)
{
	preparing = true;
	WAIT_UNTIL(!preparing);
	forker = gettid();
}

/* The flush waits for a stream whose holder calls the library, and the fork for the flush. */
static void a_fork_waits_for_a_flush_of_all_streams(void)
{
	CHECK(!pthread_atfork(await_flush, NULL, NULL));
	set_up();
	fork_past(flush_and_hold, check_only);
}
#endif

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
	TEST_WITHIN(a_section_is_inherited_from_an_overtaken_fork, 20),
	TEST_WITHIN(an_older_handler_opens_the_first_section, 20),
	MODULE_TEST(a_clone_is_made_only_for_a_possible_slot, "raw ioctls"),
	TEST_WITHIN(a_fork_begins_while_a_thread_waits_for_the_allocator, 20),
	TEST_WITHIN(a_thread_overtakes_a_fork_and_waits_for_the_allocator, 20),
	TEST_WITHIN(the_checking_mode_waits_for_the_allocator, 20),
	TEST_WITHIN(the_library_forks_inside_the_handlers_of_an_allocator, 20),
#ifdef __GLIBC__
	TEST_WITHIN(a_fork_waits_for_a_flush_of_all_streams, 20),
#endif
	TEST(threads_fork_and_work_around_older_handlers),
};

TEST_MAIN(cases)
