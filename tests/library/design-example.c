// SPDX-License-Identifier: MIT
/* The introductory example, statement for statement, and then a look at what it did. */
#include <shmgc.h>

struct node {
	struct node *next;
	long value;
};

int main(void)
{
	shmgc_heap *heap = shmgc_open("jobs", SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 1ULL << 30));
	shmgc_type node = shmgc_define(heap,
				       SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_I64(value)));
	shmgc_root *head = shmgc_root_open(heap, "head", SHMGC_CREATE);

	shmgc_thread *t = shmgc_enter(heap);
	struct node *n = shmgc_new(t, node), *old;

	n->value = 42;
	do {
		old = shmgc_root_get(t, head);
		shmgc_store(t, &n->next, old);
	} while (!shmgc_root_cas(t, head, old, n));
	shmgc_handle mine = shmgc_hold(t, n);

	shmgc_leave(t);

	shmgc_collect(heap);

	t = shmgc_enter(heap);
	n = shmgc_handle_get(t, mine);
	if (n != shmgc_root_get(t, head) || n->value != 42)
		return 1;
	shmgc_leave(t);
	return shmgc_unlink("jobs") != 0;
}
