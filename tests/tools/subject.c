// SPDX-License-Identifier: MIT
/* Small programs to run under sanitizers, Valgrind and gdb. The argument picks one. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <shmgc.h>

#define THREADS 3
#define LARGE_LENGTH (1 << 20)

struct node {
	struct node *next;
	long value;
	char bytes[];
};

static shmgc_heap *heap;
static shmgc_type node_type;
static shmgc_root *root;
static shmgc_channel *jobs;
static shmgc_handle map, owned[2];

/* For the debugger. */
static struct node *volatile small, *volatile large, *volatile uncommitted;

static void must(bool ok)
{
	if (!ok)
		errx(2, "%s", shmgc_error());
}

static void open_heap(uint64_t max_size)
{
	heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = max_size));
	must(heap);
	node_type = shmgc_define(heap, SHMGC_ARRAY_TYPE(struct node, bytes, SHMGC_REF(next),
							SHMGC_I64(value)));
	root = shmgc_root_open(heap, "root", SHMGC_CREATE);
	must(node_type && root);
}

static struct node *new_node(shmgc_thread *t, long value, size_t length)
{
	struct node *node = t ? shmgc_new_array(t, node_type, length) : NULL;

	must(node);
	node->value = value;
	return node;
}

static shmgc_handle hold_node(long value)
{
	SHMGC_SCOPE(t, heap);

	return shmgc_hold(t, new_node(t, value, 0));
}

/* The threads take turns, in a way that orders nothing for ThreadSanitizer. */
static void (*step)(int number);
static int turn, steps;

static void await_turn(int wanted)
{
	while (__atomic_load_n(&turn, __ATOMIC_RELAXED) < wanted)
		usleep(100);
}

static void *take_turns(void *first)
{
	/* The calls for a slot and a buffer do order the threads, so they come first. */
	shmgc_drop(heap, hold_node(0));
	__atomic_fetch_add(&turn, 1, __ATOMIC_RELAXED);
	for (int number = (intptr_t)first; number < steps; number += THREADS) {
		await_turn(THREADS + number);
		step(number);
		__atomic_fetch_add(&turn, 1, __ATOMIC_RELAXED);
	}
	await_turn(THREADS + steps);
	return NULL;
}

static void in_turns(void (*each)(int number), int count)
{
	pthread_t threads[THREADS];

	step = each;
	steps = count;
	turn = 0;
	for (intptr_t i = 0; i < THREADS; i++)
		must(!pthread_create(&threads[i], NULL, take_turns, (void *)i));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void push(int number)
{
	SHMGC_SCOPE(t, heap);
	struct node *node = new_node(t, number, 0), *first = shmgc_root_get(t, root);

	if (first && first->value != number - 1)
		errx(3, "node %d follows node %ld", number, first->value);
	shmgc_store(t, &node->next, first);
	must(!shmgc_root_set(t, root, node));
}

static void put(int number)
{
	SHMGC_SCOPE(t, heap);
	shmgc_value table = shmgc_handle_value(t, map);
	struct shmgc_key key = shmgc_key_int(1);

	if (number) {
		struct node *last = (void *)shmgc_map_get(t, table, key);

		if (!last || last->value != number - 1)
			errx(3, "the map has lost node %d", number - 1);
	}
	must(!shmgc_map_put(t, table, key, (shmgc_value)new_node(t, number, 0)));
}

/* Two threads change a node each, and a cycle in between gives the second the first's address. */
static void change_own(int number)
{
	static struct node *first;
	struct node *own;

	if (number == 1) {
		must(!shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL));
		return;
	}
	SHMGC_SCOPE(t, heap);
	own = shmgc_handle_get(t, owned[number / 2]);
	own->value++;
	if (!number)
		__atomic_store_n(&first, own, __ATOMIC_RELAXED);
	else if (own != __atomic_load_n(&first, __ATOMIC_RELAXED))
		errx(3, "the node has not moved as the test needs");
}

static void threads(void)
{
	shmgc_drop(heap, hold_node(0));
	owned[0] = hold_node(0);
	owned[1] = hold_node(0);
	in_turns(change_own, 3);
	in_turns(push, 30);
	map = shmgc_map_open(heap, "map", SHMGC_CREATE);
	must(map);
	in_turns(put, 30);
}

static void increment(int number)
{
	SHMGC_SCOPE(t, heap);

	((struct node *)shmgc_handle_get(t, owned[0]))->value += number;
}

static void race(void)
{
	owned[0] = hold_node(0);
	in_turns(increment, 2);
}

static void in_child(void (*work)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		work();
		_exit(0);
	}
	if (waitpid(child, &status, 0) != child || status)
		errx(3, "the child has failed");
}

static void push_first(void)
{
	push(0);
}

/* Uses each kind of result that the kernel writes beyond an ioctl's struct, and a child. */
static void results(void)
{
	static struct shmgc_watch *watch; /* the child does not close it */
	uint64_t pauses[SHMGC_PAUSE_BUCKETS], version, count = 0;
	struct shmgc_held held[4];

	watch = shmgc_watch_open(root);
	owned[0] = hold_node(0);
	in_child(push_first);
	push(1);
	must(watch && !shmgc_watch_wait(watch, SHMGC_FOREVER, 0, &version) && version);
	shmgc_watch_close(watch);
	must(!shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL));
	must(!shmgc_get_pauses(heap, SHMGC_PAUSE_FULL, pauses));
	for (int i = 0; i < SHMGC_PAUSE_BUCKETS; i++)
		count += pauses[i];
	must(count && shmgc_list_held(heap, held, 4) > 0 && held[0].kind == SHMGC_HELD_HANDLE);
	must(shmgc_type_field(node_type, "value")->offset == offsetof(struct node, value));
	shmgc_close(heap);
}

static void leak(void)
{
	static char *volatile lost;

	push(0);
	lost = malloc(1234);
	lost[0] = 1;
	lost = NULL;
}

/* This does not fit in the addresses that the sanitizers allow. */
static void huge_heap(void)
{
	open_heap(64ULL << 30);
	push(0);
}

static void fill_and_stay(void)
{
	shmgc_thread *t = shmgc_enter(heap);

	small = new_node(t, 42, 0);
	large = new_node(t, 43, LARGE_LENGTH);
	large->bytes[LARGE_LENGTH - 1] = 44;
	uncommitted = (void *)((char *)small + (1 << 28));
	shmgc_hold(t, small);
	shmgc_hold(t, large);
}

static void crash(void)
{
	static int *volatile nowhere = (int *)24;

	fill_and_stay();
	*nowhere = 1;
}

static void overflow_stack(void)
{
	fill_and_stay();
	for (;;)
		*(volatile char *)alloca(1024) = 0;
}

static void *receive_and_exit(void *channel)
{
	shmgc_handle received = 0;

	shmgc_receive(channel, SHMGC_ANY_TAG, SHMGC_FOREVER, 0, &received, NULL);
	_exit(3);
}

static void *read_forever(void *unused)
{
	while (!small || small->value)
		__atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
	return unused;
}

/* The other threads notice when the heap goes, and must not end the process first. */
static void abort_among_threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, receive_and_exit,
		       shmgc_channel_open(heap, "channel", SHMGC_CREATE, 0));
	fill_and_stay();
	pthread_create(&thread, NULL, read_forever, NULL);
	await_turn(1);
	abort();
}

static void exit_as_crashed(int number)
{
	_exit(number);
}

static void abort_beside_a_fault_handler(void)
{
	signal(SIGSEGV, exit_as_crashed);
	abort_among_threads();
}

static void *allocate_forever(void *unused)
{
	shmgc_thread *t = shmgc_enter(heap);

	for (;;) {
		__atomic_store_n(&small, new_node(t, 42, 0), __ATOMIC_RELEASE);
		__atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
		usleep(1);
	}
	return unused;
}

static void abort_beside_an_allocator(void)
{
	pthread_t thread;

	fill_and_stay();
	pthread_create(&thread, NULL, allocate_forever, NULL);
	await_turn(1);
	abort();
}

static void use_after_leave(void)
{
	fill_and_stay();
	shmgc_leave(shmgc_thread_lookup_(heap));
	printf("%ld\n", small->value);
}

static void prepare_and_die(int number)
{
	shmgc_prepare_core();
	signal(number, SIG_DFL);
}

static void carry_on(int number)
{
	(void)number;
}

static void own_handler(void)
{
	signal(SIGSEGV, prepare_and_die);
	crash();
}

static void own_handler_alone(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = carry_on, .sa_flags = SA_RESETHAND },
		  NULL);
	crash();
}

/* Returns a child that has done @work, and has got as far as dumping core. */
static pid_t child_about_to_dump(void (*work)(void))
{
	int ready[2];
	pid_t child;
	char byte;

	must(!pipe(ready));
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		work();
		shmgc_prepare_core();
		close(ready[1]);
		pause();
	}
	close(ready[1]);
	must(!read(ready[0], &byte, 1));
	return child;
}

static void report_attempt(bool has_succeeded)
{
	must(has_succeeded || errno == ETIMEDOUT);
	puts(has_succeeded ? "free" : "held");
}

static void take_lock(void)
{
	must(shmgc_lock_acquire(heap, "lock", SHMGC_FOREVER, 0));
}

/* Its other threads may still be at work under the lock. */
static void lock_during_dump(void)
{
	pid_t child = child_about_to_dump(take_lock);

	report_attempt(shmgc_lock_acquire(heap, "lock", shmgc_deadline_after(200000000), 0));
	kill(child, SIGKILL);
	take_lock();
}

static void take_job(void)
{
	shmgc_handle job = 0;

	must(shmgc_take(jobs, SHMGC_ANY_TAG, SHMGC_FOREVER, 0, &job, NULL));
}

static void job_during_dump(void)
{
	shmgc_receipt receipt;
	shmgc_handle job = 0;
	pid_t child;

	jobs = shmgc_channel_open(heap, "jobs", SHMGC_CREATE, 1);
	must(jobs && !shmgc_send(jobs, hold_node(1), 0, SHMGC_FOREVER, 0));
	child = child_about_to_dump(take_job);
	receipt = shmgc_take(jobs, SHMGC_ANY_TAG, shmgc_deadline_after(200000000), 0, &job, NULL);
	report_attempt(receipt);
	kill(child, SIGKILL);
	if (!receipt)
		take_job();
}

/* Once the heap is ready for the core, another process can run a cycle that waits for nobody. */
static void collect_during_dump(void)
{
	struct shmgc_heap_stats stats;
	pid_t child;

	/* A parent's lock is not the child's. */
	take_lock();
	child = child_about_to_dump(fill_and_stay);
	must(!shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL) &&
	     !shmgc_get_stats(heap, &stats));
	kill(child, SIGKILL);
	printf("%llu client, %llu frozen\n", stats.clients, stats.frozen_bytes);
}

static struct sigaction earlier;

static void call_earlier(int number, siginfo_t *info, void *context)
{
	earlier.sa_sigaction(number, info, context);
}

static void chained_quit(void)
{
	sigaction(SIGQUIT,
		  &(struct sigaction){ .sa_sigaction = call_earlier, .sa_flags = SA_SIGINFO },
		  &earlier);
	raise(SIGQUIT);
	push(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} programs[] = {
		{ "threads", threads },
		{ "race", race },
		{ "results", results },
		{ "leak", leak },
		{ "huge_heap", huge_heap },
		{ "crash", crash },
		{ "overflow_stack", overflow_stack },
		{ "abort_among_threads", abort_among_threads },
		{ "abort_beside_a_fault_handler", abort_beside_a_fault_handler },
		{ "abort_beside_an_allocator", abort_beside_an_allocator },
		{ "lock_during_dump", lock_during_dump },
		{ "job_during_dump", job_during_dump },
		{ "use_after_leave", use_after_leave },
		{ "own_handler", own_handler },
		{ "own_handler_alone", own_handler_alone },
		{ "collect_during_dump", collect_during_dump },
		{ "chained_quit", chained_quit },
	};

	signal(SIGQUIT, SIG_DFL); /* a shell's background jobs ignore it */
	for (size_t i = 0; argc == 2 && i < sizeof(programs) / sizeof(*programs); i++) {
		if (!strcmp(programs[i].name, argv[1])) {
			open_heap(0);
			programs[i].run();
			return 0;
		}
	}
	errx(2, "usage: subject PROGRAM");
}
