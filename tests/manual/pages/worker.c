// SPDX-License-Identifier: MIT
/* The faulty program of docs/debugging.md. */
#include "page.h"

struct node {
	struct node *next;
};

int main(void)
{
	shmgc_heap *heap = new_heap();
	shmgc_type type = shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_REF(next)));
	shmgc_thread *t = shmgc_enter(heap);
	struct node *node = shmgc_new(t, type);

	node->next = node;
	shmgc_leave(t);
	return 0;
}
