// SPDX-License-Identifier: MIT
/*
 * One small program for each misuse that the checking mode catches, and some
 * correct ones that it must leave alone. The argument picks one.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <shmgc.h>

#define WORKERS 3
#define PUSHES 300
#define MORE_PAGES_THAN_COPIES 1100

struct node {
	struct node *next;
	long value;
};

struct table {
	long used;
	struct {
		long hits;
		struct node *node;
	} rows[];
};

struct text {
	struct node *unlisted;
	void *opaque;
	char bytes[];
};

static shmgc_heap *heap;
static shmgc_type node_type, table_type, text_type;
static shmgc_root *root;

static void *must(void *result)
{
	if (!result)
		errx(2, "%s", shmgc_error());
	return result;
}

static shmgc_thread *enter(void)
{
	return must(shmgc_enter(heap));
}

static struct node *new_node(shmgc_thread *t)
{
	return must(shmgc_new(t, node_type));
}

static shmgc_heap *open_heap(void)
{
	heap = must(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 64 << 20)));
	node_type = shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_I64(value)));
	table_type = shmgc_define(heap, SHMGC_ARRAY_TYPE(struct table, rows, SHMGC_I64(used),
							 SHMGC_REF(rows[0].node)));
	text_type = shmgc_define(heap, SHMGC_ARRAY_TYPE(struct text, bytes, SHMGC_BYTES(opaque)));
	root = must(shmgc_root_open(heap, "root", SHMGC_CREATE));
	return heap;
}

static void no_barrier(void)
{
	shmgc_thread *t = enter();

	new_node(t)->next = new_node(t);
	shmgc_leave(t);
}

static void no_barrier_on_dirty_card(void)
{
	shmgc_thread *t = enter();
	struct table *table = must(shmgc_new_array(t, table_type, 4));

	shmgc_store(t, &table->rows[2].node, new_node(t));
	table->rows[3].node = new_node(t);
	shmgc_leave(t);
}

/* Two processes take turns through this socket. */
static int partner;

static void await_turn(void)
{
	char byte;

	if (read(partner, &byte, 1) != 1)
		_exit(3);
}

static void pass_turn(void)
{
	if (write(partner, "", 1) != 1)
		_exit(3);
	await_turn();
}

/* Puts an old node in the root. A child does @first now, and at its next turn stores to the node. */
static void start_writer(void (*first)(void))
{
	shmgc_thread *t = enter();
	struct node *node;
	int ends[2];

	shmgc_root_set(t, root, new_node(t));
	shmgc_leave(t);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || shmgc_collect(heap))
		exit(2);
	if (fork()) {
		partner = ends[0];
		close(ends[1]);
		await_turn();
		return;
	}
	partner = ends[1];
	close(ends[0]);
	if (first)
		first();
	pass_turn();
	t = enter();
	node = shmgc_root_get(t, root);
	shmgc_store(t, &node->next, node);
	shmgc_leave(t);
	pass_turn();
}

/* The section stays open. */
static void write_to_node(void)
{
	((struct node *)shmgc_root_get(enter(), root))->value++;
}

static void no_barrier_beside_a_writer(void)
{
	shmgc_thread *t;

	start_writer(write_to_node);
	t = enter();
	((struct node *)shmgc_root_get(t, root))->next = new_node(t);
	shmgc_leave(t);
}

static void no_barrier_beside_an_idle_writer(void)
{
	start_writer(NULL);
	no_barrier_on_dirty_card();
}

static void no_barrier_beside_an_own_pin(void)
{
	shmgc_thread *t = enter();
	struct table *table = must(shmgc_new_array(t, table_type, 4));
	struct node *node = new_node(t);

	shmgc_store(t, &table->rows[2].node, node);
	table->rows[3].node = node;
	must(shmgc_pin_open(t, node, &node->value, sizeof(node->value)));
	shmgc_leave(t);
}

static void let_another_store(void (*first)(void))
{
	start_writer(first);
	write_to_node();
	pass_turn();
	shmgc_leave(shmgc_thread_lookup_(heap));
}

static void shared_page(void)
{
	let_another_store(NULL);
}

static void shared_open_page(void)
{
	let_another_store(write_to_node);
}

static void read_pinned_node(void)
{
	shmgc_thread *t = enter();
	struct node *node = shmgc_root_get(t, root);

	must(shmgc_pin_open(t, node, &node->value, sizeof(node->value)));
	shmgc_leave(t);
	(void)*(volatile long *)&node->value;
}

static void shared_pinned_page(void)
{
	let_another_store(read_pinned_node);
}

static void shared_with_the_dead(void)
{
	start_writer(read_pinned_node);
	write_to_node();
	pass_turn();
	close(partner);
	wait(NULL);
	shmgc_leave(shmgc_thread_lookup_(heap));
}

/* The section stays open. */
static void write_to_many_pages(void)
{
	size_t size = (size_t)MORE_PAGES_THAN_COPIES * getpagesize();
	struct text *text = must(shmgc_new_array(enter(), text_type, size));

	memset(text->bytes, 1, size);
}

static void shared_uncopied_page(void)
{
	let_another_store(write_to_many_pages);
}

/* As a debugger would. */
static void peek_at_node(void)
{
	shmgc_thread *t = enter();
	uintptr_t address = (uintptr_t)shmgc_root_get(t, root);
	char byte;

	shmgc_leave(t);
	if (pread(open("/proc/self/mem", O_RDONLY), &byte, 1, address) < 0 && errno != EIO)
		_exit(3);
}

static void shared_peeked_page(void)
{
	let_another_store(peek_at_node);
}

static void interior(void)
{
	shmgc_thread *t = enter();

	shmgc_store(t, &new_node(t)->next, (struct node *)&new_node(t)->value);
}

static void from_malloc(void)
{
	shmgc_thread *t = enter();

	shmgc_store(t, &new_node(t)->next, malloc(sizeof(struct node)));
}

static void malloc_in_root(void)
{
	shmgc_root_set(enter(), root, malloc(sizeof(struct node)));
}

static void interior_in_handle(void)
{
	shmgc_thread *t = enter();

	shmgc_hold(t, &new_node(t)->value);
}

static void other_heap(void)
{
	struct node *foreign = new_node(enter());
	shmgc_thread *t;

	open_heap();
	t = enter();
	shmgc_store(t, &new_node(t)->next, foreign);
}

static void dangling(void)
{
	shmgc_thread *t = enter();
	struct table *garbage = must(shmgc_new_array(t, table_type, 1 << 20));

	shmgc_leave(t);
	shmgc_collect(heap);
	shmgc_root_set(enter(), root, garbage);
}

static void undeclared_reference(void)
{
	shmgc_thread *t = enter();

	shmgc_store(t, &new_node(t)->value, (long)new_node(t));
}

static struct text *new_text(shmgc_thread *t, size_t length)
{
	return must(shmgc_new_array(t, text_type, length));
}

static void unlisted_pointer(void)
{
	shmgc_thread *t = enter();

	new_text(t, 0)->unlisted = new_node(t);
	shmgc_leave(t);
}

static void listed_address(void)
{
	shmgc_thread *t = enter();
	struct text *text = new_text(t, sizeof(text));

	text->opaque = text;
	text->unlisted = (void *)&heap;
	memcpy(text->bytes, &text, sizeof(text));
	shmgc_leave(t);
}

/* The word is a possible header, so the heap would still look sound. */
static void overrun_last_object(void)
{
	shmgc_thread *t = enter();

	new_text(t, 8)->bytes[8] = 1;
	shmgc_leave(t);
}

static void overrun_then_allocate(void)
{
	shmgc_thread *t = enter();

	new_text(t, 8)->bytes[8] = 'x';
	new_node(t);
	shmgc_leave(t);
}

static void overrun_padding(void)
{
	shmgc_thread *t = enter();

	new_text(t, 5)->bytes[5] = 'x';
	shmgc_leave(t);
}

static void overrun_large_object(void)
{
	shmgc_thread *t = enter();

	new_text(t, 1 << 20)->bytes[1 << 20] = 'x';
	shmgc_leave(t);
}

/* Makes a text that the root holds, and a node behind it. */
static struct text *text_before_node(shmgc_thread *t)
{
	struct text *text = new_text(t, 8);

	shmgc_root_set(t, root, text);
	shmgc_hold(t, new_node(t));
	return text;
}

static void overrun_new_header(void)
{
	shmgc_thread *t = enter();

	text_before_node(t)->bytes[8] = '\0';
	shmgc_store(t, &new_node(t)->next, NULL);
	shmgc_leave(t);
}

static void overrun_later(bool collect)
{
	shmgc_thread *t = enter();

	text_before_node(t);
	shmgc_leave(t);
	if (collect)
		shmgc_collect(heap);
	t = enter();
	((struct text *)shmgc_root_get(t, root))->bytes[8] = '\0';
	shmgc_leave(t);
}

static void overrun_young_header(void)
{
	overrun_later(false);
}

static void overrun_old_header(void)
{
	overrun_later(true);
}

static void store_outside_heap(void)
{
	shmgc_thread *t = enter();
	struct node local;

	shmgc_store(t, &local.next, new_node(t));
}

static void read_after_leave(void)
{
	shmgc_thread *t = enter();
	struct node *node = new_node(t);

	shmgc_root_set(t, root, node);
	shmgc_leave(t);
	printf("%ld\n", node->value);
}

static void read_after_unpin(void)
{
	shmgc_thread *t = enter();
	struct node *node = new_node(t);
	shmgc_pin *pin = must(shmgc_pin_open(t, node, &node->value, sizeof(node->value)));

	node->value = 42;
	shmgc_leave(t);
	dprintf(STDOUT_FILENO, "pinned %ld\n", node->value);
	shmgc_pin_close(pin);
	shmgc_leave(enter());
	printf("%ld\n", node->value);
}

static void section_after_leave(void)
{
	shmgc_thread *t = enter();

	shmgc_leave(t);
	shmgc_root_get(t, root);
}

static void *use_section(void *t)
{
	return shmgc_root_get(t, root);
}

static void *only_enter(void *unused)
{
	(void)unused;
	return enter();
}

static void run_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument) || pthread_join(thread, NULL))
		exit(2);
}

static void other_threads_section(void)
{
	run_thread(use_section, enter());
}

static void stale_handle(void)
{
	shmgc_thread *t = enter();
	shmgc_handle handle = shmgc_hold(t, new_node(t));

	shmgc_drop(heap, handle);
	shmgc_hold(t, new_node(t));
	shmgc_handle_get(t, handle);
}

static void open_at_exit(void)
{
	enter();
}

static void open_at_thread_exit(void)
{
	run_thread(only_enter, NULL);
}

static void open_at_close(void)
{
	enter();
	shmgc_close(heap);
}

static void unbalanced_leave(void)
{
	shmgc_thread *t = enter();

	shmgc_leave(t);
	shmgc_leave(t);
}

static void own_crash(void)
{
	static int *volatile nowhere;

	*nowhere = 1;
}

static void fail_in_section(void)
{
	enter();
	exit(7);
}

/* More pages than are copied, and buffers that are full of old objects until they are lent. */
static void reuse_memory(void)
{
	for (int round = 0; round < 4; round++) {
		shmgc_thread *t = enter();
		struct table *table = must(shmgc_new_array(t, table_type, 300000));

		for (int i = 0; i < 300000; i += 200) {
			table->rows[i].hits = i;
			shmgc_store(t, &table->rows[i].node, new_node(t));
			shmgc_store(t, &table->rows[i].node->next, table->rows[0].node);
		}
		shmgc_leave(t);
		shmgc_collect(heap);
	}
}

static bool push(void)
{
	SHMGC_SCOPE(t, heap);
	struct node *node = shmgc_new(must(t), node_type), *old;

	if (!node && errno == EAGAIN)
		return false;
	must(node);
	do {
		old = shmgc_root_get(t, root);
		shmgc_store(t, &node->next, old);
		node->value = old ? old->value + 1 : 1;
	} while (!shmgc_root_cas(t, root, old, node));
	/* A store into a page that the others are looking at. */
	if (old)
		shmgc_store(t, &node->next, shmgc_clone(t, old) ?: old);
	return true;
}

static void *push_many(void *unused)
{
	for (int i = 0; i < PUSHES / (WORKERS * 2);)
		i += push();
	return unused;
}

static void push_in_two_threads(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, push_many, NULL))
		exit(2);
	push_many(NULL);
	pthread_join(thread, NULL);
}

static void correct(void)
{
	struct shmgc_heap_stats stats;
	shmgc_thread *t = enter();
	long length = 0;
	int status;

	/* From inside a section, which the children then leave too. */
	for (int i = 0; i < WORKERS; i++) {
		if (!fork()) {
			shmgc_leave(t);
			push_in_two_threads();
			exit(0);
		}
	}
	shmgc_leave(t);
	while (wait(&status) > 0) {
		if (status)
			errx(3, "a worker ended with status %#x", status);
	}
	t = enter();
	for (struct node *node = shmgc_root_get(t, root); node; node = node->next)
		length += node->value == PUSHES - length;
	shmgc_leave(t);
	if (shmgc_get_stats(heap, &stats) || shmgc_collect_with(heap, SHMGC_COLLECT_VERIFY, NULL))
		must(NULL);
	printf("%ld nodes, %s\n", length,
	       stats.moving_cycles >= 20 ? "moved often" : "moved little");
}

#define PROGRAM(function)           \
	{                           \
#function, function \
	}

static const struct program {
	const char *name;
	void (*run)(void);
} programs[] = {
	PROGRAM(no_barrier),
	PROGRAM(no_barrier_on_dirty_card),
	PROGRAM(no_barrier_beside_a_writer),
	PROGRAM(no_barrier_beside_an_idle_writer),
	PROGRAM(no_barrier_beside_an_own_pin),
	PROGRAM(shared_page),
	PROGRAM(shared_with_the_dead),
	PROGRAM(shared_open_page),
	PROGRAM(shared_pinned_page),
	PROGRAM(shared_uncopied_page),
	PROGRAM(shared_peeked_page),
	PROGRAM(interior),
	PROGRAM(from_malloc),
	PROGRAM(malloc_in_root),
	PROGRAM(interior_in_handle),
	PROGRAM(other_heap),
	PROGRAM(dangling),
	PROGRAM(undeclared_reference),
	PROGRAM(unlisted_pointer),
	PROGRAM(listed_address),
	PROGRAM(overrun_last_object),
	PROGRAM(overrun_then_allocate),
	PROGRAM(overrun_padding),
	PROGRAM(overrun_large_object),
	PROGRAM(overrun_new_header),
	PROGRAM(overrun_young_header),
	PROGRAM(overrun_old_header),
	PROGRAM(store_outside_heap),
	PROGRAM(read_after_leave),
	PROGRAM(read_after_unpin),
	PROGRAM(section_after_leave),
	PROGRAM(other_threads_section),
	PROGRAM(stale_handle),
	PROGRAM(open_at_exit),
	PROGRAM(open_at_thread_exit),
	PROGRAM(open_at_close),
	PROGRAM(unbalanced_leave),
	PROGRAM(own_crash),
	PROGRAM(fail_in_section),
	PROGRAM(reuse_memory),
	PROGRAM(correct),
	{},
};

int main(int argc, char **argv)
{
	const struct program *program = programs;

	while (program->name && (argc != 2 || strcmp(program->name, argv[1])))
		program++;
	if (!program->name)
		errx(2, "usage: misuse PROGRAM");
	open_heap();
	program->run();
	return 0;
}
