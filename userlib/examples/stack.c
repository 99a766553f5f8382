// SPDX-License-Identifier: MIT
/*
 * Pushes a number on a stack that outlives the program, and prints the stack.
 * Any number of copies can run at once. 'shmgc rm jobs' removes the heap.
 *
 * usage: stack [NUMBER]
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <shmgc.h>

struct node {
	struct node *next;
	long value;
};

static void die(void)
{
	fprintf(stderr, "stack: %s\n", shmgc_error());
	exit(1);
}

/* Returns a handle for the new node, or 0. */
static shmgc_handle push(shmgc_heap *heap, shmgc_type node, shmgc_root *head, long value)
{
	SHMGC_SCOPE(t, heap);
	struct node *n = t ? shmgc_new(t, node) : NULL, *old;

	if (!n)
		return 0;
	n->value = value;
	do {
		old = shmgc_root_get(t, head);
		shmgc_store(t, &n->next, old);
	} while (!shmgc_root_cas(t, head, old, n));
	return shmgc_hold(t, n);
}

int main(int argc, char **argv)
{
	shmgc_handle mine;
	shmgc_heap *heap;
	shmgc_root *head;
	shmgc_thread *t;
	shmgc_type node;

	heap = shmgc_open("jobs", SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 1ULL << 30));
	if (!heap)
		die();
	node = shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_I64(value)));
	head = shmgc_root_open(heap, "head", SHMGC_CREATE);
	if (!node || !head)
		die();

	do {
		mine = push(heap, node, head, argc > 1 ? atol(argv[1]) : 42);
	} while (!mine && errno == EAGAIN);
	if (!mine)
		die();

	/* Never required. The node may move, and the handle follows it. */
	if (shmgc_collect(heap))
		die();

	t = shmgc_enter(heap);
	if (!t)
		die();
	for (struct node *n = shmgc_handle_get(t, mine); n; n = n->next)
		printf("%ld%c", n->value, n->next ? ' ' : '\n');
	shmgc_leave(t);

	shmgc_close(heap);
	return 0;
}
