/* SPDX-License-Identifier: MIT */
/* The environment sets the rest: GC_MARKERS, GC_INITIAL_HEAP_SIZE. */
#define GC_THREADS
#include <gc.h>

#include "plain.h"

/* Without interior pointers a node needs no padding, and takes 16 bytes instead of 32. */
static inline void heap_open(size_t limit)
{
	GC_set_all_interior_pointers(0);
	GC_INIT();
	GC_set_max_heap_size(limit);
	GC_start_mark_threads();
}

static inline struct node *node_new(section t)
{
	struct node *node = GC_MALLOC(sizeof(*node));

	if (!node)
		die("the heap is full");
	return node;
}

static inline void tree_drop(struct node *tree)
{
}

static inline void cycles_defer(void)
{
	GC_disable();
}

static inline void leave_and_collect(section t)
{
	if (GC_is_disabled())
		GC_enable();
	GC_gcollect();
}
